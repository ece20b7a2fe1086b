//! `connect` over TLS, to a server that the test starts and that takes nothing else.

use std::path::{Path, PathBuf};
use std::process::Command;

use sea_orm::ConnectionTrait;
use storewright::sql::Options;
use storewright_matrix::{Server, sea_orm};

use crate::app::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/servers");

struct OwnServer {
    folder: PathBuf,
    url: String,
}

impl OwnServer {
    fn start(server: Server) -> Self {
        let variable = |server| format!("STOREWRIGHT_TEST_{server:?}_URL").to_uppercase();
        let mut own = Self { folder: tempfile::tempdir().unwrap().keep(), url: String::new() };
        let mut start = Command::new(SCRIPT);
        for other in [Server::Postgres, Server::PgBouncer, Server::MySql, Server::MariaDb] {
            start.env(variable(other), "unused");
        }
        output(start.env_remove(variable(server)).arg("start").arg(&own.folder));
        own.url = own.shell(&format!("source ./env; printf %s \"${}\"", variable(server)));
        own
    }

    fn shell(&self, script: &str) -> String {
        output(Command::new("bash").args(["-ec", script]).current_dir(&self.folder))
    }

    /// Makes the authorities `ca` and `stranger`, and `ca`'s certificates `right` and `misnamed`.
    fn make_certificates(&self) {
        self.shell(
            "new() { openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=$1 -keyout $1.key \
                     -out $1.pem \"${@:2}\"; }
             leaf() { new $1 -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                      -addext subjectAltName=$2; }
             new ca; new stranger; leaf right IP:127.0.0.1; leaf misnamed DNS:example.invalid
             chown --reference=. *.key; chmod 600 *.key",
        );
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        drop(Command::new(SCRIPT).arg("stop").arg(&self.folder).status());
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The statements that make the server show the certificate `name`, and refuse plain text.
fn serving(server: Server, folder: &Path, name: &str) -> Vec<String> {
    let file = folder.join(name).display().to_string();
    match server {
        Server::Postgres => {
            let rules = "hostssl all all 127.0.0.1/32 scram-sha-256\n";
            std::fs::write(folder.join("postgres/pg_hba.conf"), rules).unwrap();
            vec![
                format!("ALTER SYSTEM SET ssl_cert_file = '{file}.pem'"),
                format!("ALTER SYSTEM SET ssl_key_file = '{file}.key'"),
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
    own.make_certificates();
    // On MySQL this first login, in plain text, needs `mysql-rsa`.
    let admin = sea_orm(&format!("{}?{off}", own.url), 1).await;
    if server == Server::MySql {
        admin.execute_unprepared("CREATE DATABASE app").await.unwrap();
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
        assert_fails!(connect(format!("{base}?{off}")).await, Backend, "refused");
        let wrong = trusting("ca").replacen("storewright:", "storewright:x", 1);
        assert_fails!(connect(wrong).await, Backend, "credentials");
    }
    serve("misnamed").await;
    for stack in stacks {
        let outcome = stack.connect(&trusting("ca"), Options::new()).await;
        assert_fails!(outcome, Unavailable, "certificate");
    }
}

#[test]
#[ignore = "starts PostgreSQL"]
fn full_postgres_is_used_only_if_verified() {
    let verified = "sslmode=verify-full&sslrootcert";
    run(only_a_verified_server_is_used(Server::Postgres, "sslmode=disable", verified));
}

#[test]
#[ignore = "starts MySQL"]
fn full_mysql_is_used_only_if_verified() {
    let verified = "ssl-mode=VERIFY_IDENTITY&ssl-ca";
    run(only_a_verified_server_is_used(Server::MySql, "ssl-mode=DISABLED", verified));
}
