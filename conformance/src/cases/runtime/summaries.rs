//! A summary that stands in for the start of history.

use storewright::ByteSize;

use super::exact_values::{floats, structures, texts, with_nul};
use super::*;

const SIX: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// A conversation of [`SIX`] messages, whose first four have the summary "abcd".
async fn summarized(s: &Scene<'_>) -> Outcome<Vec<Message>> {
    let all = s.say(&SIX).await?;
    s.summarize(2, "abcd").await.map(|()| all)
}

async fn rewinding(cx: &Cx) -> Outcome<Scene<'_>> {
    Scene::with(cx, Extension::Summaries).await?;
    Scene::rewinding(cx).await
}

pub(super) async fn a_window_is_the_summary_and_what_follows(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    s.reads("an empty conversation has no summary", None, &[]).await?;
    let all = s.say(&SIX).await?;
    s.reads("none is made unless a turn asks", None, &SIX).await?;
    s.take_turn(s.summarizing(2, "abcd").await?.append(s.message("g"))?).await?;
    let other = s.on_handle(1).await?;
    other.reads("the window starts after the summary", Some("abcd"), &["e", "f", "g"]).await?;
    let stored = s.store.history_summary(&s.owner, &s.conversation).await?;
    let end = stored.and_then(|summary| summary.through).map(|end| end.message().clone());
    equal("the summary names its last message", end, Some(all[3].id.clone()))?;

    equal("no message is deleted", s.history().await?.get(..6), Some(&all[..]))?;
    let plain = s.store.recent_messages(&s.owner, &s.conversation, Window::default()).await?;
    equal("a plain window takes no account of it", plain.messages.len(), 7)
}

pub(super) async fn every_message_is_summarized_left_out_or_in_the_window(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    let (mut all, mut covered) = (Vec::new(), Vec::new());
    for (round, count) in [2, 1, 1, 9, 0, 0, 0, 2].into_iter().enumerate() {
        all.extend(s.say(&Vec::from_iter((0..count).map(|n| format!("{round}.{n}")))).await?);
        let (window, older) =
            (s.window(Window::newest(limit(3))).await?, s.left_out(3, 1_000).await?);
        equal("a window says whether it leaves any out", window.leaves_out, older.is_some())?;
        let between = older.map(|older| older.messages).unwrap_or_default();
        let parts = [&covered[..], &between, &window.messages].concat();
        equal("each message is in exactly one of the three", &parts, &all)?;

        let Some(next) = s.left_out(3, 4).await? else { continue };
        equal("a limit takes the oldest", &next.messages[..], &between[..between.len().min(4)])?;
        equal("with the summary that they follow", &next.summary, &window.summary)?;
        s.take_turn(Turn::new().summarize(&next.through, json(round))?).await?;
        covered.extend(next.messages);
    }
    equal("in the end only the window is not summarized", covered.len(), all.len() - 3)
}

pub(super) async fn a_summary_ends_with_an_exchange(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    let all = ["u0", "c0", "t0", "a0", "u1", "c1", "t1", "a1", "u2", "a2"];
    s.converse(&all).await?;
    for (most, count) in [(1_000, 8), (7, 4), (4, 4), (3, 3), (2, 1)] {
        let older = exactly_one("two exchanges are left out", s.left_out(3, most).await?)?;
        equal("no call is parted from its result", keys(&older.messages), &all[..count])?;
    }
    s.summarize(3, "two exchanges").await?;
    s.reads("the window opens on a user's message", Some("two exchanges"), &all[8..]).await
}

pub(super) async fn a_summary_counts_towards_the_budget(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    let all = summarized(&s).await?;
    let bytes = json("abcd").byte_size() + all[4].byte_size() + all[5].byte_size();
    let one_each = |_: &Message| 1;
    for (query, expected) in [
        (WindowQuery::from(Window::default().max_bytes(bytes)), &["e", "f"][..]),
        (Window::default().max_bytes(bytes - 1).into(), &["f"]),
        (Window::default().costing(3, &one_each), &["e", "f"]),
        (Window::default().costing(2, &one_each), &["f"]),
    ] {
        let window = s.window(query).await?;
        equal("the messages get what the summary leaves", keys(&window.messages), expected)?;
        equal("the rest is left out", window.leaves_out, expected.len() < 2)?;
    }
    Ok(())
}

pub(super) async fn a_summary_only_moves_forward(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    s.say(&SIX).await?;
    let (shorter, same) = (s.summarizing(4, "ab").await?, s.summarizing(3, "again").await?);
    let longer = s.summarizing(1, "abcde").await?;
    s.summarize(3, "abc").await?;
    s.take_turn(same).await?;
    s.take_turn(shorter.append(s.message("g"))?).await?;
    let claim = "a stale summary does nothing, and the rest of its turn is written";
    s.reads(claim, Some("abc"), &["d", "e", "f", "g"]).await?;
    s.take_turn(longer).await?;
    s.reads("one that reaches further replaces it", Some("abcde"), &["f", "g"]).await
}

pub(super) async fn the_furthest_of_racing_summaries_stays(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    let (rivals, mut turns) = (s.rival_leases(ROUNDS / 2).await?, Vec::new());
    for (round, (s, _)) in rivals.iter().enumerate() {
        s.say(&SIX).await?;
        for racer in 0..RACERS {
            let newest = 1 + (round + racer) % RACERS;
            turns.push(s.summarizing(newest, &format!("all but {newest}")).await?);
        }
    }
    s.race(rivals.len(), async |racing, round, racer| {
        racing.commit(&rivals[round].1[racer], turns[round * RACERS + racer].clone()).await
    })
    .await?;
    for (s, _) in &rivals {
        s.reads("no summary replaces one that reaches further", Some("all but 1"), &["f"]).await?;
    }
    Ok(())
}

pub(super) async fn a_turn_that_is_refused_summarizes_nothing(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    summarized(&s).await?;
    let turn = s.summarizing(1, "abcde").await?;
    s.refused_in_every_way(&turn, async |claim| s.reads(claim, Some("abcd"), &SIX[4..]).await).await
}

pub(super) async fn a_summary_is_of_one_conversation(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let s = Scene::with(cx, Extension::Summaries).await?;
    s.say(&SIX).await?;
    let turn = s.summarizing(2, "abcd").await?;
    s.take_turn(turn.clone()).await?;
    s.reads("it has its summary", Some("abcd"), &SIX[4..]).await?;
    let others = s.lookalikes().await?;
    for (number, other) in others.iter().enumerate() {
        other.reads("another conversation has no summary", None, &[]).await?;
        other.say(&["u", "v", "w", "x", "y", "z"]).await?;
        other.take_turn(turn.clone()).await?;
        other.reads("nor can it take this one's", None, &["u", "v", "w", "x", "y", "z"]).await?;
        other.summarize(1, &number.to_string()).await?;
    }
    s.reads("theirs do not replace it", Some("abcd"), &SIX[4..]).await?;
    s.store.erase(&s.erasures()[0]).await?;
    for (number, other) in others.iter().enumerate() {
        other.reads("its erasure spares theirs", Some(&number.to_string()), &["z"]).await?;
    }
    Ok(())
}

pub(super) async fn a_summary_returns_exactly(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    s.say(&["first"]).await?;
    for (number, value) in [texts(), with_nul(), structures(), floats()].concat().iter().enumerate()
    {
        s.say(&[number.to_string()]).await?;
        let older = exactly_one("a message is left out", s.left_out(1, 1).await?)?;
        s.take_turn(Turn::new().summarize(&older.through, value.clone())?).await?;
        equal(
            "any JSON is a summary",
            s.window(Window::default()).await?.summary.as_ref(),
            Some(value),
        )?;
    }
    Ok(())
}

pub(super) async fn a_rewind_behind_a_summary_retires_it(cx: &Cx) -> Outcome {
    let s = rewinding(cx).await?;
    for (at, summary, rest) in [
        (5, Some("abcd"), &["e", "x"][..]),
        (4, Some("abcd"), &["x"]),
        (3, None, &["a", "b", "c", "x"]),
        (1, None, &["a", "x"]),
    ] {
        let s = s.sibling().await?;
        let all = summarized(&s).await?;
        let seen = s.window(Window::default().before(&all[at].id)).await?;
        let claim = "a summary stays only if it covers nothing that is rewound";
        let before = &rest[..rest.len() - 1];
        equal(claim, (seen.summary, keys(&seen.messages)), (summary.map(json), before.to_vec()))?;
        s.rewind(&all[at], &["x"]).await?;
        s.reads(claim, summary, rest).await?;
    }
    Ok(())
}

pub(super) async fn a_summary_of_rewound_messages_does_nothing(cx: &Cx) -> Outcome {
    let s = rewinding(cx).await?;
    let all = s.say(&SIX).await?;
    let late = s.summarizing(2, "abcd").await?;
    let new = s.commit_rewind(late.clone().rewind(&all[3].id)?.append(s.message("x"))?).await?;
    s.reads("a turn's own rewind comes first", None, &["a", "b", "c", "x"]).await?;
    s.take_turn(late).await?;
    s.reads("so does an earlier turn's", None, &["a", "b", "c", "x"]).await?;

    let window = Window::newest(Limit::ONE).before(&new[0].id);
    let older = s.store.left_out_messages(&s.owner, &s.conversation, window, Limit::MAX).await?;
    let through = exactly_one("two messages are left out", older)?.through;
    s.commit_rewind(s.replacing(&new[0], &["y"])?.summarize(&through, json("ab"))?).await?;
    s.reads("a turn can summarize what its rewind keeps", Some("ab"), &["c", "y"]).await
}

pub(super) async fn a_summary_outlasts_a_trim_but_not_a_clear(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    summarized(&s).await?;
    for (keep, rest) in [(5, &SIX[4..]), (3, &SIX[4..]), (2, &SIX[4..]), (1, &SIX[5..])] {
        s.trim(keep).await?;
        s.reads("it stands in for messages that are trimmed", Some("abcd"), rest).await?;
    }
    let stored = s.store.history_summary(&s.owner, &s.conversation).await?;
    like!("it names no message that is gone", stored, Some(it) if it.through.is_none())?;
    s.say(&["g", "h"]).await?;
    let older = exactly_one("two messages are left out", s.left_out(1, 9).await?)?;
    let found = (older.summary, keys(&older.messages));
    equal("the next summary goes on from it", found, (Some(json("abcd")), vec!["f", "g"]))?;
    s.summarize(1, "to g").await?;
    s.reads("and replaces it", Some("to g"), &["h"]).await?;

    s.say(&["i"]).await?;
    let late = s.summarizing(1, "to h").await?;
    s.trim(0).await?;
    s.reads("a clear removes it", None, &[]).await?;
    s.say(&["x", "y"]).await?;
    s.take_turn(late).await?;
    s.reads("a summary of cleared messages does nothing", None, &["x", "y"]).await
}

pub(super) async fn an_erasure_removes_the_summary(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Summaries).await?;
    for way in 0..2 {
        let (whole, trimmed) = (s.sibling().await?, s.sibling().await?);
        summarized(&whole).await?;
        summarized(&trimmed).await?;
        trimmed.trim(1).await?;
        let (lease, late) = (whole.fresh_lease().await?, whole.summarizing(1, "late").await?);
        for s in [&whole, &trimmed] {
            s.store.erase(&s.erasures()[way]).await?;
        }
        like!(
            "a late turn is lost",
            s.store.commit_turn(&lease, late).await,
            Err(Error::LeaseLost)
        )?;
        whole.reads("nothing is left", None, &[]).await?;
        trimmed.reads("nor is a summary whose messages had gone", None, &[]).await?;
    }
    Ok(())
}
