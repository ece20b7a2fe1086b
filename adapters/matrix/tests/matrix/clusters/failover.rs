//! PostgreSQL's primary is killed, and its synchronous standby is promoted.

use std::time::Duration;

use sea_orm::sqlx::postgres::PgListener;
use sea_orm::{ConnectionTrait as _, IsolationLevel, TransactionTrait as _};
use storewright::sql::{Options, Severity};
use storewright_matrix::faults::{Fault, Ground as _, Pair, Script, survives};
use storewright_matrix::sea_orm;
use tokio::time::{sleep, timeout};

use crate::app::*;
use crate::wake_ups::{HOUR, Idle, PATIENCE};

on_stacks!(
    failover: an_idle_worker_listens_on_the_new_primary,
    a_horizon_from_the_old_primary_hides_nothing,
    a_commit_that_skips_the_standby_is_warned_of
);

const PAUSE: Duration = Duration::from_millis(500);

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs PostgreSQL's programs"]
async fn full_postgres_loses_and_repeats_no_turn() {
    survives(Pair::start(), Script::new(1_500, &[Fault::FailOver], 6)).await;
}

/// The worker polls once an hour, so only a notification brings it work.
async fn an_idle_worker_listens_on_the_new_primary(stack: Stack) {
    let mut pair = Pair::start().await;
    let [loud, silent] = [Options::new(), Options::new().without_wake_ups()]
        .map(|options| stack.pool(pair.url(), 2, options).store());
    loud.migrate().await.unwrap();
    let mut spy = PgListener::connect(pair.url()).await.unwrap();
    spy.listen("storewright").await.unwrap();
    send(&loud, "chat", "before").await.unwrap();
    let payload = timeout(PATIENCE, spy.recv()).await.unwrap().unwrap().payload().to_owned();
    drop(spy);
    let mut idle = Idle::start(loud, HOUR).await;
    idle.gets("before").await;

    pair.fail_over(PAUSE).await;
    let (db, (_, topic)) = (sea_orm(pair.url(), 1).await, payload.split_once(' ').unwrap());
    // The first may be found as listening begins again, but not the second.
    for key in ["after", "later"] {
        retried(|| send(&silent, "chat", key)).await;
        db.execute_unprepared(&format!("NOTIFY storewright, 'another {topic}'")).await.unwrap();
        idle.gets(key).await;
    }
    idle.stop().await;
    pair.remove().await;
}

/// Each primary has an old snapshot, which is when claims start from a horizon.
async fn a_horizon_from_the_old_primary_hides_nothing(stack: Stack) {
    let mut pair = Pair::start().await;
    let store = stack.pool(pair.url(), 2, Options::new()).store();
    store.migrate().await.unwrap();
    for round in 0..2 {
        let app = sea_orm(pair.url(), 1).await;
        let old = app.begin_with_config(Some(IsolationLevel::RepeatableRead), None).await.unwrap();
        old.execute_unprepared("SELECT 1").await.unwrap();
        // The store notices a snapshot within two seconds, and then moves the horizon as it claims.
        for number in 0..40 {
            let key = format!("{round} {number}");
            send(&store, &key, &key).await.unwrap();
            assert_eq!(drain(&store).await, [key]);
            sleep(Duration::from_millis(80)).await;
        }
        let [before, after] = ["before", "after"].map(|time| format!("{round} {time}"));
        send(&store, "chat", &before).await.unwrap();
        pair.fail_over(PAUSE).await;
        retried(|| send(&store, "chat", &after)).await;
        assert_eq!(drain(&store).await, [before, after]);
    }
    pair.remove().await;
}

async fn a_commit_that_skips_the_standby_is_warned_of(stack: Stack) {
    let pair = Pair::start().await;
    let pool = stack.pool(pair.url(), 1, Options::new());
    pool.store().migrate().await.unwrap();
    assert_eq!(pool.store().check().await.unwrap().problems, []);
    pool.execute("SET synchronous_commit = local").await;
    let problems = pool.store().check().await.unwrap().problems;
    assert!(
        matches!(&problems[..], [only] if only.severity == Severity::Warning && only.description.contains("`synchronous_commit`")),
        "{problems:?}"
    );
    pair.remove().await;
}
