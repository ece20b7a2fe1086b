//! Finding sessions by tag or by age costs what is found, however many others there are.

use std::time::Duration;

use storewright::ManualClock;
use storewright::prelude::*;
use storewright::sessions::*;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use crate::features::planted::id;
use crate::site::on_servers;

on_servers!([sqlite postgres mysql mariadb]
    a_listing_by_tag_reads_about_as_many_rows_as_it_returns
    a_cleanup_that_deletes_reads_few_of_the_sessions_that_stay
);

const SESSIONS: usize = 4_000;
const PAGE: usize = 20;

fn tags(names: &[&str]) -> Tags {
    names.iter().try_fold(Tags::new(), |tags, name| tags.with(name, "1")).unwrap()
}

fn owner() -> Owner {
    Owner::user("1").unwrap()
}

/// A store with the sessions `s0` and on, oldest first, as format version 1 kept them.
async fn upgraded(server: Server, tags_of: impl Fn(usize) -> Tags) -> (Watched, SeaOrmStore) {
    let (watched, now) = (Watched::new(server).await, "2026-12-01T12:00:00Z".parse().unwrap());
    let store = watched.store(ManualClock::new(now)).await;
    let is_new = |name: &str| name.ends_with("session_tags_v1") || name.ends_with("sessions_v2");
    for step in store.migrations().unwrap().iter().rev().filter(|step| is_new(&step.name)) {
        watched.scratch.execute(&step.down_sql()).await;
    }
    let row = |n| {
        let tags = serde_json::to_string(&tags_of(n)).unwrap();
        format!("('s{n}', '{}', '{tags}', {n}, {n})", owner())
    };
    let rows = Vec::from_iter((0..SESSIONS).map(row)).join(", ");
    let columns = "id, owner, tags, created_at, updated_at";
    watched
        .scratch
        .execute(&format!("INSERT INTO storewright_sessions ({columns}) VALUES {rows}"))
        .await;
    store.migrate().await.unwrap();
    // The first call reads the catalog.
    store.session(&owner(), &id("s0")).await.unwrap();
    (watched, store)
}

async fn a_listing_by_tag_reads_about_as_many_rows_as_it_returns(server: Server) {
    let tags_of = |n| if n % 100 == 0 { tags(&["all", "rare"]) } else { tags(&["all"]) };
    let (watched, store) = upgraded(server, tags_of).await;
    let entries = watched.scratch.column::<i64>("SELECT COUNT(*) FROM storewright_session_tags");
    assert_eq!(entries.await, [(SESSIONS + SESSIONS / 100) as i64]);
    let (owner, first) = (owner(), PageRequest::first(Limit::new(PAGE).unwrap()));
    store.sessions(&owner, tags(&["all"]), first.clone()).await.unwrap();

    for has_statistics in [false, true].into_iter().skip(usize::from(server == Server::Postgres)) {
        for table in ["sessions", "session_tags"].into_iter().filter(|_| has_statistics) {
            watched.analyze(table).await;
        }
        for (names, step, count) in [
            (&["all"][..], 1, 2 * PAGE),
            (&["rare"], 100, 2 * PAGE),
            (&["all", "rare"], 100, 2 * PAGE),
            (&["all", "none"], 1, 0),
        ] {
            let (mut request, mut listed) = (first.clone(), Vec::new());
            for _ in 0..2 {
                let list = store.sessions(&owner, tags(names), request.clone());
                let (page, _, rows) = watched.cost(list).await;
                assert!(rows <= 12 * PAGE as i64, "{rows} rows for {names:?}, {has_statistics}");
                listed.extend(page.records.iter().map(|session| session.id.to_string()));
                request = request.after(page.cursor);
            }
            let newest = (1..=count).map(|place| format!("s{}", SESSIONS - place * step));
            assert_eq!(listed, Vec::from_iter(newest), "{names:?}");
        }
    }
    watched.scratch.remove().await;
}

async fn a_cleanup_that_deletes_reads_few_of_the_sessions_that_stay(server: Server) {
    const IDLE: usize = 20;
    let (watched, store) = upgraded(server, |_| Tags::new()).await;
    let stay = Vec::from_iter((0..SESSIONS).filter(|n| n % (SESSIONS / IDLE) != 199));
    for some in stay.chunks(1_000) {
        let event = |n| {
            NewItem::new(id("it"), id(&format!("s{n}")), id(&format!("{n}")), Json::new(1).unwrap())
        };
        store
            .enqueue(Direction::Inbound, &owner(), Batch::new(some.iter().map(event)).unwrap())
            .await
            .unwrap();
    }
    for table in ["sessions", "inbound", "inbound_lanes"] {
        watched.analyze(table).await;
    }
    let cleanup = Cleanup::new(Scope::All, Duration::from_hours(1)).unwrap();
    let mut costs = Vec::new();
    let mut deleted = 0;
    while deleted < IDLE - 1 {
        let (count, _, rows) = watched.cost(store.clean_up_sessions(cleanup.clone())).await;
        assert!(count > 0, "it stopped after {deleted}");
        deleted += count as usize;
        costs.push(rows);
    }

    // A session that the calls have passed is found before one of them returns 0.
    let first = store
        .claim(Direction::Inbound, ClaimRequest::new(id("it"), id("it")).limit(Limit::ONE))
        .await;
    store.complete(&first.unwrap().claimed[0].lease).await.unwrap();
    let whole = loop {
        match watched.cost(store.clean_up_sessions(cleanup.clone())).await {
            (0, _, rows) => break rows,
            (count, ..) => deleted += count as usize,
        }
    };
    let left = watched.scratch.column::<i64>("SELECT COUNT(*) FROM storewright_sessions").await;
    assert_eq!((deleted, left[0] as usize), (IDLE + 1, SESSIONS - IDLE - 1));
    assert!(costs.iter().all(|rows| *rows < whole / 5), "{costs:?} rows, and {whole} for all");
    watched.scratch.remove().await;
}
