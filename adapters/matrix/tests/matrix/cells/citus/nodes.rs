//! Cells are on worker nodes, and one node's trouble is not another's.

use std::time::{Duration, Instant};

use storewright::prelude::*;
use storewright::sql::operator::FindingKind;
use storewright::sql::{Options, SqlStore};
use storewright::worker::{Job, Worker};
use storewright_matrix::{Scratch, Server};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::cluster::{Outage, move_away, node_of, reconnect};
use crate::app::{Stack, assert_fails, assert_waiting, item, message, on_stacks, queue, retried};
use crate::cells::{OWNERS, schema, sorted, spread, take, users};

on_stacks!(
    citus_cells: a_store_on_the_coordinator_spreads_over_the_nodes,
    a_killed_node_delays_only_its_owners,
    a_frozen_node_delays_only_its_owners,
    a_move_waits_for_a_write_under_the_cells_lease
);

async fn a_store_on_the_coordinator_spreads_over_the_nodes(stack: Stack) {
    // As `public` is, this schema is not distributed.
    let scratch = Scratch::on(Server::Postgres, Server::Citus.url()).await;
    let open =
        |cells| stack.connect(&scratch.url, Options::new().schema(&scratch.name).cells(cells));
    let (one, three) = (open(1).await.unwrap(), open(3).await.unwrap());
    one.migrate().await.unwrap();
    for owner in users() {
        one.enqueue_inbound(&owner, item("chat", "first")).await.unwrap();
    }
    let mut leases = take(&one, 5).await;

    three.reshard().await.unwrap();
    let mut nodes = Vec::new();
    for cell in 0..3 {
        nodes.push(node_of(&scratch, &schema(&scratch, cell)).await);
    }
    assert!(nodes.iter().any(|node| *node != nodes[0]), "every cell is on {:?}", nodes[0]);
    leases.extend(take(&three, OWNERS).await);
    for lease in &leases {
        three.complete(lease).await.unwrap();
    }
    assert_eq!(sorted(leases.into_iter().map(|it| it.owner)), sorted(users()));
    drop((one, three));
    scratch.remove().await;
}

async fn a_killed_node_delays_only_its_owners(stack: Stack) {
    a_node_delays_only_its_owners(stack, Outage::Killed).await;
}

async fn a_frozen_node_delays_only_its_owners(stack: Stack) {
    a_node_delays_only_its_owners(stack, Outage::Frozen).await;
}

async fn a_node_delays_only_its_owners(stack: Stack, outage: Outage) {
    // A call that a frozen node has caught keeps its connection.
    let mut app = stack.app(if outage == Outage::Frozen { 10 } else { 4 }).await;
    let cells = spread(&app).await;
    let doomed = node_of(&app.scratch, &schema(&app.scratch, 1)).await;
    let (mut stranded, mut others) = (Vec::new(), Vec::new());
    for (cell, owners) in cells.into_iter().enumerate() {
        let is_doomed = node_of(&app.scratch, &schema(&app.scratch, cell)).await == doomed;
        if is_doomed { &mut stranded } else { &mut others }.extend(owners);
    }
    assert!(!others.is_empty(), "every cell is on one node");
    let store = match outage {
        // This worker's process has never seen the node up.
        Outage::Killed => {
            stack.pool(&app.scratch.url, 4, app.scratch.options(Options::new())).store()
        }
        // The coordinator keeps a connection to the node for each of this one's sessions.
        Outage::Frozen => {
            let reads = (0..10).map(|_| app.store.operator()).map(async |it| it.status().await);
            futures_util::future::try_join_all(reads).await.unwrap();
            app.store.clone()
        }
    };
    let down = doomed.take_down(&app.scratch, outage).await;

    let (log, mut seen) = mpsc::unbounded_channel();
    let worker = Worker::inbound(store, queue(), move |job: Job<SqlStore<'static>>| {
        std::future::ready(log.send(job.owner().clone()).map(|()| Turn::new()).map_err(Into::into))
    });
    let (handle, run) = (worker.handle(), tokio::spawn(worker.run()));
    let mut expect = async |what: &str, owners: &[Owner]| {
        let (mut served, start) = (Vec::new(), Instant::now());
        for _ in owners {
            served.extend(timeout(Duration::from_mins(1), seen.recv()).await.unwrap());
        }
        assert_eq!(sorted(served), sorted(owners.to_vec()));
        println!("{what} were served after {:.0?}", start.elapsed());
    };
    expect("the other node's owners", &others).await;

    let refused = app.store.enqueue_inbound(&stranded[0], item("chat", "second")).await;
    assert!(assert_fails!(refused, Unavailable, "").is_retryable());
    for owner in &others {
        app.store.enqueue_inbound(owner, item("chat", "second")).await.unwrap();
    }
    expect("their next events", &others).await;
    let problems = app.store.operator().status().await.unwrap().problems;
    assert!(problems.iter().any(|it| it.kind == FindingKind::CellDown), "{problems:?}");

    drop(down);
    reconnect(&mut app.scratch).await;
    expect("its own owners", &stranded).await;
    retried(|| app.store.enqueue_inbound(&stranded[0], item("chat", "second"))).await;
    expect("their next events", &stranded[..1]).await;
    handle.shutdown();
    run.await.unwrap().unwrap();
    app.remove().await;
}

/// The write only locks a row of the lease's cell, and a move would leave that lock behind.
async fn a_move_waits_for_a_write_under_the_cells_lease(stack: Stack) {
    let app = stack.app(4).await;
    let [own, others, _] = spread(&app).await;
    for lease in take(&app.store, OWNERS).await {
        app.store.complete(&lease).await.unwrap();
    }
    app.store.enqueue_inbound(&own[0], item("chat", "second")).await.unwrap();
    let app = std::sync::Arc::new(app);
    let (shared, other) = (app.clone(), others[0].clone());
    let worker = Worker::inbound(app.store.clone(), queue(), move |job: Job<SqlStore<'static>>| {
        let (app, other) = (shared.clone(), other.clone());
        async move {
            let mut transaction = app.pool.begin(None).await;
            transaction.within().append_message(&other, job.conversation(), message("it")).await?;
            let mover = app.clone();
            let moving = tokio::spawn(async move {
                move_away(&mover.scratch, &schema(&mover.scratch, 0), "block_writes").await;
            });
            let waiting = "SELECT pid FROM pg_stat_activity \
                 WHERE wait_event = 'advisory' AND starts_with(query, 'SELECT citus_schema_move')";
            while app.scratch.column::<i32>(waiting).await.is_empty() {
                assert_waiting(&moving).await;
            }
            transaction.commit().await.unwrap();
            moving.await?;
            Ok(Turn::new())
        }
    });
    assert_eq!(worker.drain().await.unwrap().completed, 1);
    app.scratch.remove().await;
}
