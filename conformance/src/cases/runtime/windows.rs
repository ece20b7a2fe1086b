//! Where a window or a trim may cut a conversation.

use storewright::ByteSize;

use super::history::window;
use super::*;

/// Appends a message for each letter: `u` is a user's, `a` the assistant's, `t` a tool's, and `r` a
/// user's that holds a tool's result, as some providers have it. The first of them is the assistant's
/// call. Returns their keys.
async fn transcript(s: &Scene<'_>, letters: &str) -> Outcome<Vec<String>> {
    let limits = s.limits(Part::History);
    if ![Role::User, Role::Assistant, Role::Tool].iter().all(|role| limits.holds_role(role)) {
        return Err(Stop::Inapplicable("it needs tool messages, which the history cannot hold"));
    }
    if letters.contains('r') && limits.text_only {
        return Err(Stop::Inapplicable(
            "it needs structured content, which the history cannot hold",
        ));
    }
    let message = |(number, letter): (usize, char)| {
        let key = format!("{letter}{number}");
        let (role, content) = match letter {
            'u' => (Role::User, json(&*key)),
            't' => (Role::Tool, json(&*key)),
            'r' => (Role::User, json(serde_json::json!([{"type": "tool_result", "content": key}]))),
            _ => (Role::Assistant, json(&*key)),
        };
        NewMessage::new(id(key), role, content)
    };
    let messages = Vec::from_iter(letters.chars().enumerate().map(message));
    let keys = messages.iter().map(|message| message.key.to_string()).collect();
    s.append(messages).await?;
    Ok(keys)
}

/// For each transcript and limit, checks where the window opens and whether it is over its budget.
async fn windows(cx: &Cx, claim: &str, table: &[(&str, usize, usize, bool)]) -> Outcome {
    let s = Scene::new(cx).await?;
    for &(letters, most, from, is_over) in table {
        let s = s.sibling().await?;
        let all = transcript(&s, letters).await?;
        let recent =
            s.store.recent_messages(&s.owner, &s.conversation, Window::newest(limit(most))).await?;
        equal(claim, keys(&recent.messages), &all[from..])?;
        equal("it says whether it is over its budget", recent.is_over_budget, is_over)?;
    }
    Ok(())
}

/// For each transcript and number to keep, checks how many a trim removes.
async fn trims(cx: &Cx, claim: &str, table: &[(&str, u32, usize)]) -> Outcome {
    let s = Scene::new(cx).await?;
    for &(letters, keep, removed) in table {
        let s = s.sibling().await?;
        let all = transcript(&s, letters).await?;
        let counted = s.trim(keep).await?;
        equal(claim, keys(&s.history().await?), &all[removed..])?;
        equal("a trim counts what it removes", counted, removed as u64)?;
    }
    Ok(())
}

pub(super) async fn a_window_is_the_newest_messages_oldest_first(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    equal(
        "an empty conversation has an empty window",
        window(&s, Window::default()).await?.len(),
        0,
    )?;
    let all = ["d", "b", "a", "c"];
    s.say(&all).await?;
    for (most, from) in [(1, 3), (3, 1), (4, 0), (1_000, 0)] {
        equal(
            "the window holds the newest",
            window(&s, Window::newest(limit(most))).await?,
            &all[from..],
        )?;
    }
    Ok(())
}

pub(super) async fn a_window_stops_at_its_byte_budget(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut messages = ["a", "large é", "c"].map(|key| s.message(key));
    if !s.limits(Part::History).no_metadata {
        messages[1].metadata = Some(json("counts too"));
    }
    let [small, large, newest] = messages.each_ref().map(ByteSize::byte_size);
    s.append(messages).await?;
    for (bytes, expected) in [
        (newest + large - 1, &["c"][..]),
        (newest + large, &["large é", "c"]),
        (newest + large + small, &["a", "large é", "c"]),
    ] {
        let fitted = window(&s, Window::default().max_bytes(bytes)).await?;
        equal("it stops before the message that would pass the budget", fitted, expected)?;
    }
    let tight = Window::default().max_bytes(newest - 1);
    let recent = s.store.recent_messages(&s.owner, &s.conversation, tight).await?;
    let found = (keys(&recent.messages), recent.is_over_budget);
    equal(
        "the newest message is there even if it does not fit, and it says so",
        found,
        (vec!["c"], true),
    )
}

pub(super) async fn a_cut_window_opens_on_a_users_message(cx: &Cx) -> Outcome {
    let table = [
        ("uattaua", 4, 5, false),
        ("uattaua", 6, 5, false),
        ("uaaaua", 4, 4, false),
        ("aua", 3, 0, false),
    ];
    windows(cx, "a window holds whole exchanges", &table).await
}

pub(super) async fn a_window_has_the_exchange_in_progress(cx: &Cx) -> Outcome {
    let table = [("uauattt", 3, 2, true), ("uat", 1, 0, true), ("uauat", 3, 2, false)];
    windows(cx, "the exchange in progress is whole, whatever the limit", &table).await
}

pub(super) async fn a_window_never_parts_a_result_from_its_call(cx: &Cx) -> Outcome {
    let table = [("uauta", 3, 0, true), ("uautaua", 5, 5, false), ("atatta", 3, 5, false)];
    windows(cx, "no result comes without its call", &table).await
}

pub(super) async fn a_result_in_a_users_message_opens_no_window(cx: &Cx) -> Outcome {
    windows(
        cx,
        "no result comes without its call",
        &[("uara", 2, 0, true), ("uaraua", 4, 4, false)],
    )
    .await
}

pub(super) async fn a_trim_keeps_the_newest_and_counts_the_rest(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let sibling = s.sibling().await?;
    equal("an empty conversation has nothing to trim", s.trim(0).await?, 0)?;
    let all = ["e", "d", "a", "c", "b"];
    s.say(&all).await?;
    let others = sibling.say(&all).await?;
    for (keep, removed, from) in [(u32::MAX, 0, 0), (5, 0, 0), (3, 2, 2), (3, 0, 2), (0, 3, 5)] {
        equal("a trim counts what it removes", s.trim(keep).await?, removed)?;
        equal("it keeps the newest", keys(&s.history().await?), &all[from..])?;
    }
    equal("another conversation is untouched", sibling.history().await?, others)
}

pub(super) async fn a_trim_keeps_more_rather_than_cut_an_exchange(cx: &Cx) -> Outcome {
    let table = [
        ("uauattt", 3, 2),
        ("uauaaa", 2, 2),
        ("uauauta", 3, 2),
        ("uattaua", 2, 5),
        ("atatt", 1, 2),
    ];
    trims(cx, "what is kept opens on a user's message, and has the call of each result", &table)
        .await
}
