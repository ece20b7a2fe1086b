//! Behind an old snapshot a claim steps over no dead rows, and still misses nothing.

use std::time::Duration;

use sea_orm::{ConnectionTrait as _, IsolationLevel, TransactionTrait as _};
use storewright::prelude::*;
use storewright_matrix::{Server, sea_orm};
use storewright_seaorm::SeaOrmStore;
use tokio::time::sleep;

use super::watched::Watched;
use super::{claim, events, owner};

/// A horizon moves only once every earlier transaction of the server has ended, so this runs by itself.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn long_postgres_a_claim_behind_an_old_snapshot_reads_little_and_misses_nothing() {
    let watched = Watched::new(Server::Postgres).await;
    let (store, app) =
        (SeaOrmStore::new(watched.db.clone()).unwrap(), sea_orm(&watched.scratch.url, 2).await);
    store.migrate().await.unwrap();
    let serve = async |keys: std::ops::Range<usize>| {
        store.enqueue(Direction::Inbound, &owner(), events(keys.clone(), 1_000)).await.unwrap();
        let claims = store.claim(Direction::Inbound, claim(1_000)).await.unwrap().claimed;
        assert_eq!(claims.len(), keys.len());
        let ends = claims.into_iter().map(|it| Settlement::complete(it.lease));
        store.settle(Batch::new(ends).unwrap()).await.unwrap();
    };
    // The store notices a snapshot within two seconds, and then moves the horizon as it claims.
    let poll = async || {
        for _ in 0..40 {
            sleep(Duration::from_millis(60)).await;
            assert_eq!(store.claim(Direction::Inbound, claim(1)).await.unwrap().claimed, []);
        }
    };
    let old = app.begin_with_config(Some(IsolationLevel::RepeatableRead), None).await.unwrap();
    old.execute_unprepared("SELECT 1").await.unwrap();
    for start in (0..10_000).step_by(500) {
        serve(start..start + 500).await;
    }
    poll().await;
    store.enqueue(Direction::Inbound, &owner(), events(10_000..10_001, 1_000)).await.unwrap();
    let (claims, _, entries) = watched.cost(store.claim(Direction::Inbound, claim(5))).await;
    assert!(claims.claimed.len() == 1 && entries < 500, "{entries} entries were read");

    let late = app.begin().await.unwrap();
    store.within(&late).enqueue_event(&owner(), "q", "late", "late", 1).await.unwrap();
    poll().await;
    late.commit().await.unwrap();
    assert_eq!(store.claim(Direction::Inbound, claim(5)).await.unwrap().claimed.len(), 1);
    old.rollback().await.unwrap();
    watched.scratch.remove().await;
}
