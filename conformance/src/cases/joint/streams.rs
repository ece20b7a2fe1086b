//! Writing a conversation's stream, and reading it.

use storewright::limits::STREAM_PART_BYTES;
use storewright::sessions::*;
use tokio::time::timeout;

use super::Cx;
use super::streamer::{LONG, Streamer, told};
use crate::cases::common::prelude::*;

pub(super) async fn parts_return_exactly_and_in_order(cx: &Cx) -> Outcome {
    let s = Streamer::new(cx).await?;
    equal("a turn that has not streamed has no events", s.story().await?, "")?;
    s.append(0, &[]).await?;
    equal("an empty batch starts it", s.story().await?, "Start")?;
    let texts = ["Zü", "", " \"a\0\"\r\n", "😀e\u{301}", &"\"".repeat(STREAM_PART_BYTES / 8)];
    let mut parts = Vec::from_iter(texts.map(|text| StreamPart::Text(text.to_owned())));
    let values = [r#"{"b":1.10,"a":123456789012345678901234567890}"#, "null", "\"text\""];
    parts.extend(values.map(|value| StreamPart::Data(id(value))));
    parts.insert(2, StreamPart::Reset);
    for (number, some) in (1..).zip(parts.chunks(3)) {
        s.crumbs.append_stream(&s.lease, StreamBatch::new(number, some.to_vec())?).await?;
    }
    let events = s.on(&*cx.handle(1).await?)?.events().await?;
    let shown = |change| match change {
        StreamChange::Data(value) => format!("data {}", value.as_text()),
        other => format!("{other:?}"),
    };
    equal(
        "another handle reads each part as it was given",
        Vec::from_iter(events.into_iter().skip(1).map(|event| shown(event.change))),
        Vec::from_iter(parts.into_iter().map(|part| shown(part.into()))),
    )
}

pub(super) async fn a_repeat_changes_nothing_and_a_hole_is_refused(cx: &Cx) -> Outcome {
    let s = Streamer::new(cx).await?;
    like!("the first batch is number 0", s.append(1, &["x"]).await, Err(Error::Conflict(_)))?;
    for (number, text) in [(0, "a"), (0, "a"), (1, "b"), (0, "a"), (1, "b")] {
        s.append(number, &[text]).await?;
    }
    like!("none is skipped", s.append(3, &["x"]).await, Err(Error::Conflict(_)))?;
    s.append(2, &["b"]).await?;
    equal("each batch is there once", s.story().await?, "Start a b b")
}

pub(super) async fn racing_repeats_are_stored_once(cx: &Cx) -> Outcome {
    let s = Streamer::new(cx).await?;
    let words = Vec::from_iter((0..ROUNDS).map(|round| round.to_string()));
    cx.race(ROUNDS, async |stores, round, _| {
        Ok(s.on(stores)?.append(round as u64, &[&words[round]]).await?)
    })
    .await?;
    equal("each batch is there once", s.story().await?, format!("Start {}", words.join(" ")))
}

pub(super) async fn turns_that_stream_at_once_each_say_whose_they_are(cx: &Cx) -> Outcome {
    let mut all = vec![Streamer::new(cx).await?];
    for _ in 1..RACERS {
        all.push(all[0].another(&cx.unique_name(), 9, LONG).await?);
    }
    let words = Vec::from_iter((0..ROUNDS).map(|round| round.to_string()));
    cx.race(ROUNDS, async |stores, round, racer| {
        Ok(all[racer].on(stores)?.append(round as u64, &[&words[round], "and"]).await?)
    })
    .await?;
    all[1].commit().await?;
    all[2].fail().await?;
    let events = all[0].events().await?;
    let (start, said) = (events.first().map_or(0, |it| it.offset.sequence()), words.join(" and "));
    let numbers = Vec::from_iter(events.iter().map(|event| event.offset.sequence() - start));
    equal("they share one numbering", numbers, Vec::from_iter(0..events.len() as u64))?;
    for (s, last) in all.iter().zip(["", " Done", " Reset", ""]) {
        let Lease { item, queue, .. } = &s.lease;
        let is_own =
            |it: &&StreamEvent| (it.item, &it.run, &it.queue) == (*item, &(*item).into(), queue);
        let own = Vec::from_iter(events.iter().filter(is_own).cloned());
        equal(
            "each is whole, and untouched by the others",
            told(&own),
            format!("Start {said} and{last}"),
        )?;
    }
    Ok(())
}

pub(super) async fn children_stream_beside_their_parent_and_each_other(cx: &Cx) -> Outcome {
    let mut parent = Streamer::new(cx).await?;
    if !parent.runtime.supports(Extension::Joins).await? {
        return Err(Stop::Inapplicable("the store does not support child work"));
    }
    parent.say(&["asking"]).await?;
    let child = NewChild::new(parent.lease.queue.clone(), json("part"));
    let turn = Turn::new().fan_out(FanOut::new(id("parts"), [child.clone(), child]))?;
    parent.runtime.commit_turn(&parent.lease, turn).await?;
    let (mut first, mut second) = (parent.claim().await?, parent.claim().await?);
    first.say(&["a"]).await?;
    second.say(&["b"]).await?;
    first.say(&["c"]).await?;
    second.runtime.complete(&second.lease).await?;
    let events = parent.events().await?;
    equal("neither resets the other", told(&events), "Start asking Done Start a Start b c Done")?;
    let [p, a, b] = [parent, first, second].map(|s| (s.lease.item, s.lease.is_child));
    let whose = Vec::from_iter(events.iter().map(|event| (event.item, event.is_child)));
    equal("each event says whose it is", whose, [p, p, p, a, a, b, b, a, b])
}

pub(super) async fn a_resumed_turn_streams_under_its_first_run(cx: &Cx) -> Outcome {
    let mut asking = Streamer::new(cx).await?;
    asking.say(&["asking"]).await?;
    let Lease { owner, conversation, item, .. } = asking.lease.clone();
    let request = NewApproval::new(id("k"), conversation, json("may I?"));
    asking
        .runtime
        .commit_turn(&asking.lease, Turn::new().request_approval(request.clone())?)
        .await?;
    let pending = ApprovalQuery::new(ApprovalState::Pending);
    let asked = asking.runtime.approvals(&owner, pending, first(9)).await?.records;
    let asked = exactly_one("one is asked", asked)?.id;
    asking.runtime.decide_approval(&owner, asked, Decision::approve(id("ann"))).await?;
    let mut resumed = asking.claim().await?;
    resumed.say(&["paid"]).await?;
    let events = resumed.events().await?;
    equal("it is a turn of its own", told(&events), "Start asking Done Start paid")?;
    let whose = Vec::from_iter(events[3..].iter().map(|event| (event.item, event.run.clone())));
    equal("of its own item and the same run", whose, vec![(resumed.lease.item, item.into()); 2])
}

pub(super) async fn a_reader_resumes_after_every_event(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["a", "b"]).await?;
    s.fail().await?;
    s = s.claim().await?;
    s.say(&["c"]).await?;
    s.commit().await?;
    s.next_turn().await?.say(&["d", "e"]).await?;
    let (events, reader) = (s.events().await?, s.on(&*cx.handle(1).await?)?);
    equal("the whole stream is there", told(&events), "Start a b Reset c Done Start d e")?;
    for (seen, event) in events.iter().enumerate() {
        let (rest, page) =
            (&events[seen + 1..], reader.page(Some(id(event.offset.to_string())), 3).await?);
        equal("a page starts where it was asked to", page.start, event.offset)?;
        equal(
            "it has the next events, up to its limit",
            &page.events[..],
            &rest[..rest.len().min(3)],
        )?;
        equal("and says whether there are more", page.more, rest.len() > 3)?;
    }
    Ok(())
}

pub(super) async fn a_newcomer_gets_the_turns_in_progress_whole(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    let before_all = s.page(None, 9).await?.end();
    s.say(&["old"]).await?;
    s.commit().await?;
    let between = s.page(None, 9).await?;
    equal("a turn that has ended is left out", told(&between.events), "")?;
    let (mut s, mut beside) = (s.next_turn().await?, s.another(&cx.unique_name(), 9, LONG).await?);
    s.say(&["a"]).await?;
    equal("one in progress is there from its start", s.rest(None).await?, "Start a")?;
    beside.say(&["b"]).await?;
    s.say(&["c"]).await?;
    s.commit().await?;
    let overlapping = "Start a Start b c Done";
    equal("so is one that overlaps it", s.rest(None).await?, overlapping)?;
    equal("a reader who came between turns goes on", s.rest(between.end()).await?, overlapping)?;
    let all = format!("Start old Done {overlapping}");
    equal("so does one who came before the first", s.rest(before_all).await?, all)
}

pub(super) async fn a_follower_hears_of_what_another_handle_does(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    let (reader, Lease { owner, conversation, .. }) =
        (s.on(&*cx.handle(1).await?)?, s.lease.clone());
    let mut follower = reader.crumbs.follow(&owner, &conversation, None).await?;
    let mut hear = async |count| {
        let mut events = Vec::new();
        while events.len() < count
            && let Ok(event) = timeout(Duration::from_secs(10), follower.next()).await
        {
            events.push(event?);
        }
        Result::<_>::Ok(told(&events))
    };
    s.say(&["a"]).await?;
    equal("it hears a turn start", hear(2).await?, "Start a")?;
    s.fail().await?;
    equal("it hears of a failed attempt", hear(1).await?, "Reset")?;
    s = s.claim().await?;
    s.say(&["b"]).await?;
    equal("it hears the retry", hear(1).await?, "b")?;
    s.commit().await?;
    equal("it hears the end", hear(1).await?, "Done")
}

pub(super) async fn a_lease_that_has_ended_adds_nothing(cx: &Cx) -> Outcome {
    let mut overtaken = Streamer::new(cx).await?.another(&cx.unique_name(), 9, cx.short()).await?;
    overtaken.say(&["a"]).await?;
    cx.pass().await;
    equal("a lease that has only run out is not reset", overtaken.story().await?, "Start a")?;
    overtaken.say(&["b"]).await?;
    let mut failed = overtaken.claim().await?;
    let refused = async |claim: &str, stale: &Streamer| {
        for number in 0..3 {
            like!(claim, stale.append(number, &["stale"]).await, Err(Error::LeaseLost))?;
        }
        Outcome::Ok(())
    };
    refused("one that was taken over is refused", &overtaken).await?;
    failed.say(&["c"]).await?;
    refused("also once its successor streams", &overtaken).await?;
    failed.fail().await?;
    refused("so is one that was settled", &failed).await?;
    let committed = failed.claim().await?;
    committed.commit().await?;
    refused("and one that has committed", &committed).await?;
    let cancelled = committed.next_turn().await?;
    cancelled.cancel().await?;
    refused("and one whose item was cancelled", &cancelled).await?;
    equal("none of them has written", cancelled.story().await?, "Start a b Reset c Reset Done")
}

pub(super) async fn a_forged_or_outbound_lease_adds_nothing(cx: &Cx) -> Outcome {
    let s = Streamer::new(cx).await?;
    let sibling = Streamer::of(cx, &s.lease.owner).await?;
    let mut forged = [s.clone(), s.clone(), s.clone()];
    forged[0].lease.token = sibling.lease.token;
    forged[1].lease.conversation = sibling.lease.conversation.clone();
    forged[2].lease.item = sibling.lease.item;
    for forged in forged {
        like!("every field must match", forged.append(0, &["x"]).await, Err(Error::LeaseLost))?;
    }
    let Lease { owner, queue, conversation, .. } = s.lease.clone();
    let reply = NewItem::new(queue.clone(), conversation, id("k"), json("hi"));
    s.runtime.enqueue_outbound(&owner, reply).await?;
    let claims =
        s.runtime.claim(Direction::Outbound, ClaimRequest::new(queue, id("worker"))).await?;
    let mut sender = s.clone();
    sender.lease = exactly_one("the reply is claimed", claims.claimed)?.lease;
    like!("a sender cannot stream", sender.append(0, &["x"]).await, Err(Error::Invalid(_)))?;
    equal("none of them has written", [s.story().await?, sibling.story().await?], ["", ""])
}

pub(super) async fn another_owners_conversation_looks_silent(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["private"]).await?;
    let Lease { owner, conversation, .. } = &s.lease;
    let mut others = vec![Owner::new(owner.kind(), format!("{}0", owner.id()))?];
    if cx.profile.single_owner().is_none() {
        others.extend(strangers(cx, owner).await?);
    }
    for other in others {
        looks_silent(&s, &other, conversation).await?;
        let mut forged = s.clone();
        forged.lease.owner = other;
        like!("the lease is no use to another", forged.say(&["x"]).await, Err(Error::LeaseLost))?;
    }
    equal("the owner's stream is untouched", s.story().await?, "Start private")
}

pub(super) async fn a_conversation_whose_name_overlaps_looks_silent(cx: &Cx) -> Outcome {
    let mut s = Streamer::new(cx).await?;
    s.say(&["private"]).await?;
    let (Lease { owner, item, .. }, name) = (&s.lease, s.lease.conversation.as_str());
    let shorter = name.get(..name.len() - 1).unwrap_or_default().to_owned();
    let names = [format!("{name} "), format!("{name}0"), name.to_uppercase(), shorter, "%".into()];
    for other in names.iter().filter(|other| *other != name && !other.is_empty()) {
        looks_silent(&s, owner, &id(other)).await?;
    }
    for run in [id(name), RunId::from(*item)] {
        equal("no run of the app's has its events", s.crumbs.last_crumb(owner, &run).await?, 0)?;
    }
    Ok(())
}

/// Neither a newcomer nor a reader with an offset of `s` gets anything under these names.
async fn looks_silent(s: &Streamer, owner: &Owner, conversation: &ConversationId) -> Outcome {
    let own = s.events().await?.first().map(|event| event.offset);
    let read = async |after| s.crumbs.read_stream(owner, conversation, after, limit(9)).await;
    for after in [None, Some(StreamOffset::START)] {
        equal("it has no events", read(after).await?.events, [])?;
    }
    like!("the offset of another stream is gone", read(own).await, Err(Error::Gone(_)))?;
    let waiting = s.crumbs.await_stream(owner, conversation, own.unwrap_or(StreamOffset::START));
    let waited = timeout(Duration::from_secs(10), waiting).await;
    like!("also for a reader who waits", waited, Ok(Err(Error::Gone(_))))
}
