//! `connect`, `from_env` and `config.explicit`.

use storewright::sql::{Options, SqlStore};
use storewright_diesel::DieselStore;
use storewright_matrix::Scratch;
use storewright_seaorm::SeaOrmStore;

use crate::app::*;

on_stacks!(sqlite:
    a_new_file_gets_sound_defaults,
    a_database_in_memory_lasts_as_long_as_its_store,
    a_bad_url_or_file_is_refused_with_its_cause,
    from_env_has_no_fallback
);

async fn a_new_file_gets_sound_defaults(stack: Stack) {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/new%20file.db", folder.path().display());
    let store = stack.connect(&url, Options::new()).await.unwrap();
    store.migrate().await.unwrap();
    assert!(folder.path().join("new file.db-wal").exists());

    // A trigger runs on the store's own connection, so it sees that one's settings.
    let app = stack.pool(&url, 1, Options::new());
    app.execute(
        "CREATE TRIGGER settings BEFORE INSERT ON storewright_outbound BEGIN \
           SELECT RAISE(ABORT, concat_ws(' ', timeout, foreign_keys, synchronous)) \
           FROM pragma_busy_timeout, pragma_foreign_keys, pragma_synchronous; END",
    )
    .await;
    let seen = causes(&send(&store, "chat", "1").await.unwrap_err());
    assert!(seen.contains("5000 1 2"), "{seen}");
}

async fn a_database_in_memory_lasts_as_long_as_its_store(stack: Stack) {
    let store = stack.connect("sqlite::memory:", Options::new()).await.unwrap();
    store.migrate().await.unwrap();
    let (a, b, read) =
        tokio::join!(send(&store, "a", "a"), send(&store, "b", "b"), pending(&store));
    assert!(a.unwrap().is_new() && b.unwrap().is_new() && read.is_ok());
    let other = stack.connect("sqlite::memory:", Options::new()).await.unwrap();
    assert_fails!(pending(&other).await, SchemaMismatch, "");
    assert_eq!(sorted(drain(&store).await), ["a", "b"]);
}

async fn a_bad_url_or_file_is_refused_with_its_cause(stack: Stack) {
    let connect = async |url: &str| stack.connect(url, Options::new()).await;
    for (url, cause) in [
        ("", "must start with"),
        ("app.db", "must start with"),
        ("\"postgres://app:hunter2@host/db\"", "must start with"),
        ("sqlite:", "must name a file"),
        ("sqlite://?mode=rwc", "must name a file"),
        ("postgres://app:hunter2@host:port/db", "cannot parse"),
        ("mysql://app:hunter2@host:port/db", "cannot parse"),
        ("mariadb://app:hunter2@host:port/db", "cannot parse"),
        ("postgres://app:hunter2@host:port/db?sslmode=hunter2", "database URL"),
    ] {
        let error = assert_fails!(connect(url).await, Invalid, cause);
        assert!(!causes(&error).contains("hunter2"), "{}", causes(&error));
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("notes.txt"), "not a database\n".repeat(100)).unwrap();
    let file = |name| format!("sqlite://{}/{name}", folder.path().display());
    assert_fails!(connect(&file("notes.txt")).await, Backend, "not a database");
    assert_fails!(connect(&file("missing/app.db")).await, Unavailable, "cannot be reached");
}

async fn from_env_has_no_fallback(stack: Stack) {
    if let Some(task) = stack.task() {
        let store = match stack.orm {
            Orm::Sea => SeaOrmStore::from_env().await.map(|store| SqlStore::clone(&store)),
            _ => DieselStore::from_env().await.map(|store| SqlStore::clone(&store)),
        };
        match &*task {
            "set" => store.unwrap().migrate().await.unwrap(),
            _ => drop(assert_fails!(store, NotConfigured, "`DATABASE_URL`")),
        }
        return;
    }
    let scratch = Scratch::new(stack.server).await;
    stack.passed(stack.child("unset").spawn().unwrap());
    stack.passed(stack.child("blank").env("DATABASE_URL", " ").spawn().unwrap());
    let as_saved = format!("{}\r\n", scratch.url);
    stack.passed(stack.child("set").env("DATABASE_URL", as_saved).spawn().unwrap());
    assert!(super::tables(&scratch).await.contains(&"storewright_outbound".to_owned()));
}

#[test]
fn a_missing_connection_or_runtime_is_not_configured() {
    assert_fails!(SeaOrmStore::new(Default::default()), NotConfigured, "connection");
    let outside = storewright_diesel::block_on(DieselStore::connect("sqlite::memory:"));
    assert_fails!(outside, NotConfigured, "Tokio runtime");
}

mod on_a_server {
    use storewright::prelude::*;

    use super::*;

    on_stacks!(connecting_servers: errors_name_their_cause_and_no_error_or_trace_has_a_secret);

    const PAYLOAD: &str = "confidential";

    // A child, because only a whole process can trace every thread.
    async fn errors_name_their_cause_and_no_error_or_trace_has_a_secret(stack: Stack) {
        let password = |url: &str| url.split([':', '@']).nth(2).unwrap().to_owned();
        if stack.task().is_none() {
            let trace = stack.passed(stack.child("traced").spawn().unwrap());
            assert!(trace.contains("call=\"enqueue\""), "the store was not traced:\n{trace}");
            for secret in [&password(&stack.server.url()), "hunter2", PAYLOAD] {
                assert_eq!(trace.lines().find(|line| line.contains(secret)), None);
            }
            return;
        }
        let scratch = Scratch::new(stack.server).await;
        let spans = tracing_subscriber::fmt::format::FmtSpan::NEW;
        let tracer = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        let tracer = tracer.with_span_events(spans).with_ansi(false).finish();
        tracing::subscriber::set_global_default(tracer).unwrap();

        let connect = async |url: &str| stack.connect(url, Options::new()).await;
        let wrong = scratch.url.replacen(&password(&scratch.url), "hunter2", 1);
        println!("{}", causes(&assert_fails!(connect(&wrong).await, Backend, "credentials")));
        let missing = format!("{}/no_such_database", scratch.url.rsplit_once('/').unwrap().0);
        let error = assert_fails!(connect(&missing).await, SchemaMismatch, "does not exist");
        println!("{}", causes(&error));

        let store = connect(&scratch.url).await.unwrap();
        store.migrate().await.unwrap();
        let secret = |key| {
            let mut item = item("chat", key);
            item.payload = Json::new(PAYLOAD).unwrap();
            item
        };
        store.enqueue_outbound(&owner(), secret("1")).await.unwrap();
        drain(&store).await;
        // The database quotes the payload when it refuses the row.
        let prefix = if stack.is_mysql() { "(50)" } else { "" };
        let index = format!("CREATE UNIQUE INDEX once ON storewright_outbound (payload{prefix})");
        scratch.execute(&index).await;
        let error = store.enqueue_outbound(&owner(), secret("2")).await.unwrap_err();
        println!("{store:?} {error} {error:?}");
        scratch.remove().await;
    }
}
