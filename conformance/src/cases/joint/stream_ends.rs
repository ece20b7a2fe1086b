//! How a stream tells that an attempt or a turn is over.

use storewright::sessions::*;

use super::Cx;
use super::streamer::{Streamer, told};
use crate::cases::common::prelude::*;

pub(super) async fn each_new_lease_starts_over_whatever_it_spent(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?.another(&cx.unique_name(), 9, cx.short()).await?;
    s.say(&["vanished"]).await?;
    cx.pass().await;
    s = s.claim().await?;
    s.say(&["failed"]).await?;
    s.fail().await?;
    s = s.claim().await?;
    s.say(&["released"]).await?;
    // This spends no attempt, so only its lease tells the next one from it.
    s.runtime.settle_one(Settlement::release(s.lease.clone(), Duration::ZERO)).await?;
    s = s.claim().await?;
    s.say(&["released"]).await?;
    s.runtime.renew_one(&s.lease, Duration::from_hours(200)).await?;
    s.say(&["renewed"]).await?;
    s.commit().await?;
    equal(
        "a reset stands between any two leases, and nowhere else",
        s.story().await?,
        "Start vanished Reset failed Reset released Reset released renewed Done",
    )
}

pub(super) async fn a_reset_is_told_once_and_before_the_retry_begins(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a"]).await?;
    s.fail().await?;
    equal("a reader is told while the item waits", s.story().await?, "Start a Reset")?;
    s.claim().await?.fail().await?;
    s = s.claim().await?;
    equal("attempts that stream nothing add none", s.story().await?, "Start a Reset")?;
    s.say(&["b"]).await?;
    equal("nor does the one that streams", s.story().await?, "Start a Reset b")
}

pub(super) async fn a_silent_retry_that_commits_withdraws_the_first_answer(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["wrong"]).await?;
    s.fail().await?;
    s.claim().await?.commit().await?;
    equal("the end does not vouch for it", s.story().await?, "Start wrong Reset Done")
}

pub(super) async fn a_turn_ends_as_its_item_does(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    let mut seen = StreamOffset::START;
    let mut check = async |claim: &str, s: &Streamer, expected: &str| {
        let page = s.page(Some(seen), 9).await?;
        seen = page.end();
        equal(claim, told(&page.events), expected)
    };
    s.say(&["a"]).await?;
    check("a turn in progress has no end", &s, "Start a").await?;
    s.commit().await?;
    check("a commit ends it", &s, "Done").await?;
    s = s.next_turn().await?;
    s.say(&["b"]).await?;
    s.runtime.complete(&s.lease).await?;
    check("so does a plain completion", &s, "Start b Done").await?;
    s = s.next_turn().await?;
    s.say(&["c"]).await?;
    s.runtime.settle_one(Settlement::give_up(s.lease.clone(), "no use")).await?;
    check("and giving up", &s, "Start c Dead").await?;
    s.runtime.requeue_item(Direction::Inbound, &s.lease.owner, s.lease.item).await?;
    s = s.claim().await?;
    s.say(&["d"]).await?;
    s.cancel().await?;
    check("a requeued item starts anew, and a cancellation ends it", &s, "Start d Cancelled")
        .await?;
    s = s.another(&cx.unique_name(), 1, Duration::from_hours(1)).await?;
    s.say(&["e"]).await?;
    s.fail().await?;
    check("a last attempt that fails ends it", &s, "Start e Dead").await?;
    s = s.next_turn().await?;
    s.say(&["f"]).await?;
    s.commit().await?;
    let purge = Purge::new(&s.lease.owner, Timestamp::MAX);
    s.runtime.purge_items(Direction::Inbound, QueuePurge::Finished, purge).await?;
    let rest = s.rest(seen).await?;
    like!("one whose item is purged still ends", rest, rest if ["Start f Unknown", "Start f Done"].contains(&&**rest))
}

pub(super) async fn a_turn_ends_when_its_last_worker_vanishes(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?.another(&cx.unique_name(), 1, cx.short()).await?;
    s.say(&["a"]).await?;
    cx.pass().await;
    equal("a worker that is only late may still commit", s.story().await?, "Start a")?;
    let request = ClaimRequest::new(s.lease.queue.clone(), id("another"));
    let claims = s.runtime.claim(Direction::Inbound, request).await?;
    exactly_one("the next claim makes the item dead", claims.dead)?;
    equal("which ends its turn", s.on(&*cx.handle(1).await?)?.story().await?, "Start a Dead")
}

pub(super) async fn a_turn_ends_before_the_next_starts(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    for text in ["a", "b"] {
        s.say(&[text]).await?;
        s.commit().await?;
        s = s.next_turn().await?;
    }
    s.commit().await?;
    let events = s.events().await?;
    equal("though nobody read in between", told(&events), "Start a Done Start b Done")?;
    let items = Vec::from_iter(events.iter().map(|event| event.item));
    like!("each end names its own item", items, it if it[0] == it[2] && it[3] == it[5] && it[2] != it[3])
}

/// A turn for each round of a race, each in a conversation of its own, that has streamed `a`.
async fn one_for_each_round(cx: &Cx) -> Outcome<Vec<Streamer>> {
    let (owner, mut all) = (cx.owner().await?, Vec::new());
    for _ in 0..ROUNDS {
        let mut s = Streamer::of(cx, &owner).await?;
        s.say(&["a"]).await?;
        all.push(s);
    }
    Ok(all)
}

pub(super) async fn racing_readers_see_one_end_and_then_the_history(cx: &Cx) -> Outcome {
    let all = one_for_each_round(cx).await?;
    cx.race(ROUNDS, async |stores, round, racer| {
        let s = all[round].on(stores)?;
        if racer == round % RACERS {
            s.commit().await?;
        }
        for _ in 0..5 {
            let story = s.story().await?;
            if story != "Start a" {
                equal("only the end is added", story, "Start a Done")?;
                let Lease { owner, conversation, .. } = &s.lease;
                let history =
                    s.runtime.recent_messages(owner, conversation, Window::default()).await?;
                return equal("by then the turn's message is there", history.messages.len(), 1);
            }
        }
        Ok(())
    })
    .await?;
    for s in all {
        equal("there is one end", s.story().await?, "Start a Done")?;
    }
    Ok(())
}

pub(super) async fn no_part_follows_the_end_of_a_cancelled_turn(cx: &Cx) -> Outcome {
    let all = one_for_each_round(cx).await?;
    let race = cx.race(ROUNDS, async |stores, round, racer| {
        let (mut s, mut stored) = (all[round].on(stores)?, 0);
        match (racer + round) % RACERS {
            0 => {
                while stored < 4 && unless_lost(s.say(&["b"]).await)?.is_some() {
                    stored += 1;
                }
            }
            1 => drop((s.cancel().await?, s.story().await?)),
            _ => drop((s.story().await?, s.story().await?)),
        }
        Ok(stored)
    });
    for (s, stored) in all.iter().zip(race.await?) {
        let expected = format!("Start a {}Cancelled", "b ".repeat(stored.iter().sum()));
        equal("every part that was taken comes before the end", s.story().await?, expected)?;
    }
    Ok(())
}
