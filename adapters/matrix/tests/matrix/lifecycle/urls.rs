//! The URLs that hosted databases and other clients hand out, on both adapters.

use storewright::Lifecycle as _;
use storewright::sql::Options;
use storewright_matrix::{Scratch, Server};

use crate::app::*;

const BOTH: [Orm; 2] = [Orm::Sea, Orm::Deadpool];

async fn assert_works(stack: Stack, url: &str, options: Options) {
    let store =
        stack.connect(url, options).await.unwrap_or_else(|error| panic!("{}", causes(&error)));
    store.migrate().await.unwrap();
    let key = uuid::Uuid::new_v4().to_string();
    send(&store, "chat 😀", &key).await.unwrap();
    assert_eq!(drain(&store).await, [key]);
    store.close().await;
}

on_stacks!(connecting_mysql: other_clients_parameters_are_taken);

async fn other_clients_parameters_are_taken(stack: Stack) {
    let scratch = Scratch::new(stack.server).await;
    for query in
        ["charset=utf8mb4&parseTime=true", "charset=utf8&connection_limit=1", "useSSL=false"]
    {
        assert_works(stack, &format!("{}?{query}", scratch.url), Options::new()).await;
    }
    if stack.server == Server::MariaDb {
        for query in
            ["ssl=true", "sslMode=VERIFY_IDENTITY", "sslaccept=strict", "tls=true", "useSSL=true"]
        {
            let outcome = stack.connect(&format!("{}?{query}", scratch.url), Options::new()).await;
            assert_fails!(outcome, Unavailable, "handshake");
        }
    }
    scratch.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_without_tls_is_refused_by_each_url_that_asks_for_it() {
    for orm in BOTH {
        let stack = Stack { server: Server::Postgres, orm, test: "" };
        for query in [
            "sslmode=require",
            "ssl=true",
            "requiressl=1",
            "channel_binding=require",
            "sslrootcert=system",
        ] {
            let outcome =
                stack.connect(&format!("{}?{query}", stack.server.url()), Options::new()).await;
            assert_fails!(outcome, Unavailable, "handshake");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_takes_prismas_schema_a_raw_password_and_several_hosts() {
    let (scratch, server) = (Scratch::new(Server::Postgres).await, Server::Postgres.url());
    let (name, address) = (&scratch.name, server.rsplit_once('@').unwrap().1);
    scratch.execute(&format!("CREATE ROLE {name} LOGIN SUPERUSER PASSWORD 'a/b#c?d+'")).await;
    for orm in BOTH {
        let stack = Stack { server: Server::Postgres, orm, test: "" };
        let url =
            format!("postgresql://{name}:a/b#c?d+@{address}?schema={name}&connection_limit=2");
        assert_works(stack, &url, Options::new()).await;
        let missing =
            stack.connect(&format!("{server}?schema=nowhere"), Options::new()).await.unwrap();
        assert_fails!(missing.migrate().await, SchemaMismatch, "schema does not exist");

        // The first is a socket in an empty folder.
        let folder = tempfile::tempdir().unwrap();
        let first = folder.path().to_str().unwrap().replace('/', "%2F");
        let several = url.replace(&format!("@{address}"), &format!("@{first},{address}"));
        match orm {
            Orm::Sea => drop(assert_fails!(
                stack.connect(&several, Options::new()).await,
                Invalid,
                "several hosts"
            )),
            _ => assert_works(stack, &several, Options::new()).await,
        }
    }
    assert!(super::tables(&scratch).await.contains(&"storewright_outbound".to_owned()));
    scratch.execute(&format!("DROP OWNED BY {name} CASCADE; DROP ROLE {name}")).await;
    scratch.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PgBouncer"]
async fn pgbouncer_is_known_by_its_parameter_and_a_wrong_password_is_named() {
    let scratch = Scratch::new(Server::PgBouncer).await;
    for orm in BOTH {
        let (stack, options) = (
            Stack { server: Server::PgBouncer, orm, test: "" },
            Options::new().schema(&scratch.name),
        );
        assert_works(stack, &format!("{}?pgbouncer=true", scratch.url), options).await;
        let wrong = scratch.url.replacen("storewright:", "storewright:x", 1);
        assert_fails!(stack.connect(&wrong, Options::new()).await, Backend, "credentials");
    }
    scratch.remove().await;
}

mod with_variables {
    use super::*;

    on_stacks!(@ postgres_seaorm Postgres Sea [ignore = "needs PostgreSQL"] libpqs_are_read);
    on_stacks!(@ postgres_deadpool Postgres Deadpool [ignore = "needs PostgreSQL"] libpqs_are_read);

    async fn libpqs_are_read(stack: Stack) {
        let url = url::Url::parse(&stack.server.url()).unwrap();
        let bare =
            format!("postgres://{}:{}{}", url.host_str().unwrap(), url.port().unwrap(), url.path());
        match stack.task().as_deref() {
            Some("login") => drop(stack.connect(&bare, Options::new()).await.unwrap()),
            Some(_) => drop(assert_fails!(
                stack.connect(&bare, Options::new()).await,
                Unavailable,
                "handshake"
            )),
            None => {
                for (task, mode) in [("login", "prefer"), ("tls", "verify-full")] {
                    let variables = [
                        ("PGUSER", url.username()),
                        ("PGPASSWORD", url.password().unwrap()),
                        ("PGSSLMODE", mode),
                    ];
                    stack.passed(stack.child(task).envs(variables).spawn().unwrap());
                }
            }
        }
    }
}
