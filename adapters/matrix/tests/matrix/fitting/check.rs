//! Every kind of problem is found, and its fix mends it.

use storewright::Error;
use storewright::prelude::*;
use storewright::sql::Severity::{self, Error as Fails, Fatal, Warning};
use storewright_matrix::Server::{self, MariaDb, MySql, Postgres, Sqlite};

use super::models::{JOBS, NOTES, POSTS, jobs, notes, posts};
use super::site;
use crate::site::{Open, Site, Thread, message, on_servers};

on_servers! {
    [sqlite postgres mysql mariadb]
    each_problem_is_found_and_its_fix_clears_it
    the_fixes_alone_adopt_a_table
    an_index_that_only_looks_unique_is_replaced
    a_column_that_only_the_mapping_names_must_exist
    a_required_column_that_nothing_fills_is_an_error
    a_generated_column_cannot_be_mapped
}

/// Where it can happen, the SQL that does the harm, and what the check must say first.
type Damage = (&'static [Server], &'static str, Severity, &'static str);

const ALL: &[Server] = &[Sqlite, Postgres, MySql, MariaDb];
const MYSQL: &[Server] = &[MySql, MariaDb];

#[rustfmt::skip]
const DAMAGES: &[Damage] = &[
    (ALL, "ALTER TABLE notes DROP COLUMN overflow", Fatal, "has no column `overflow`"),
    (ALL, "DELETE FROM storewright_versions WHERE id = 'messages:mapped'", Fatal, "is not recorded"),
    (ALL, "DROP TABLE storewright_heads", Fatal, "is missing; run `migrate()`"),
    (&[Sqlite, Postgres], "DROP INDEX notes_sw_order", Warning, "has no index on"),
    (MYSQL, "DROP INDEX notes_sw_order ON notes", Warning, "has no index on"),
    (&[Postgres], "ALTER TABLE notes ALTER sent TYPE text", Fails, "has `sent` as text"),
    (&[Postgres], "ALTER TABLE notes ALTER sent TYPE numeric", Fails, "has `sent` as numeric"),
    (&[Postgres], "ALTER TABLE notes ALTER sent TYPE text, ALTER sent SET DEFAULT '7'", Fails, "has `sent` as text"),
    (&[Postgres], "CREATE TYPE who AS ENUM ('user'); \
        ALTER TABLE notes ALTER role TYPE who USING role::who", Fails, "has `role` as who"),
    (MYSQL, "ALTER TABLE notes MODIFY sent VARCHAR(20) NOT NULL", Fails, "has `sent` as varchar(20)"),
    (&[Postgres], "DELETE FROM notes; ALTER TABLE notes ALTER overflow SET NOT NULL", Fails, "has `overflow` as NOT NULL"),
    (MYSQL, "DELETE FROM notes; ALTER TABLE notes MODIFY overflow TEXT CHARACTER SET ascii NOT NULL", Fails, "has `overflow` as NOT NULL"),
    (&[Postgres], "ALTER TABLE notes ALTER seq DROP NOT NULL; UPDATE notes SET seq = NULL", Fatal, "lets `seq` be NULL"),
    (MYSQL, "ALTER TABLE notes MODIFY seq BIGINT; UPDATE notes SET seq = NULL", Fatal, "lets `seq` be NULL"),
    (&[Postgres], "ALTER TABLE notes ALTER thread TYPE varchar(8)", Warning, "keeps 8 characters in `thread`"),
    (MYSQL, "ALTER TABLE notes MODIFY thread VARBINARY(8) NOT NULL", Warning, "keeps 8 bytes in `thread`"),
    (MYSQL, "ALTER TABLE notes MODIFY body TEXT CHARACTER SET latin1 NOT NULL", Warning, "has a character set in `body`"),
    (MYSQL, "DROP INDEX notes_sw_order ON notes; ALTER TABLE notes ENGINE = MyISAM", Fatal, "is on an engine without transactions"),
    (ALL, "DROP TABLE notes", Fatal, "does not exist"),
];

async fn each_problem_is_found_and_its_fix_clears_it(server: Server) {
    let site = site(server, NOTES).await;
    site.adopt(notes::STORES[0]).await.close().await;
    let damages = DAMAGES.iter().filter(|(servers, ..)| servers.contains(&server));
    for (turn, (_, harm, severity, says)) in damages.enumerate() {
        site.execute(harm).await;
        let open = notes::STORES[turn % 2];
        let store = site.open(open).await;
        let report = store.check().await.unwrap();
        let found = report.problems.iter().find(|problem| problem.description.starts_with(says));
        assert_eq!(found.map(|problem| problem.severity), Some(*severity), "{harm}:\n{report}");
        assert_eq!(report.is_ok(), *severity == Warning, "{harm}:\n{report}");

        let new = message(&turn.to_string(), Role::User, "hello");
        let thread = Thread::new(&store, "user:1", "t");
        if *severity == Fatal {
            let refused = thread.append(new.clone()).await.unwrap_err();
            assert!(matches!(refused, Error::SchemaMismatch(_)), "{harm}: {refused:?}");
            assert!(refused.to_string().contains(says), "{harm}: {refused}");
        }
        assert_eq!(mend(&site, open).await, "no problems\n", "{harm}");
        thread.append(new).await.unwrap();
        store.close().await;
    }
    site.remove().await;
}

async fn an_index_that_only_looks_unique_is_replaced(server: Server) {
    let unique = "DROP INDEX jobs_sw_key; CREATE UNIQUE INDEX jobs_sw_key ON jobs";
    let harms = match server {
        Sqlite => vec![
            "DROP INDEX jobs_sw_key".to_owned(),
            format!("{unique} (owner, queue, key) WHERE seq > 9"),
            format!("{unique} (owner, queue COLLATE NOCASE, key)"),
        ],
        Postgres => vec![
            "DROP INDEX jobs_sw_key".to_owned(),
            format!("{unique} (owner, queue, key) WHERE seq > 9"),
            format!("{unique} (owner, queue, key) NULLS NOT DISTINCT"),
        ],
        _ => vec![
            "DROP INDEX jobs_sw_key ON jobs".to_owned(),
            "ALTER TABLE jobs DROP INDEX jobs_sw_key, ADD UNIQUE jobs_sw_key (owner, queue, `key`(30))".to_owned(),
        ],
    };
    let site = site(server, JOBS.split_once(';').unwrap().0).await;
    let store = site.adopt(jobs::STORES[0]).await;
    for harm in harms {
        site.execute(&harm).await;
        let problems = store.check().await.unwrap().problems;
        let says = "needs a unique index on (`owner`, `queue`, `key`)";
        let found = problems.iter().find(|problem| problem.description.starts_with(says));
        assert_eq!(found.map(|problem| problem.severity), Some(Fatal), "{harm}: {problems:?}");
        assert_eq!(mend(&site, jobs::STORES[1]).await, "no problems\n", "{harm}");
    }
    site.remove().await;
}

/// Runs each fix once, in order, and returns the report after that.
pub(super) async fn mend(site: &Site, open: Open) -> String {
    let store = site.open(open).await;
    for fix in store.check().await.unwrap().problems.into_iter().filter_map(|problem| problem.fix) {
        for statement in fix.split_terminator(";\n") {
            site.execute(statement).await;
        }
    }
    // No statement can rebuild a table from the others.
    if store.check().await.unwrap().to_string().contains("run `migrate()`, which rebuilds it") {
        store.migrate().await.unwrap();
    }
    let report = store.check().await.unwrap().to_string();
    store.close().await;
    report
}

async fn the_fixes_alone_adopt_a_table(server: Server) {
    let (loose, prelude) = match server {
        Sqlite => ("TEXT COLLATE NOCASE", ""),
        Postgres => (
            "text COLLATE loose",
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);",
        ),
        _ => ("TEXT", ""),
    };
    let (create, _) = JOBS.split_once(';').unwrap();
    let create = create.replace("KEYTEXT", loose).replace("VARCHAR(36)", "VARCHAR(20)");
    let site = site(server, &format!("{prelude}{create}")).await;
    let store = site.open(jobs::STORES[0]).await;
    let report = store.check().await.unwrap().to_string();
    for problem in ["compares `owner` loosely", "keeps 20 characters in `id`, too few"] {
        assert_eq!(report.contains(problem), server != Sqlite, "{report}");
    }
    assert_eq!(mend(&site, jobs::STORES[1]).await, "no problems\n");
    for owner in ["a", "A"] {
        let [queue, key] = ["q", "k"];
        let item = NewItem::new(
            queue.parse().unwrap(),
            "c".parse().unwrap(),
            key.parse().unwrap(),
            Json::new(1).unwrap(),
        );
        store.enqueue_inbound(&Owner::user(owner).unwrap(), item).await.unwrap();
    }
    assert_eq!(site.texts("SELECT payload FROM jobs").await.len(), 2);
    site.remove().await;
}

mod on_long_keys {
    use super::*;

    on_servers!([mysql mariadb] a_key_that_needs_a_prefix_gets_indexes_that_can_be_built);

    async fn a_key_that_needs_a_prefix_gets_indexes_that_can_be_built(server: Server) {
        for long in ["BLOB", "longtext COLLATE utf8mb4_bin"] {
            let history = site(server, &NOTES.replace("KEYTEXT", long)).await;
            let store = history.adopt(notes::STORES[0]).await;
            assert!(store.check().await.unwrap().is_ok());
            let thread = Thread::new(&store, "user:1", "t");
            assert_eq!(thread.say(Role::User, "Once").await, thread.say(Role::User, "Once").await);
            history.remove().await;

            let queue =
                site(server, &JOBS.split_once(';').unwrap().0.replace("KEYTEXT", long)).await;
            assert_eq!(mend(&queue, jobs::STORES[0]).await, "no problems\n", "{long}");
            queue.remove().await;
        }
        let table = JOBS
            .split_once(';')
            .unwrap()
            .0
            .replace("VARCHAR(36) PRIMARY KEY", "VARBINARY(255), PRIMARY KEY (id(191))");
        let queue = site(server, &table).await;
        assert!(queue.adopt(jobs::STORES[0]).await.check().await.unwrap().is_ok());
        queue.remove().await;
    }
}

async fn a_column_that_only_the_mapping_names_must_exist(server: Server) {
    let site = site(server, POSTS).await;
    let store = site.adopt(posts::STORES[0]).await;
    site.execute("ALTER TABLE posts DROP COLUMN status").await;
    let problems = store.check().await.unwrap().problems;
    let [problem] = &problems[..] else { panic!("{problems:?}") };
    assert!(problem.description.starts_with("has no column `status`, which the mapping names"));
    assert_eq!(problem.severity, Fatal);
    site.remove().await;
}

async fn a_required_column_that_nothing_fills_is_an_error(server: Server) {
    let jobs = JOBS
        .split_once(';')
        .unwrap()
        .0
        .replace("finished_at BIGINT", "finished_at BIGINT, mood INT NOT NULL");
    let notes =
        NOTES.split_once(';').unwrap().0.replace("sent BIGINT", "mood INT NOT NULL, sent BIGINT");
    for (schema, open, is_mended) in
        [(jobs, jobs::STORES[0], server != Sqlite), (notes, notes::STORES[1], false)]
    {
        let site = site(server, &schema).await;
        let report = site.adopt(open).await.check().await.unwrap();
        assert!(
            !report.is_ok() && report.to_string().contains("requires `mood`, which nothing fills"),
            "{report}"
        );
        assert_eq!(mend(&site, open).await == "no problems\n", is_mended);
        site.remove().await;
    }
}

async fn a_generated_column_cannot_be_mapped(server: Server) {
    let (create, _) = NOTES.split_once(';').unwrap();
    let generated = "sent BIGINT GENERATED ALWAYS AS (length(body)) STORED";
    let site = site(server, &create.replace("sent BIGINT NOT NULL", generated)).await;
    let problems = site.adopt(notes::STORES[0]).await.check().await.unwrap().problems;
    let [problem] = &problems[..] else { panic!("{problems:?}") };
    assert!(problem.description.starts_with("computes `sent`"), "{problem}");
    assert_eq!(problem.severity, Fails);
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_rows_show_that_a_unit_is_wrong() {
    for open in notes::STORES {
        let site = site(Sqlite, NOTES).await;
        let store = site.adopt(open).await;
        site.execute("UPDATE notes SET sent = 1740000000000000").await;
        let report = store.check().await.unwrap().to_string();
        let says =
            "error: `notes` has rows where `sent` holds a time out of range (1 of 1 sampled)";
        assert!(report.starts_with(says), "{report}");
    }
}
