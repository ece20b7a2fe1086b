//! What purges and erasures take of a stream, and what its readers are then told.

use storewright::sessions::*;

use super::Cx;
use super::streamer::{LONG, Streamer};
use crate::cases::common::prelude::*;
use crate::cases::sessions::SessionsAndRuntime;

async fn purge(s: &Streamer, before: Timestamp) -> Result<u64> {
    s.crumbs.purge_crumbs(Purge::new(&s.lease.owner, before)).await
}

pub(super) async fn a_purge_takes_old_turns_and_tells_their_readers(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["old"]).await?;
    let inside = s.end().await?;
    s.commit().await?;
    let between = s.end().await?;
    s = s.next_turn().await?;
    s.say(&["before"]).await?;
    cx.pass().await;
    let cut_off = cx.now();
    cx.pass().await;
    s.say(&["after"]).await?;
    s.commit().await?;
    let (last, kept) = (s.end().await?, "Start before after Done");
    equal("a stream counts as one run", purge(&s, cut_off).await?, 1)?;
    equal("and only once", purge(&s, cut_off).await?, 0)?;
    equal("a turn with a recent event stays whole", s.story().await?, kept)?;
    like!("a reader inside a purged turn is told", s.rest(inside).await, Err(Error::Gone(_)))?;
    equal("one who had all of it goes on", s.rest(between).await?, kept)?;

    equal("a later purge takes the rest", purge(&s, Timestamp::MAX).await?, 1)?;
    like!("then that reader is told too", s.rest(between).await, Err(Error::Gone(_)))?;
    s.next_turn().await?.say(&["new"]).await?;
    equal("one who had everything goes on", s.rest(last).await?, "Start new")
}

pub(super) async fn a_purge_spares_a_turn_in_progress(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a"]).await?;
    let mut beside = s.another(&cx.unique_name(), 9, LONG).await?;
    beside.say(&["b"]).await?;
    beside.commit().await?;
    equal("no purge takes a leased turn", purge(&s, Timestamp::MAX).await?, 0)?;
    s.fail().await?;
    equal("nor one that waits for a retry", purge(&s, Timestamp::MAX).await?, 0)?;
    let events = Vec::from_iter(s.events().await?.into_iter().filter(|it| it.item == s.lease.item));
    equal("a reader gets all of it", super::streamer::told(&events), "Start a Reset")
}

pub(super) async fn a_purge_that_takes_an_unread_end_tells_the_reader(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a"]).await?;
    let waiting = s.end().await?;
    s.commit().await?;
    equal("a turn is purged though nobody read its end", purge(&s, Timestamp::MAX).await?, 1)?;
    like!("the reader does not wait for ever", s.rest(waiting).await, Err(Error::Gone(_)))?;
    equal("nothing is left", s.story().await?, "")
}

pub(super) async fn an_erased_streams_offset_fits_no_later_one(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a"]).await?;
    let seen = s.end().await?;
    let beyond = StreamOffset::new(seen.epoch(), u64::MAX);
    like!("an offset past the end is gone", s.rest(beyond).await, Err(Error::Gone(_)))?;
    s.commit().await?;
    while s.crumbs.erase_crumbs(&s.lease.owner, limit(2)).await? > 0 {}
    like!("so is one of an erased stream", s.rest(seen).await, Err(Error::Gone(_)))?;
    s.next_turn().await?.say(&["b", "c", "d"]).await?;
    like!("also once a new one has grown past it", s.rest(seen).await, Err(Error::Gone(_)))?;
    equal("which a newcomer reads whole", s.rest(None).await?, "Start b c d")
}

/// The stream of `s` is gone, with the place that a reader had `seen`, and its writer adds nothing.
async fn is_removed(s: &Streamer, seen: StreamOffset) -> Outcome {
    like!("its writer is stopped", s.append(1, &["late"]).await, Err(Error::LeaseLost))?;
    like!("its reader is told", s.rest(seen).await, Err(Error::Gone(_)))?;
    equal("nothing is left of it", s.story().await?, "")
}

pub(super) async fn an_erasure_takes_the_stream_and_stops_its_writer(cx: &Cx) -> Outcome {
    let mut erased = Streamer::new(cx).await?;
    let Lease { owner, conversation, .. } = erased.lease.clone();
    let mut kept = Streamer::of(cx, &owner).await?;
    erased.say(&["a", "b", "c"]).await?;
    kept.say(&["kept"]).await?;
    let seen = [erased.end().await?, kept.end().await?];
    let erasure = Erasure::conversation(owner.clone(), conversation).limit(limit(2));
    let mut batches = 0;
    while erased.runtime.erase_batch(&erasure).await? > 0 {
        batches += 1;
        like!("a writer cannot keep an erasure from its end", batches, ..100)?;
        // As a handler would, it goes on for as long as it is let.
        drop((erased.append(0, &["more", "and", "more"]).await, erased.story().await));
    }
    is_removed(&erased, seen[0]).await?;
    equal("another conversation keeps its own", kept.story().await?, "Start kept")?;
    kept.runtime.erase(&Erasure::owner(owner.clone())).await?;
    is_removed(&kept, seen[1]).await?;
    equal(
        "no reader has written a row back",
        kept.crumbs.erase_crumbs(&owner, Limit::MAX).await?,
        0,
    )
}

pub(super) async fn a_deleted_sessions_stream_goes_with_it(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a"]).await?;
    let (seen, Lease { owner, conversation, .. }) = (s.end().await?, &s.lease);
    cx.handle(0)
        .await?
        .get::<dyn SessionsAndRuntime>()?
        .delete_session(owner, conversation)
        .await?;
    is_removed(&s, seen).await
}
