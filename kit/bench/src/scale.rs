//! What size does to a call.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use storewright::prelude::*;
use storewright::sql::Options;
use storewright_seaorm::SeaOrmStore;

use crate::load::{self, EVENTS};
use crate::report::{Report, median, paired};
use crate::server::{Scratch, sea_orm};

pub const SAMPLES: usize = 300;
const SIZES: [(&str, usize); 2] = [("small_", 1_000), ("large_", 1_000_000)];
const BACKLOG: usize = 100_000;

/// A store whose tables have this prefix, so that several sizes can be sampled in turn.
pub async fn store(scratch: &Scratch, prefix: &str) -> Result<SeaOrmStore> {
    let store =
        SeaOrmStore::with_options(sea_orm(&scratch.url).await?, Options::new().prefix(prefix))?;
    store.migrate().await?;
    Ok(store)
}

pub async fn reads(scratch: &Scratch, report: &mut Report) -> Result<()> {
    scratch.reset().await?;
    let (owner, conversation) = (load::owner()?, ConversationId::new("0")?);
    let (mut stores, mut middles) = (Vec::new(), Vec::new());
    for (prefix, rows) in SIZES {
        let store = store(scratch, prefix).await?;
        let events = load::enqueue(&store, 0..rows, |event| event / 10);
        tokio::try_join!(events, append(&store, &owner, &conversation, rows))?;
        middles.push(middle(&store, &owner, &conversation, rows).await?);
        stores.push(store);
    }
    let blocked = store(scratch, "blocked_").await?;
    load::enqueue(&blocked, 0..BACKLOG, |_| BACKLOG).await?;
    blocked.claim(Direction::Inbound, request()?.lease(Duration::from_secs(3_600))).await?;
    load::enqueue(&blocked, BACKLOG..BACKLOG + 1_000, |event| event / 10).await?;
    scratch.settle().await?;

    let mut times = [const { Vec::new() }; 7];
    for _ in 0..SAMPLES {
        for (size, (store, middle)) in stores.iter().zip(&middles).enumerate() {
            times[size].push(claim(store).await?);
            let window = store.recent_messages(&owner, &conversation, Window::default());
            times[2 + size].push(timed(window).await?.1);
            let page = store.messages(&owner, &conversation, Order::OldestFirst, middle.clone());
            times[4 + size].push(timed(page).await?.1);
        }
        times[6].push(claim(&blocked).await?);
    }
    let [claims, large_claims, windows, large_windows, pages, large_pages, behind] =
        times.map(median);
    report.at_most("time of a claim, 1M rows / 1k", large_claims / claims, 1.5);
    report.at_most("time of a claim, behind 100k waiting / 1k rows", behind / claims, 1.5);
    report.at_most("time of a history window, 1M rows / 1k", large_windows / windows, 1.5);
    report.at_most("time of a deep page, 1M rows / 1k", large_pages / pages, 1.5);
    Ok(())
}

/// Plans are made on empty, analysed tables, and autovacuum is kept from mending them.
pub async fn growth(scratch: &Scratch, rounds: usize, report: &mut Report) -> Result<()> {
    const ROWS: usize = 200_000;
    scratch.reset().await?;
    let grown = store(scratch, "storewright_").await?;
    for table in ["storewright_inbound", "storewright_inbound_lanes"] {
        scratch
            .client
            .batch_execute(&format!("ALTER TABLE {table} SET (autovacuum_enabled = false)"))
            .await?;
    }
    scratch.settle().await?;
    let warm = async |worker: usize| {
        for event in (0..20).map(|step| worker * 20 + step) {
            load::enqueue(&grown, event..event + 1, |_| worker).await?;
            for claim in
                grown.claim(Direction::Inbound, request()?.limit(Limit::new(32)?)).await?.claimed
            {
                grown.complete(&claim.lease).await?;
            }
        }
        anyhow::Ok(())
    };
    try_join_all((0..8).map(warm)).await?;
    storewright::worker::Worker::inbound(grown.clone(), load::queue()?, |_| async {
        Ok(Turn::new())
    })
    .drain()
    .await?;
    load::enqueue(&grown, 1_000..ROWS, load::spread).await?;
    load::drain(grown.clone(), 32, ROWS - 1_000).await?;

    let (mut rates, mut next) = ([Vec::new(), Vec::new()], ROWS);
    for round in 0..rounds * 2 {
        // Old, fresh, fresh, old, and so on, since every drain leaves dead rows for the next.
        let fresh = round.div_ceil(2) % 2 == 1;
        let store = if fresh { store(scratch, "storewright_").await? } else { grown.clone() };
        load::enqueue(&store, next..next + EVENTS, load::spread).await?;
        rates[usize::from(fresh)].push(load::drain(store, 32, EVENTS).await?);
        next += EVENTS;
    }
    report.at_least(
        "throughput after growing to 200k rows / on fresh connections",
        paired(&rates[0], &rates[1]),
        0.7,
    );
    Ok(())
}

fn request() -> Result<ClaimRequest> {
    Ok(ClaimRequest::new(load::queue()?, "bench".parse()?))
}

pub async fn claim(store: &SeaOrmStore) -> Result<f64> {
    let (claims, time) = timed(store.claim(Direction::Inbound, request()?)).await?;
    ensure!(claims.claimed.len() == 1, "a claim found nothing");
    store.complete(&claims.claimed[0].lease).await?;
    Ok(time)
}

async fn timed<T>(call: impl Future<Output = storewright::Result<T>>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((call.await?, start.elapsed().as_secs_f64()))
}

async fn append(
    store: &SeaOrmStore,
    owner: &Owner,
    conversation: &ConversationId,
    rows: usize,
) -> Result<()> {
    for start in (0..rows).step_by(1_000) {
        let message = |at: usize| {
            Ok(NewMessage::new(at.to_string().parse()?, Role::User, Json::new(load::payload(at))?))
        };
        let messages = (start..start + 1_000).map(message).collect::<Result<Vec<_>>>()?;
        store.append_messages(owner, conversation, Batch::new(messages)?).await?;
    }
    Ok(())
}

/// The page halfway through a conversation.
async fn middle(
    store: &SeaOrmStore,
    owner: &Owner,
    conversation: &ConversationId,
    rows: usize,
) -> Result<PageRequest> {
    let mut request = PageRequest::first(Limit::new(500)?);
    for _ in 0..rows / 1_000 {
        request.after = Some(
            store.messages(owner, conversation, Order::OldestFirst, request.clone()).await?.cursor,
        );
    }
    request.limit = Limit::default();
    Ok(request)
}
