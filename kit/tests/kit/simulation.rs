//! The test kit, used as an app would use it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use storewright::Result;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::testing::{Simulation, crash_at_each_step};
use storewright::worker::{Failure, Job, Worker};

const HOUR: Duration = Duration::from_hours(1);

async fn lead(job: Job<MemoryStore>) -> Result<Turn, Failure> {
    match job.kind() {
        EventKind::Joined(joined) => job.turn().reply("sms", &joined.outcomes).build(),
        _ => {
            let words: Vec<String> = job.payload().decode()?;
            job.turn().fan_out_with("research", "search", words, |it| Ok(it.deadline(HOUR))).build()
        }
    }
}

async fn search(job: Job<MemoryStore>) -> Result<Turn, Failure> {
    match job.payload().decode::<String>()?.as_str() {
        "slow" => Err(Failure::postpone(HOUR * 2)),
        "flaky" if job.item().attempts < 3 => Err(Failure::retry("try again")),
        "broken" => Err(Failure::give_up("no such page")),
        word => job.turn().result(job.run_step("search", async |_| Ok(word.len())).await?).build(),
    }
}

async fn research(mut test: Simulation, words: &[&str]) -> Result<Vec<Vec<ChildOutcome>>> {
    test.add_worker(|store| Ok(Worker::inbound(store, "chat".parse()?, lead)));
    test.add_worker(|store| Ok(Worker::inbound(store, "search".parse()?, search)));
    let (owner, start) = (Owner::user("1")?, test.now());
    test.store().enqueue_event(&owner, "chat", "c", "d1", words).await?;
    test.run_for(HOUR * 3).await?;
    assert_eq!(test.now(), storewright::time_after(start, HOUR * 3));
    test.sent(&owner, "sms").await
}

#[tokio::test]
async fn the_clock_jumps_to_each_retry_and_deadline() -> Result<()> {
    let replies = research(Simulation::new(), &["flaky", "slow", "broken"]).await?;
    let expected = [
        ChildOutcome::Done(Json::new(5)?),
        ChildOutcome::TimedOut,
        ChildOutcome::Dead("no such page".into()),
    ];
    assert_eq!(replies, [expected]);
    Ok(())
}

#[tokio::test]
async fn every_crash_is_tried_and_none_doubles_a_reply() -> Result<()> {
    let places = crash_at_each_step(async |test| {
        assert_eq!(research(test, &["one"]).await?, [[ChildOutcome::Done(Json::new(3)?)]]);
        Ok(())
    });
    let stored = "before a result was stored";
    let steps =
        ["before step `search`", "before saving step `search`", "after saving step `search`"];
    assert_eq!(places.await?, [&[stored], &steps[..], &[stored, stored]].concat());
    Ok(())
}

#[tokio::test]
async fn a_crash_shows_an_effect_that_is_outside_any_step() -> Result<()> {
    let mut charges = Vec::new();
    let test = async |mut test: Simulation| {
        let count = Arc::new(AtomicUsize::new(0));
        let counted = count.clone();
        test.add_worker(move |store| {
            let counted = counted.clone();
            Ok(Worker::inbound(store, "chat".parse()?, move |_| {
                counted.fetch_add(1, SeqCst);
                async { Ok(Turn::new()) }
            }))
        });
        test.store().enqueue_event(&Owner::user("1")?, "chat", "c", "d1", "pay").await?;
        test.run().await?;
        charges.push(count.load(SeqCst));
        Ok(())
    };
    crash_at_each_step(test).await?;
    assert_eq!(charges, [2, 1]);
    Ok(())
}
