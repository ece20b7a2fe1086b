//! A batch or a sweep takes a few statements, however many records and owners it covers.

use std::time::Duration;

use storewright::operations::*;
use storewright::prelude::*;
use storewright::sessions::*;
use storewright::{ManualClock, Result};
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use crate::features::planted::id;
use crate::site::on_servers;

on_servers!([sqlite postgres mysql mariadb]
    a_batch_takes_a_few_statements
    an_idle_claim_of_tasks_reads_none_that_are_finished_or_still_wait
    cleaning_up_passes_over_live_sessions_in_batches
);

/// Ten times the default limit.
const RECORDS: usize = 512;
const HOUR: Duration = Duration::from_hours(1);

async fn open(server: Server) -> (Watched, SeaOrmStore, ManualClock, Timestamp) {
    let (watched, now) = (Watched::new(server).await, "2026-12-01T12:00:00Z".parse().unwrap());
    let clock = ManualClock::new(now);
    let store = watched.store(clock.clone()).await;
    (watched, store, clock, now)
}

fn owner(number: usize) -> Owner {
    Owner::user(number.to_string()).unwrap()
}

fn one() -> Json {
    Json::new(1).unwrap()
}

fn tasks_request() -> TaskRequest {
    TaskRequest::new(id("it"), id("worker")).limit(Limit::MAX)
}

fn span(number: usize, now: Timestamp) -> Span {
    Span::new(id(&format!("{number:032x}")), id(&"b".repeat(16)), id("it"), now, one())
}

/// Gives each of many owners one record of each kind.
async fn fill(store: &SeaOrmStore, now: Timestamp) -> Result<()> {
    for owner in (1..=RECORDS).map(owner) {
        let schedule =
            NewSchedule::new(id("it"), Timing::once(now + HOUR), id("it"), id("it"), one());
        store.put_schedule(&owner, schedule, None).await?.into_result()?;
        let approval =
            NewApproval::new(id("it"), id("asks"), one()).resume_on(ResumeOn::Queue(id("it")));
        store.request_approval(&owner, approval.deadline(now + HOUR)).await?;
        store.submit_task(&owner, NewTask::new(id("it"), id("it"), one())).await?;
        store
            .append_crumbs(
                &owner,
                &id("run"),
                CrumbBatch::new([NewCrumb::new(1, id("it"), one())])?,
            )
            .await?;
        let call = ToolCall::new(id("over"), id("run"), id("it"), id("it"), one().digest());
        store.save_tool_step(&owner, &call, one()).await?;
        store.record_spans(&owner, span(1, now).into()).await?;
    }
    Ok(())
}

async fn a_batch_takes_a_few_statements(server: Server) {
    let (watched, store, clock, now) = open(server).await;
    fill(&store, now).await.unwrap();
    clock.advance(HOUR * 2);
    let mut costly = Vec::new();
    macro_rules! check {
        ($($call:expr, $expected:expr;)*) => {$(
            let (count, statements, _) = watched.cost(async { Ok($call) }).await;
            assert_eq!(count as usize, $expected, "{}", stringify!($call));
            if statements > RECORDS / 5 {
                costly.push(format!("{statements} statements for {}", stringify!($call)));
            }
        )*};
    }
    let all = Purge::new(Scope::All, Timestamp::MAX).limit(Limit::MAX);
    let spans = Batch::new((2..2 + RECORDS).map(|number| span(number, now))).unwrap();
    check! {
        store.fire_due(&Scope::All, Limit::MAX).await?, RECORDS;
        store.expire_approvals(&Scope::All, Limit::MAX).await?, RECORDS;
        store.claim_tasks(tasks_request()).await?.claimed.iter().map(|_| 1_u64).sum::<u64>(), RECORDS;
    }
    let request = ClaimRequest::new(id("it"), id("worker")).limit(Limit::MAX);
    for _ in 0..2 {
        let claims = store.claim(Direction::Inbound, request.clone()).await.unwrap().claimed;
        store
            .settle(
                Batch::new(claims.into_iter().map(|it| Settlement::complete(it.lease))).unwrap(),
            )
            .await
            .unwrap();
    }
    check! {
        store.purge_items(Direction::Inbound, QueuePurge::Finished, all.clone()).await?, 1_000;
        store.purge_crumbs(all.clone()).await?, RECORDS;
        store.purge_tool_steps(all.clone()).await?, RECORDS;
        store.purge_traces(all.clone()).await?, RECORDS;
        store.record_spans(&owner(1), spans.clone()).await?, RECORDS;
    }
    watched.scratch.remove().await;
    assert!(costly.is_empty(), "{costly:#?}");
}

async fn an_idle_claim_of_tasks_reads_none_that_are_finished_or_still_wait(server: Server) {
    let (watched, store, _, now) = open(server).await;
    for number in 0..2_000_usize {
        let task =
            NewTask::new(id("it"), id(&number.to_string()), one()).priority((number % 20) as u8);
        store.submit_task(&owner(1), task.start_at(now + HOUR)).await.unwrap();
    }
    watched.scratch.execute("UPDATE storewright_tasks SET state = 'cancelled', available_at = NULL WHERE priority < 10").await;
    watched.analyze("tasks").await;
    // PostgreSQL's first look passes over the old versions of those rows.
    store.claim_tasks(tasks_request()).await.unwrap();
    let (claims, statements, rows) = watched.cost(store.claim_tasks(tasks_request())).await;
    assert!(
        claims.claimed.is_empty() && statements <= 4 && rows <= 120,
        "{statements} statements, {rows} rows"
    );

    // A row that is no task takes no place in a claim.
    if server != Server::Postgres {
        let bad = "UPDATE storewright_tasks SET id = 'x', available_at = 0, priority = 99 WHERE `key` = '10'";
        watched.scratch.execute(bad).await;
    }
    let sound =
        store.submit_task(&owner(2), NewTask::new(id("it"), id("sound"), one())).await.unwrap();
    let claims = store.claim_tasks(tasks_request().limit(Limit::ONE)).await.unwrap();
    assert_eq!(claims.claimed[0].task.id, sound.get().id);
    watched.scratch.remove().await;
}

async fn cleaning_up_passes_over_live_sessions_in_batches(server: Server) {
    let (watched, store, clock, _) = open(server).await;
    for number in 0..=RECORDS {
        store.create_session(&owner(number), NewSession::new(id("it"))).await.unwrap();
        if number < RECORDS {
            store
                .enqueue_inbound(&owner(number), NewItem::new(id("it"), id("it"), id("it"), one()))
                .await
                .unwrap();
        }
        clock.advance(HOUR);
    }
    let cleanup = Cleanup::new(Scope::All, HOUR / 2).unwrap().limit(Limit::ONE);
    let (deleted, statements, _) = watched.cost(store.clean_up_sessions(cleanup.clone())).await;
    assert!(deleted == 1 && statements <= RECORDS / 5, "{deleted} in {statements} statements");

    // With nothing to delete it never asks to write, so it does not wait for a writer either.
    let writer = sea_orm::TransactionTrait::begin(&watched.scratch.db).await.unwrap();
    sea_orm::ConnectionTrait::execute_unprepared(
        &writer,
        "UPDATE storewright_sessions SET agent = 'locked'",
    )
    .await
    .unwrap();
    assert_eq!(store.clean_up_sessions(cleanup).await.unwrap(), 0);
    writer.rollback().await.unwrap();
    watched.scratch.remove().await;
}
