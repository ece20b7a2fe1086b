//! `connect` over TLS, to a server that the test starts and that takes nothing else.

use std::path::Path;

use sea_orm::ConnectionTrait;
use storewright::sql::Options;
use storewright_matrix::{Server, sea_orm};

use crate::app::*;

/// Makes the authorities `ca` and `stranger`, and `ca`'s certificates `right`, `misnamed` and
/// `storewright`, which is a client's.
fn make_certificates(server: &OwnServer) {
    server.shell(
        "new() { openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=$1 -keyout $1.key \
                 -out $1.pem \"${@:2}\"; }
         leaf() { new $1 -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=$2; }
         new ca; new stranger; leaf right IP:127.0.0.1; leaf misnamed DNS:example.invalid
         leaf storewright DNS:client.invalid
         chown --reference=. *.key; chmod 600 *.key",
    );
}

/// The statements that make the server show the certificate `name`, and refuse plain text.
fn serving(server: Server, folder: &Path, name: &str) -> Vec<String> {
    let file = folder.join(name).display().to_string();
    match server {
        Server::Postgres => {
            let rules = "hostssl template1 all 127.0.0.1/32 cert\n\
                         hostssl all all 127.0.0.1/32 scram-sha-256\n";
            std::fs::write(folder.join("postgres/pg_hba.conf"), rules).unwrap();
            vec![
                format!("ALTER SYSTEM SET ssl_cert_file = '{file}.pem'"),
                format!("ALTER SYSTEM SET ssl_key_file = '{file}.key'"),
                format!("ALTER SYSTEM SET ssl_ca_file = '{}'", folder.join("ca.pem").display()),
                "ALTER SYSTEM SET ssl = on".to_owned(),
                // A reload is only a signal.
                "SELECT pg_reload_conf(), pg_sleep(1)".to_owned(),
            ]
        }
        _ => vec![
            // MySQL checks its own certificate against its authority.
            format!("SET GLOBAL ssl_ca = '{}'", folder.join("ca.pem").display()),
            format!("SET GLOBAL ssl_cert = '{file}.pem', GLOBAL ssl_key = '{file}.key'"),
            "ALTER INSTANCE RELOAD TLS".to_owned(),
            "SET GLOBAL require_secure_transport = ON".to_owned(),
        ],
    }
}

async fn only_a_verified_server_is_used(server: Server, off: &str, verified: &str) {
    let own = OwnServer::start(server);
    make_certificates(&own);
    // On MySQL this first login, in plain text, needs `mysql-rsa`.
    let admin = sea_orm(&format!("{}?{off}", own.url), 1).await;
    if server == Server::MySql {
        admin.execute_unprepared("CREATE DATABASE app; CREATE USER guarded REQUIRE X509; GRANT ALL ON app.* TO guarded").await.unwrap();
    }
    let base = own.url.strip_suffix("/mysql").map_or(own.url.clone(), |url| format!("{url}/app"));
    let trusting = |ca| format!("{base}?{verified}={}/{ca}.pem", own.folder.display());
    let serve = async |name| {
        for statement in serving(server, &own.folder, name) {
            admin.execute_unprepared(&statement).await.unwrap();
        }
    };
    let stacks = [Orm::Sea, Orm::Deadpool].map(|orm| Stack { server, orm, test: "" });

    serve("right").await;
    for stack in stacks {
        let connect = async |url: String| stack.connect(&url, Options::new()).await;
        let store = connect(trusting("ca")).await.unwrap();
        store.migrate().await.unwrap();
        let key = format!("{:?}", stack.orm);
        send(&store, "chat", &key).await.unwrap();
        assert_eq!(drain(&store).await, [key]);
        assert_fails!(connect(trusting("stranger")).await, Unavailable, "certificate");
        assert!(connect(format!("{base}?{off}")).await.is_err(), "the server takes plain text");
        for query in ["", "ssl=true", "sslmode=require", "requiressl=1", "useSSL=true"] {
            connect(format!("{base}?{query}")).await.unwrap();
        }
        let ca = own.folder.join("ca.pem").display().to_string();
        for query in [
            "sslmode=require&channel_binding=require",
            "sslMode=VERIFY_IDENTITY",
            "sslaccept=strict",
            "tls=true",
            "sslrootcert=system",
        ] {
            assert_fails!(connect(format!("{base}?{query}")).await, Unavailable, "certificate");
            connect(format!("{base}?{query}&sslrootcert={ca}")).await.unwrap();
        }
        // Prisma's name for the authority.
        connect(format!("{base}?sslaccept=strict&sslcert={ca}")).await.unwrap();

        let guarded = match server {
            Server::Postgres => trusting("ca").replace("/postgres?", "/template1?"),
            _ => format!("mysql://guarded@{}", trusting("ca").split_once('@').unwrap().1),
        };
        let own_file = own.folder.join("storewright").display().to_string();
        assert_fails!(connect(guarded.clone()).await, Backend, "credentials");
        connect(format!("{guarded}&sslcert={own_file}.pem&sslkey={own_file}.key")).await.unwrap();
        let wrong = trusting("ca").replacen("storewright:", "storewright:x", 1);
        assert_fails!(connect(wrong).await, Backend, "credentials");
    }
    serve("misnamed").await;
    for stack in stacks {
        let outcome = stack.connect(&trusting("ca"), Options::new()).await;
        let error = assert_fails!(outcome, Unavailable, "certificate");
        assert_eq!(error.kind(), Some(storewright::ErrorKind::Handshake));
    }
}

#[test]
#[ignore = "starts PostgreSQL"]
fn postgres_is_used_only_if_verified() {
    let verified = "sslmode=verify-full&sslrootcert";
    run(only_a_verified_server_is_used(Server::Postgres, "sslmode=disable", verified));
}

#[test]
#[ignore = "starts MySQL"]
fn full_mysql_is_used_only_if_verified() {
    let verified = "ssl-mode=VERIFY_IDENTITY&ssl-ca";
    run(only_a_verified_server_is_used(Server::MySql, "ssl-mode=DISABLED", verified));
}
