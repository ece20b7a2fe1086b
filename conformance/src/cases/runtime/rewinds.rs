//! A turn that goes back to an earlier message.

use super::conversation::spoken;
use super::*;

/// Checks history in both orders, over several pages, and as a window.
async fn history_is(s: &Scene<'_>, claim: &str, expected: &[Message]) -> Outcome {
    equal(
        claim,
        walk(2, async |page| s.messages(Order::OldestFirst, page).await).await?,
        expected,
    )?;
    let mut back = walk(2, async |page| s.messages(Order::NewestFirst, page).await).await?;
    back.reverse();
    equal(claim, back, expected)?;
    equal(claim, s.window(Window::default()).await?.messages, expected)
}

pub(super) async fn a_turn_replaces_a_message_and_all_after_it(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c", "d", "e"]).await?;
    let turn = Turn::new().append(s.message("x"))?.rewind(&old[2].id)?.append(s.message("y"))?;
    let new = s.commit_rewind(turn).await?;
    equal("the turn appends all its messages", keys(&new), ["x", "y"])?;
    let now = [&old[..2], &new].concat();
    history_is(&s.on_handle(1).await?, "they follow what came before that message", &now).await?;
    let later = s.say(&["z"]).await?;
    history_is(&s, "a later append goes on from them", &[now, later].concat()).await
}

pub(super) async fn the_first_message_can_be_replaced(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c"]).await?;
    let new = s.rewind(&old[0], &["x", "y"]).await?;
    history_is(&s, "nothing of the old conversation is left", &new).await?;
    let again = s.rewind(&new[0], &["z"]).await?;
    history_is(&s, "the new first message can be replaced too", &again).await
}

pub(super) async fn a_rewind_needs_no_new_message(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c"]).await?;
    s.rewind(&old[1], &[]).await?;
    history_is(&s, "it only takes messages back", &old[..1]).await?;
    let later = s.say(&["x"]).await?;
    history_is(&s, "a later append follows what is left", &[&old[..1], &later].concat()).await?;
    s.rewind(&old[0], &[]).await?;
    history_is(&s, "it can take back every message", &[]).await
}

pub(super) async fn each_rewind_starts_from_the_last_ones_history(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let mut now = s.say(&["a", "b", "c", "d"]).await?;
    for (round, at) in [3, 4, 3, 1, 2].into_iter().enumerate() {
        let new = s.rewind(&now[at], &[&format!("x{round}"), &format!("y{round}")]).await?;
        now = [&now[..at], &new].concat();
        history_is(&s, "no message of an earlier path comes back", &now).await?;
    }
    Ok(())
}

pub(super) async fn the_keys_of_rewound_messages_can_be_used_again(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c"]).await?;
    let mut edited = s.message("b");
    edited.content = json("other words");
    let new = s.commit_rewind(Turn::new().rewind(&old[1].id)?.append(edited)?).await?;
    equal("the key has the new words", &new[0].content, &json("other words"))?;
    let later = s.say(&["c"]).await?;
    let repeat = s.append([s.message("a")]).await?;
    equal("a message that stays keeps its key", repeat, [Written::Existing(old[0].clone())])?;
    history_is(&s, "each is in history once", &[&old[..1], &new, &later].concat()).await
}

pub(super) async fn a_rewind_keeps_exactly_the_tool_calls_before_it(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let all = ["u0", "a0", "u1", "s1", "c1", "t1", "a1", "u2", "c2", "t2"];
    for (at, new) in [
        (9, &["t3", "a3"][..]),
        (8, &["a3"]),
        (7, &["u3", "c3", "t3", "a3"]),
        (2, &["u3", "a3"]),
        (6, &["a3"]),
        (5, &["t3", "a3"]),
        (4, &["c3", "t3", "a3"]),
        (3, &["a3"]),
    ] {
        let s = s.sibling().await?;
        let old = s.converse(&all).await?;
        let start = Turn::new().rewind(&old[at].id)?;
        let turn = new.iter().try_fold(start, |turn, key| turn.append(spoken(key)))?;
        let new = s.commit_rewind(turn).await?;
        let claim = format!("all before `{}` stays, and nothing after it", all[at]);
        history_is(&s, &claim, &[&old[..at], &new].concat()).await?;
    }
    Ok(())
}

pub(super) async fn a_window_can_end_before_a_message(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let all = s.say(&["a", "b", "c", "d", "e", "f"]).await?;
    for (at, most, from) in [(5, 50, 0), (4, 2, 2), (1, 1, 0), (0, 50, 0)] {
        let window = s.window(Window::newest(limit(most)).before(&all[at].id)).await?;
        equal("it has the newest of the messages before", &window.messages[..], &all[from..at])?;
        equal("it says whether it leaves older ones out", window.leaves_out, from > 0)?;
    }
    let seen = s.window(Window::default().before(&all[3].id)).await?.messages;
    history_is(&s, "reading it changes nothing", &all).await?;
    let new = s.rewind(&all[3], &["x"]).await?;
    history_is(&s, "it is what the rewind then leaves", &[seen, new].concat()).await
}

pub(super) async fn a_message_that_is_not_in_history_refuses_the_turn(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["trimmed", "a", "b", "c", "rewound"]).await?;
    s.rewind(&old[3], &["x"]).await?;
    s.trim(3).await?;
    let (now, kept) = (s.history().await?, old[1].id.as_str());
    let mut missing = vec![old[0].id.clone(), old[4].id.clone(), MessageId::generate()];
    missing.extend([format!("{kept} "), format!("0{kept}"), kept.to_uppercase()].map(id));
    missing.extend(["%", "-1", "' OR '1' = '1"].map(id));
    for other in [s.sibling().await?, s.neighbour_in(Part::History).await?] {
        missing.extend(other.say(&["a", "b", "c", "d", "e", "f"]).await?.pop().map(|it| it.id));
    }
    // A table that numbers each conversation's rows can give one of these ids to a message that stays.
    missing.retain(|id| now.iter().all(|message| message.id != *id));
    let lease = s.fresh_lease().await?;
    for message in &missing {
        let read = s.window(Window::default().before(message)).await;
        like!("no window ends before it", read, Err(Error::NotFound(_)))?;
        let turn = s.turn("late")?.rewind(message)?;
        let refused = s.store.commit_turn(&lease, turn).await;
        like!(&format!("a rewind to `{message}` is refused"), refused, Err(Error::NotFound(_)))?;
    }
    history_is(&s, "a refused turn changes no message", &now).await?;
    equal(
        "it sends nothing",
        s.in_direction(Direction::Outbound).items(ItemState::Pending).await?,
        [],
    )?;
    s.commit(&lease, Turn::new()).await.map(drop)
}

pub(super) async fn a_rewind_reaches_no_other_conversation(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b"]).await?;
    let mut others = Vec::new();
    for other in s.lookalikes().await? {
        others.push((other.say(&["a", "b", "c"]).await?, other));
    }
    s.rewind(&old[1], &["x"]).await?;
    for (theirs, other) in &others {
        equal("another conversation keeps its messages", &other.history().await?, theirs)?;
        let repeat = other.append([other.message("b")]).await?;
        equal("and their keys", repeat, [Written::Existing(theirs[1].clone())])?;
    }
    Ok(())
}

pub(super) async fn a_turn_that_is_refused_rewinds_nothing(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c"]).await?;
    let turn = s.replacing(&old[1], &["x"])?;
    s.refused_in_every_way(&turn, async |claim| history_is(&s, claim, &old).await).await?;
    let mut clash = s.message("a");
    clash.content = json("other words");
    let refused = s.store.commit_turn(&s.fresh_lease().await?, turn.append(clash)?).await;
    like!("the key of a message that stays is still taken", refused, Err(Error::Conflict(_)))?;
    history_is(&s, "that conflict undoes the rewind too", &old).await
}

pub(super) async fn committing_again_rewinds_no_further(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b"]).await?;
    let (lease, turn) = (s.fresh_lease().await?, s.replacing(&old[1], &["x"])?);
    s.commit(&lease, turn.clone()).await?;
    s.say(&["later"]).await?;
    let again = s.store.commit_turn(&lease, turn).await?;
    equal("the repeat is known", again, TurnOutcome::AlreadyCommitted)?;
    equal("it changes nothing", keys(&s.history().await?), ["a", "x", "later"])
}

pub(super) async fn a_dropped_commit_rewinds_with_its_messages_or_not_at_all(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    at_each_poll(async |polls| {
        let s = s.sibling().await?.numbered(polls);
        let old = s.say(&["a", "b", "c"]).await?;
        let (lease, turn) = (s.fresh_lease().await?, s.replacing(&old[1], &["x"])?);
        let answer = drop_after(polls, s.store.commit_turn(&lease, turn.clone())).await;
        // Half a turn would leave no message to rewind to.
        s.store.commit_turn(&lease, turn).await?;
        equal("the rewind happens once", keys(&s.history().await?), ["a", "x"])?;
        Ok(answer.transpose()?.is_some())
    })
    .await
}

pub(super) async fn racing_rewinds_leave_one_turns_messages(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let (rivals, mut targets) = (s.rival_leases(ROUNDS / 2).await?, Vec::new());
    for (s, _) in &rivals {
        targets.push(s.say(&["a", "b", "c"]).await?.remove(1));
    }
    let words = |racer: usize| [format!("x{racer}"), format!("y{racer}")];
    let race = s.race(rivals.len(), async |racing, round, racer| {
        let [x, y] = words(racer);
        let turn = s.replacing(&targets[round], &[&x, &y])?;
        let commit = racing.store.commit_turn(&rivals[round].1[racer], turn).await;
        like!(
            "a rewind is written, or finds its message gone",
            commit,
            Ok(_) | Err(Error::NotFound(_))
        )?;
        Ok(commit.is_ok().then(|| vec!["a".to_owned(), x, y]))
    });
    for (written, (s, _)) in race.await?.iter().zip(&rivals) {
        let history = s.history().await?;
        let is_whole = written.iter().flatten().any(|expected| *expected == keys(&history));
        ensure(
            "history is that of a turn which committed",
            is_whole,
            &format!("one of {written:?}"),
            &history,
        )?;
    }
    Ok(())
}

pub(super) async fn a_follower_gets_the_messages_after_a_rewind(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    let old = s.say(&["a", "b", "c", "d"]).await?;
    let cursor = s.messages(Order::OldestFirst, first(9)).await?.cursor;
    let new = s.rewind(&old[1], &["x", "y"]).await?;
    let page = s.messages(Order::OldestFirst, after(&cursor, 9)).await?;
    equal("a reader who had passed the old messages misses no new one", page.records, new)
}

pub(super) async fn a_trim_or_an_erasure_brings_no_rewound_message_back(cx: &Cx) -> Outcome {
    let s = Scene::rewinding(cx).await?;
    for way in [2, 0, 1] {
        let s = s.sibling().await?;
        let old = s.say(&["a", "b", "c", "d"]).await?;
        let new = s.rewind(&old[2], &["x", "y"]).await?;
        equal("a trim counts only history", s.trim(3).await?, 1)?;
        let newer = s.rewind(&new[1], &["z"]).await?;
        history_is(&s, "a rewind follows a trim", &[&old[1..2], &new[..1], &newer].concat())
            .await?;
        match s.erasures().get(way) {
            Some(erasure) => s.store.erase(erasure).await?,
            None => equal("a clear counts only history", s.trim(0).await?, 3)?,
        }
        history_is(&s, "nothing is left", &[]).await?;
    }
    Ok(())
}
