//! Settings of a server that the store copes with, or names.

use sea_orm::ConnectionTrait as _;
use storewright::ErrorKind;
use storewright::prelude::*;
use storewright::sql::Options;
use storewright_matrix::{Scratch, Server, sea_orm};

use crate::app::*;

on_stacks!(connecting_mysql:
    a_session_without_autocommit_reads_and_writes_as_any_other,
    an_error_is_known_by_its_number_in_any_language,
    an_index_that_statements_cannot_use_is_reported
);

async fn a_session_without_autocommit_reads_and_writes_as_any_other(stack: Stack) {
    let app = stack.app(1).await;
    let other = stack.pool(&app.scratch.url, 1, Options::new()).store();
    app.pool.execute("SET autocommit = 0").await;
    assert_eq!(pending(&app.store).await.unwrap().records, []);
    send(&other, "chat", "1").await.unwrap();
    assert_eq!(pending(&app.store).await.unwrap().records.len(), 1);
    send(&app.store, "chat", "2").await.unwrap();
    assert_eq!(drain(&other).await, ["1", "2"]);
    app.remove().await;
}

async fn an_error_is_known_by_its_number_in_any_language(stack: Stack) {
    let app = stack.app(1).await;
    for (number, kind) in [
        (1203, ErrorKind::Overloaded),
        (1205, ErrorKind::TimedOut),
        (1226, ErrorKind::Overloaded),
        (1290, ErrorKind::ReadOnly),
        (1461, ErrorKind::Overloaded),
        (1637, ErrorKind::Overloaded),
        (3024, ErrorKind::TimedOut),
        (3032, ErrorKind::Overloaded),
    ] {
        let raise = format!(
            "DROP TRIGGER IF EXISTS fails; CREATE TRIGGER fails BEFORE INSERT ON storewright_outbound \
             FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {number}, MESSAGE_TEXT = 'Fehler'"
        );
        app.scratch.execute(&raise).await;
        let error = assert_fails!(send(&app.store, "chat", "1").await, Unavailable, "");
        assert_eq!((error.kind(), error.code()), (Some(kind), Some(&*number.to_string())));
    }
    app.remove().await;
}

async fn an_index_that_statements_cannot_use_is_reported(stack: Stack) {
    let app = stack.app(1).await;
    let listed = "SELECT CAST(INDEX_NAME AS CHAR) FROM information_schema.STATISTICS WHERE NON_UNIQUE = 1 \
                  AND TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'storewright_outbound_lanes'";
    let index = app.scratch.column::<String>(listed).await.remove(0);
    let hidden = if stack.server == Server::MySql { "INVISIBLE" } else { "IGNORED" };
    app.scratch
        .execute(&format!("ALTER TABLE storewright_outbound_lanes ALTER INDEX {index} {hidden}"))
        .await;
    let report = app.store.check().await.unwrap();
    app.scratch.execute(report.problems[0].fix.as_ref().unwrap()).await;
    assert_fails!(report.into_result(), SchemaMismatch, "no visible index");
    assert_eq!(app.store.check().await.unwrap().problems, []);
    app.remove().await;
}

async fn calls_of_every_size_prepare_a_bounded_number_of_statements(stack: Stack) {
    let app = stack.app(1).await;
    for size in 1..=70 {
        let items = (0..size).map(|at| item(&at.to_string(), &format!("{size} {at}")));
        app.store.enqueue(Direction::Outbound, &owner(), Batch::new(items).unwrap()).await.unwrap();
        let claims =
            app.store.claim(Direction::Outbound, claim().limit(Limit::new(size).unwrap())).await;
        let done =
            claims.unwrap().claimed.into_iter().map(|claim| Settlement::complete(claim.lease));
        app.store.settle(Batch::new(done).unwrap()).await.unwrap();
    }
    // The pool has one connection, so this reads the store's own counters.
    let status = |name| {
        format!(
            "(SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = '{name}')"
        )
    };
    let (prepared, closed) = (status("COM_STMT_PREPARE"), status("COM_STMT_CLOSE"));
    app.pool
        .execute(&format!(
            "CREATE TABLE held AS SELECT CAST({prepared} - {closed} AS SIGNED) AS statements"
        ))
        .await;
    let held = app.scratch.column::<i64>("SELECT * FROM held").await[0];
    assert!(held < 150, "{held} statements stay prepared");
    app.remove().await;
}

mod on_mariadb {
    use super::*;

    on_stacks!(@ mariadb_seaorm MariaDb Sea [ignore = "needs MariaDB"] a_row_beyond_the_packet_size_is_refused calls_of_every_size_prepare_a_bounded_number_of_statements);
    on_stacks!(@ mariadb_deadpool MariaDb Deadpool [ignore = "needs MariaDB"] a_row_beyond_the_packet_size_is_refused calls_of_every_size_prepare_a_bounded_number_of_statements);

    async fn a_row_beyond_the_packet_size_is_refused(stack: Stack) {
        let (app, chat) = (stack.app(1).await, "chat".parse().unwrap());
        let largest = Json::from_stored(format!("\"{}\"", "x".repeat((8 << 20) - 2))).unwrap();
        let large = NewMessage::new("large".parse().unwrap(), Role::User, largest.clone())
            .metadata(largest);
        assert_fails!(
            app.store.append_message(&owner(), &chat, large).await,
            Invalid,
            "`max_allowed_packet`"
        );
        app.store.append_message(&owner(), &chat, message("next")).await.unwrap();
        assert_eq!(history(&app.store).await.records.len(), 1);
        app.remove().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "starts MariaDB"]
async fn full_mariadb_that_logs_statements_is_named() {
    let own = OwnServer::start(Server::MariaDb);
    let url = own.url.replace("/mysql", "/app");
    sea_orm(&own.url, 1)
        .await
        .execute_unprepared("CREATE DATABASE app; SET GLOBAL binlog_format = STATEMENT")
        .await
        .unwrap();
    for orm in [Orm::Sea, Orm::Deadpool] {
        let store =
            Stack { server: Server::MariaDb, orm, test: "" }.pool(&url, 1, Options::new()).store();
        // The server refuses only what is written under READ COMMITTED, and a migration is not.
        store.migrate().await.unwrap();
        assert_fails!(send(&store, "chat", "1").await, NotConfigured, "`binlog_format");
        assert_fails!(store.check().await.unwrap().into_result(), SchemaMismatch, "`binlog_format");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_in_another_encoding_is_named() {
    let scratch =
        Scratch::postgres_database("ENCODING 'WIN1252' LOCALE 'C' LOCALE_PROVIDER libc").await;
    let store = Stack { server: Server::Postgres, orm: Orm::Sea, test: "" }
        .connect(&scratch.url, Options::new())
        .await
        .unwrap();
    store.migrate().await.unwrap();
    assert_fails!(
        store.check().await.unwrap().into_result(),
        SchemaMismatch,
        "encoding is WIN1252"
    );
    scratch.remove().await;
}

// The statements would stay prepared on the pooler's connections, so it must be this test's own.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "starts PgBouncer"]
async fn full_pgbouncer_that_the_store_was_not_told_of_is_named() {
    let own = OwnServer::start(Server::PgBouncer);
    for orm in [Orm::Sea, Orm::Deadpool] {
        let stack = Stack { server: Server::PgBouncer, orm, test: "" };
        stack
            .connect(&own.url, Options::new().transaction_pooler())
            .await
            .unwrap()
            .migrate()
            .await
            .unwrap();
        let call = async || pending(&stack.connect(&own.url, Options::new()).await?).await;
        let outcomes = futures_util::future::join_all((0..24).map(|_| call())).await;
        let failed =
            outcomes.into_iter().find(Result::is_err).expect("a call meets another's statement");
        assert_fails!(failed, NotConfigured, "`Options::transaction_pooler()`");
    }
}
