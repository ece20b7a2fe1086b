//! The plan, through each migrator, up and down.

use std::fs;

use diesel::Connection;
use diesel_async::AsyncPgConnection;
use diesel_async::async_connection_wrapper::AsyncConnectionWrapper;
use diesel_migrations::{FileBasedMigrations, MigrationHarness};
use sea_orm::{ConnectionTrait, TransactionTrait};
use sea_orm_migration::{MigrationTrait, MigratorTrait};
use storewright_matrix::Server;
use tempfile::TempDir;

use super::models::{JOBS, NOTES, POSTS, jobs, notes, posts};
use super::site;
use crate::site::{Thread, on_servers};

on_servers! {
    [sqlite postgres full_mysql mariadb]
    plain_sql_goes_up_and_down_and_keeps_the_rows
    a_step_that_drops_its_table_does_not_take_one_that_is_there
}

const APP_INSERT: &str = "INSERT INTO notes (owner, thread, role, body, sent) VALUES ('user:1', 't', 'user', 'Hi', 1500)";

async fn plain_sql_goes_up_and_down_and_keeps_the_rows(server: Server) {
    // MySQL drops the index that it made for a foreign key once another can serve.
    let in_rooms =
        NOTES.replace("NOT NULL);", "NOT NULL, FOREIGN KEY (owner) REFERENCES rooms (id));");
    let in_rooms = format!(
        "CREATE TABLE rooms (id KEYTEXT PRIMARY KEY); INSERT INTO rooms VALUES ('user:1'); {in_rooms}"
    );
    for (schema, open, rows, count) in [
        (&*in_rooms, notes::STORES[1], "SELECT body FROM notes", 1),
        (NOTES, notes::STORES[0], "SELECT body FROM notes", 1),
        (POSTS, posts::STORES[1], "SELECT body FROM posts", 6),
        (JOBS, jobs::STORES[0], "SELECT payload FROM jobs", 3),
    ] {
        let site = site(server, schema).await;
        let store = site.open(open).await;
        let plan = store.plan().await.unwrap();
        for step in &plan {
            site.execute(&step.up_sql()).await;
        }
        assert_eq!(store.plan().await.unwrap(), []);
        for step in plan.iter().rev() {
            site.execute(&step.down_sql()).await;
        }
        assert_eq!(store.plan().await.unwrap(), plan);
        assert_eq!(site.texts(rows).await.len(), count);
        site.remove().await;
    }
}

async fn a_step_that_drops_its_table_does_not_take_one_that_is_there(server: Server) {
    let site = site(server, "SELECT 1").await;
    let plan = site.open(notes::STORES[0]).await.plan().await.unwrap();
    site.up(&plan).await;
    let again = site.scratch.db.execute_unprepared(&plan[0].up[0]).await.unwrap_err();
    assert!(again.to_string().contains("already exists"), "{again}");
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_strict_table_gets_types_that_it_takes() {
    for open in notes::STORES {
        let strict = NOTES.replace("BIGINT NOT NULL)", "INTEGER NOT NULL) STRICT");
        let site = site(Server::Sqlite, &strict).await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        let thread = Thread::new(&store, "user:1", "t");
        thread.say(storewright::runtime::Role::Assistant, "Hello").await;
        assert_eq!(thread.transcript().await, ["user: Hi", "assistant: Hello"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_later_plan_is_written_beside_an_earlier_one() {
    let site = site(Server::Sqlite, NOTES).await;
    let store = site.open(notes::STORES[0]).await;
    let first = store.plan().await.unwrap();
    site.up(&first).await;
    site.execute("ALTER TABLE notes DROP COLUMN overflow").await;
    let later = store.plan().await.unwrap();
    for write in [storewright_seaorm::write_migrations, storewright_diesel::write_migrations] {
        let folder = TempDir::new().unwrap();
        let written =
            [&first, &first, &later].map(|plan| write(folder.path().to_owned(), plan).unwrap());
        assert_eq!(written.each_ref().map(Vec::len), [2, 0, 1]);
        assert!(written.concat().is_sorted());
    }
}

#[rustfmt::skip]
mod written {
    pub mod columns;
    pub mod order;
}

struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        use written::{columns, order};
        vec![Box::new(columns::Migration), Box::new(order::Migration)]
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_runs_the_modules_written_for_sea_orm() {
    let site = site(Server::Postgres, NOTES).await;
    let store = site.open(notes::STORES[0]).await;
    let (plan, folder) = (store.plan().await.unwrap(), TempDir::new().unwrap());
    let files = storewright_seaorm::write_migrations(&folder, &plan).unwrap();
    let sources = Vec::from_iter(files.iter().map(|file| fs::read_to_string(file).unwrap()));
    let compiled = [include_str!("plan/written/columns.rs"), include_str!("plan/written/order.rs")];
    assert_eq!(sources, compiled);

    Migrator::up(&site.scratch.db, None).await.unwrap();
    assert_eq!(store.plan().await.unwrap(), []);
    Migrator::down(&site.scratch.db, None).await.unwrap();
    assert_eq!(store.plan().await.unwrap(), plan);
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_runs_diesels_folders_and_replaces_a_failed_index() {
    let site = site(Server::Postgres, NOTES).await;
    site.execute(APP_INSERT).await;
    let failing = "CREATE UNIQUE INDEX CONCURRENTLY notes_sw_order ON notes (owner)";
    site.scratch.db.execute_unprepared(failing).await.unwrap_err();
    let store = site.open(notes::STORES[1]).await;
    let folder = TempDir::new().unwrap();
    storewright_diesel::write_migrations(&folder, &store.plan().await.unwrap()).unwrap();

    for up in [true, false] {
        let (url, source) =
            (site.scratch.url.clone(), FileBasedMigrations::from_path(&folder).unwrap());
        let run = move || {
            let mut conn = AsyncConnectionWrapper::<AsyncPgConnection>::establish(&url).unwrap();
            let ran = if up {
                conn.run_pending_migrations(source)
            } else {
                conn.revert_all_migrations(source)
            };
            ran.unwrap().len()
        };
        assert_eq!(tokio::task::spawn_blocking(run).await.unwrap(), 3);
        assert_eq!(store.plan().await.unwrap().len(), if up { 0 } else { 2 });
    }
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_takes_the_apps_writes_while_an_index_is_built() {
    let site = site(Server::Postgres, NOTES).await;
    let store = site.open(notes::STORES[0]).await;
    let plan = store.plan().await.unwrap();
    site.up(&plan[..1]).await;
    // The build waits for this transaction. One that blocks writes would make the next wait too.
    let app = storewright_matrix::sea_orm(&site.scratch.url, 2).await;
    let open = app.begin().await.unwrap();
    open.execute_unprepared(APP_INSERT).await.unwrap();
    let write = async {
        let waiting = "SELECT l.mode FROM pg_locks l JOIN pg_stat_activity a USING (pid) \
                       WHERE l.relation = 'notes'::regclass AND a.wait_event_type = 'Lock'";
        while site.texts(waiting).await.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        app.execute_unprepared(&format!("SET lock_timeout = '5s'; {APP_INSERT}")).await.unwrap();
        open.commit().await.unwrap();
    };
    tokio::join!(site.up(&plan[1..]), write);
    store.migrate().await.unwrap();
    assert_eq!(Thread::new(&store, "user:1", "t").history().await.len(), 3);
    site.remove().await;
}
