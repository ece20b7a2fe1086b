//! What could go wrong between the nodes of a Galera cluster, each brought about on purpose.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use sea_orm::TransactionTrait as _;
use storewright::prelude::*;
use storewright::sql::{Options, Severity};
use storewright::worker::Worker;
use storewright::{Error, Result};
use storewright_matrix::sea_orm;
use storewright_seaorm::SeaOrmStore;
use tokio::sync::mpsc;

use super::cluster::{Cluster, FOR_APPS_TRANSACTIONS};
use crate::app::*;
use crate::groups::turn;

on_stacks!(
    galera: a_read_sees_what_another_node_has_just_committed,
    racing_nodes_grant_no_lease_twice,
    a_connection_keeps_its_own_settings,
    a_commit_that_loses_to_another_node_runs_again,
    a_commit_that_loses_to_a_takeover_writes_nothing,
    a_node_that_is_cut_off_is_unavailable_until_it_is_back,
    an_unsafe_setting_is_refused_by_name
);

async fn a_read_sees_what_another_node_has_just_committed(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    let stores = cluster.stores(stack).await;
    for count in 1..=150 {
        send(&stores[count % 3], "chat", &count.to_string()).await.unwrap();
        assert_eq!(pending(&stores[(count + 1) % 3]).await.unwrap().records.len(), count);
    }
    site.remove().await;
}

async fn racing_nodes_grant_no_lease_twice(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    let (stores, conflicts) = (cluster.stores(stack).await, cluster.conflicts().await);
    let mut sent = BTreeSet::new();
    for number in 0..400 {
        sent.insert(
            *send(&stores[0], &number.to_string(), &number.to_string()).await.unwrap().get(),
        );
    }
    let claims = join_all(stores.iter().map(async |store| {
        let (request, mut claims) = (claim().limit(Limit::new(2).unwrap()), Vec::new());
        loop {
            let request = request.clone().lease(Duration::from_hours(1));
            match store.claim(Direction::Outbound, request).await.unwrap().claimed {
                none if none.is_empty() => return claims,
                some => claims.extend(some),
            }
        }
    }));
    let claims = Vec::from_iter(claims.await.into_iter().flatten());
    let mut claimed = Vec::from_iter(claims.iter().map(|claim| claim.item.id));
    claimed.sort();
    assert_eq!(claimed.len(), sent.len());
    assert_eq!(claimed, Vec::from_iter(sent));
    assert!(claims.iter().all(|claim| claim.item.attempts == 1));
    assert!(cluster.conflicts().await > conflicts, "the nodes never went for the same item");
    site.remove().await;
}

async fn a_connection_keeps_its_own_settings(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    cluster.stores(stack).await;
    let pool = stack.pool(&cluster.nodes[1], 1, Options::new());
    pool.execute("SET wsrep_retry_autocommit = 3, wait_timeout = 777").await;
    send(&pool.store(), "chat", "1").await.unwrap();
    assert_eq!(drain(&pool.store()).await, ["1"]);
    let kept = "CONCAT_WS(' ', @@wsrep_retry_autocommit, @@wait_timeout, @@wsrep_sync_wait)";
    site.execute("CREATE TABLE kept (settings VARCHAR(40) PRIMARY KEY)").await;
    pending(&pool.store()).await.unwrap();
    pool.execute(&format!("INSERT INTO kept VALUES ({kept})")).await;
    assert_eq!(site.texts("SELECT settings FROM kept").await, ["3 777 0"]);
    site.remove().await;
}

/// Commits a turn on node 0, under a lease that is open to a takeover. `meanwhile` runs while the
/// commit has its conversation locked.
async fn commit_around(
    stack: Stack,
    cluster: &Cluster,
    meanwhile: impl Future<Output = ()>,
) -> Result<()> {
    let [store, ..] = cluster.stores(stack).await;
    store.enqueue_inbound(&owner(), item("chat", "first")).await.unwrap();
    let claims = store.claim(Direction::Inbound, claim().lease(Duration::ZERO)).await;
    let lease = claims.unwrap().claimed.remove(0).lease;
    let (clock, is_frozen, thaw) = Freezing::new();
    let store = stack.pool(&cluster.nodes[0], 2, Options::new().clock(clock)).store();
    let commit = tokio::spawn(async move { store.commit_turn(&lease, turn(&lease)).await });
    is_frozen.await.unwrap();
    let conflicts = cluster.conflicts().await;
    meanwhile.await;
    drop(thaw);
    let outcome = commit.await.unwrap().map(drop);
    assert!(cluster.conflicts().await > conflicts, "the commit met no conflict");
    outcome
}

async fn a_commit_that_loses_to_another_node_runs_again(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    let [_, other, third] = cluster.stores(stack).await;
    let enqueues = async {
        assert!(other.enqueue_inbound(&owner(), item("chat", "second")).await.unwrap().is_new())
    };
    commit_around(stack, &cluster, enqueues).await.unwrap();
    assert_eq!(history(&third).await.records.len(), 2);
    assert_eq!(drain(&third).await.len(), 1);
    let next = third.claim(Direction::Inbound, claim()).await.unwrap().claimed.remove(0);
    assert_eq!(next.item.key.unwrap().as_str(), "second");
    site.remove().await;
}

async fn a_commit_that_loses_to_a_takeover_writes_nothing(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    let [_, other, third] = cluster.stores(stack).await;
    let takes_over = async {
        assert_eq!(other.claim(Direction::Inbound, claim()).await.unwrap().claimed.len(), 1);
    };
    let outcome = commit_around(stack, &cluster, takes_over).await;
    assert!(matches!(outcome, Err(Error::LeaseLost)), "{outcome:?}");
    assert_eq!(history(&third).await.records, []);
    assert_eq!(pending(&third).await.unwrap().records, []);
    site.remove().await;
}

/// The write only locks the lease's row, and Galera alone would see no conflict in that.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Galera"]
async fn full_a_write_under_a_lease_fails_once_another_node_has_cancelled_it() {
    let (cluster, site) = Cluster::new().await;
    cluster.on_each(FOR_APPS_TRANSACTIONS).await;
    let db = sea_orm(&cluster.nodes[0], 4).await;
    let store = SeaOrmStore::new(db.clone()).unwrap();
    store.migrate().await.unwrap();
    let other = SeaOrmStore::connect(&cluster.nodes[1]).await.unwrap();
    let id = *store.enqueue_inbound(&owner(), item("chat", "event")).await.unwrap().get();
    let (log, mut commits) = mpsc::unbounded_channel();
    let worker = Worker::inbound(store.clone(), queue(), move |job| {
        let (db, other, log) = (db.clone(), other.clone(), log.clone());
        async move {
            let transaction = db.begin().await?;
            job.store()
                .within(&transaction)
                .enqueue_outbound(job.owner(), item("chat", "late"))
                .await?;
            // A task of its own stands for another process, and outlives a handler that is stopped.
            tokio::spawn(async move {
                assert!(other.cancel_item(Direction::Inbound, &owner(), id).await.unwrap());
                log.send(transaction.commit().await).unwrap();
            })
            .await?;
            Ok(Turn::new())
        }
    });
    worker.drain().await.unwrap();
    let error = commits.recv().await.unwrap().expect_err("the app's commit should have failed");
    assert!(error.to_string().contains("1213"), "{error}");
    assert_eq!(pending(&store).await.unwrap().records, []);
    site.remove().await;
}

async fn a_node_that_is_cut_off_is_unavailable_until_it_is_back(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    let [first, _, last] = cluster.stores(stack).await;
    send(&last, "chat", "1").await.unwrap();
    cluster.isolate(2).await;
    let outcomes = [
        send(&last, "chat", "never").await.map(drop),
        pending(&last).await.map(drop),
        last.claim(Direction::Outbound, claim()).await.map(drop),
    ];
    retried(|| send(&first, "chat", "2")).await;
    cluster.reunite(2).await;
    for outcome in outcomes {
        assert_fails!(outcome, Unavailable, "cut off from its cluster");
    }
    assert_eq!(drain(&last).await, ["1", "2"]);
    site.remove().await;
}

async fn an_unsafe_setting_is_refused_by_name(stack: Stack) {
    let (cluster, site) = Cluster::new().await;
    cluster.stores(stack).await;
    // Only a new connection gets a new global setting.
    let store = || stack.pool(&cluster.nodes[1], 1, Options::new()).store();
    let problems = store().check().await.unwrap().problems;
    assert_eq!(problems.len(), 2, "{problems:?}");
    for (problem, name) in problems.iter().zip(["`wsrep_sync_wait", "`wsrep_retry_autocommit"]) {
        assert!(
            problem.severity == Severity::Warning && problem.description.contains(name),
            "{problem:?}"
        );
    }
    let send_within = async || {
        let pool = stack.pool(&cluster.nodes[1], 1, Options::new());
        let mut transaction = pool.begin(None).await;
        let outcome = send(&transaction.within(), "chat", "1").await;
        transaction.rollback().await.unwrap();
        outcome
    };
    assert_fails!(send_within().await, SchemaMismatch, "`wsrep_sync_wait");
    assert_fails!(send_within().await, SchemaMismatch, "`wsrep_retry_autocommit");
    cluster.on_each(FOR_APPS_TRANSACTIONS).await;
    assert_eq!(store().check().await.unwrap().problems, []);
    assert!(send_within().await.unwrap().is_new());

    for (name, set, unset) in [
        ("`wsrep_on", "wsrep_on = OFF", "wsrep_on = ON"),
        ("`wsrep_OSU_method", "wsrep_OSU_method = RSU", "wsrep_OSU_method = TOI"),
        (
            "`pc.ignore_sb`",
            "wsrep_provider_options = 'pc.ignore_sb = yes'",
            "wsrep_provider_options = 'pc.ignore_sb = false'",
        ),
        (
            "`pc.ignore_quorum`",
            "wsrep_provider_options = 'pc.ignore_quorum = true'",
            "wsrep_provider_options = 'pc.ignore_quorum = false'",
        ),
    ] {
        cluster.on(1, &format!("SET GLOBAL {set}")).await;
        let outcomes = [
            store().check().await.and_then(|report| report.into_result()).map(drop),
            store().migrate().await.map(drop),
            send(&store(), "chat", "1").await.map(drop),
        ];
        cluster.on(1, &format!("SET GLOBAL {unset}")).await;
        for outcome in outcomes {
            assert_fails!(outcome, SchemaMismatch, name);
        }
    }

    site.execute("ALTER TABLE storewright_workers DROP PRIMARY KEY, ADD UNIQUE (id)").await;
    assert_fails!(
        store().check().await.unwrap().into_result(),
        SchemaMismatch,
        "has no primary key"
    );
    site.remove().await;
}
