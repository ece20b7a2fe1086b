//! The steps between versions of a format, on a role that no release has.

use storewright::__private::roles::{
    self, Column, Formats, Index, Kind, Need, Rows, TableDef, Unique,
};
use storewright::sql::survey;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use crate::site::{Site, on_servers, open};

on_servers! {
    [sqlite postgres mysql mariadb]
    a_step_that_was_killed_after_any_statement_is_finished
    processes_that_race_both_finish
}

const ID: Column =
    Column { name: "id", since: 1, kind: Kind::Token(8), need: Need::Required, about: "" };
const FIRST: TableDef = TableDef { name: "trial", columns: &[ID], indexes: &[], ..roles::VERSIONS };
const SECOND: TableDef = TableDef {
    formats: Formats { builtin: &[1, 1], mapped: &[1] },
    columns: &[
        ID,
        Column { name: "due", since: 2, kind: Kind::Time, need: Need::Nullable, about: "" },
        Column { name: "note", since: 2, kind: Kind::Name, need: Need::Nullable, about: "" },
    ],
    indexes: &[Index {
        name: "due",
        since: 2,
        until: None,
        columns: &["due"],
        unique: Unique::No,
        rows: Rows::All,
    }],
    ..FIRST
};

async fn at_the_first_version(server: Server) -> (Site, crate::site::Store) {
    let site = Site::empty(server).await;
    let store = site.adopt(open!(SeaOrmStore)).await;
    survey::migrate_role(&store, &FIRST).await.unwrap();
    site.execute("INSERT INTO storewright_trial VALUES ('old')").await;
    (site, store)
}

async fn is_at_the_second(site: &Site) {
    let old = "SELECT count(*) FROM storewright_trial WHERE due IS NULL AND note IS NULL";
    let recorded = "SELECT count(*) FROM storewright_versions WHERE id = 'trial' AND version = 2 AND oldest_code = 1";
    for count in [old, recorded] {
        assert_eq!(site.scratch.column::<i64>(count).await, [1], "{count}");
    }
}

async fn a_step_that_was_killed_after_any_statement_is_finished(server: Server) {
    let (site, store) = at_the_first_version(server).await;
    let step = survey::migrate_role(&store, &SECOND).await.unwrap().pop().unwrap();
    is_at_the_second(&site).await;
    // SQLite cannot ask whether a column is there, and undoes a killed step as a whole.
    let ends = if server == Server::Sqlite {
        vec![0, step.up.len()]
    } else {
        Vec::from_iter(0..=step.up.len())
    };
    for end in ends {
        site.execute(&step.down_sql()).await;
        let conn = storewright_matrix::sea_orm(&site.scratch.url, 1).await;
        for statement in &step.up[..end] {
            sea_orm::ConnectionTrait::execute_unprepared(&conn, statement).await.unwrap();
        }
        survey::migrate_role(&store, &SECOND).await.unwrap();
        is_at_the_second(&site).await;
    }
    site.remove().await;
}

async fn processes_that_race_both_finish(server: Server) {
    let (site, store) = at_the_first_version(server).await;
    let other = site.open(open!(storewright_diesel::DieselStore)).await;
    for _ in 0..5 {
        let (one, two) =
            (survey::migrate_role(&store, &SECOND), survey::migrate_role(&other, &SECOND));
        let (steps, _) = tokio::try_join!(one, two).unwrap();
        is_at_the_second(&site).await;
        site.execute(&steps[1].down_sql()).await;
    }
    site.remove().await;
}
