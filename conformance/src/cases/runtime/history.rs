use storewright::time_after;

use super::*;

pub(super) async fn window(s: &Scene<'_>, window: Window) -> Outcome<Vec<String>> {
    let recent = s.store.recent_messages(&s.owner, &s.conversation, window).await?;
    Ok(keys(&recent.messages).into_iter().map(str::to_owned).collect())
}

pub(super) async fn a_repeat_returns_the_first_message(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stored = s.say(&["a", "b"]).await?;
    cx.pass().await;
    let mut repeat = s.message("a");
    repeat.content = json("another");
    let answer = s.on_handle(1).await?.append([repeat]).await?;
    equal("a repeat gets the first message", answer, [Written::Existing(stored[0].clone())])?;
    equal("it changes and moves nothing", s.history().await?, stored)?;
    s.sibling().await?.say(&["a"]).await.map(drop)
}

pub(super) async fn a_batch_may_repeat_stored_keys_and_its_own(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let old = exactly_one("one answer", s.say(&["old"]).await?)?;
    let mut repeat = s.message("z");
    repeat.content = json("another");
    let answers = s.append([s.message("z"), s.message("old"), repeat, s.message("a")]).await?;
    use Written::{Existing, New};
    like!(
        "each message is answered in its place",
        answers.as_slice(),
        [New(z), Existing(o), Existing(again), New(_)] if *o == old && again == z && z.content == json("z")
    )?;
    equal("each key is stored once", keys(&s.history().await?), ["old", "z", "a"])
}

pub(super) async fn equal_content_under_another_key_is_another_message(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let twins = ["a", "b"].map(|key| NewMessage::new(id(key), s.message(key).role, json("yes")));
    s.append(twins).await?;
    let history = s.history().await?;
    equal("both are stored", keys(&history), ["a", "b"])?;
    distinct("each has its own id", history.iter().map(|message| &message.id))
}

pub(super) async fn a_removed_messages_key_can_be_used_again(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.say(&["a", "b"]).await?;
    s.trim(1).await?;
    s.say(&["a"]).await?;
    equal("it goes to the end", keys(&s.history().await?), ["b", "a"])?;
    s.store.clear_messages(&s.owner, &s.conversation).await?;
    s.say(&["b"]).await.map(drop)
}

pub(super) async fn one_of_racing_appends_is_new(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let siblings = s.siblings(ROUNDS / 2).await?;
    // Even rounds race for a conversation's first message.
    let race = s.race(ROUNDS, async |s, round, racer| {
        let mut message = s.message(&format!("k{round}"));
        message.content = json(format!("racer {racer}"));
        Ok(s.store.append_message(&s.owner, &siblings[round / 2].conversation, message).await?)
    });
    for (rounds, s) in race.await?.chunks(2).zip(&siblings) {
        let winners = [one_wrote(&rounds[0])?.clone(), one_wrote(&rounds[1])?.clone()];
        equal("only the winners are stored", s.history().await?, winners)?;
    }
    Ok(())
}

pub(super) async fn fifty_messages_in_one_instant_keep_their_order(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut expected = shuffled_keys(50, cx.rng());
    for (number, batch) in expected[..20].chunks(1).chain(expected[20..].chunks(15)).enumerate() {
        s.on_handle(number % 2).await?.say(batch).await?;
    }
    for order in [Order::OldestFirst, Order::NewestFirst] {
        let walked = walk(7, async |page| s.messages(order, page).await).await?;
        equal("messages return in append order, either way", keys(&walked), &expected[..])?;
        expected.reverse();
    }
    Ok(())
}

pub(super) async fn the_order_holds_when_the_clock_steps_back(cx: &Cx) -> Outcome {
    let (clock, start) = (cx.require_clock()?, cx.now());
    let s = Scene::new(cx).await?;
    let at = |seconds| time_after(start, Duration::from_secs(seconds));
    for (key, seconds) in [("a", 20), ("b", 0), ("c", 10), ("d", 30)] {
        clock.set(at(seconds));
        s.say(&[key]).await?;
    }
    let history = s.history().await?;
    equal("the order is that of the appends", keys(&history), ["a", "b", "c", "d"])?;
    let times: Vec<_> = history.iter().map(|message| message.created_at).collect();
    equal("no message is dated before the one ahead", times, [20, 20, 20, 30].map(at))?;
    equal("a window agrees", window(&s, Window::newest(limit(3))).await?, ["b", "c", "d"])
}

pub(super) async fn a_follower_misses_nothing_after_a_trim(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.say(&["a", "b", "c"]).await?;
    let mut cursor = s.messages(Order::OldestFirst, first(10)).await?.cursor;
    for (keep, key) in [(1, "after a trim"), (0, "after a clear")] {
        s.trim(keep).await?;
        s.say(&[key]).await?;
        let page = s.messages(Order::OldestFirst, after(&cursor, 10)).await?;
        equal("the follower gets the next message", keys(&page.records), [key])?;
        cursor = page.cursor;
    }
    Ok(())
}

pub(super) async fn a_follower_misses_nothing_after_a_clear_and_a_step_back(cx: &Cx) -> Outcome {
    let (clock, start) = (cx.require_clock()?, cx.now());
    let s = Scene::new(cx).await?;
    clock.advance(LONG);
    s.say(&["old"]).await?;
    let cursor = s.messages(Order::OldestFirst, first(10)).await?.cursor;
    s.trim(0).await?;
    clock.set(start);
    s.say(&["new"]).await?;
    let page = s.messages(Order::OldestFirst, after(&cursor, 10)).await?;
    equal("the follower gets the next message", keys(&page.records), ["new"])
}

pub(super) async fn racing_batches_stay_contiguous_and_a_follower_misses_none(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let start = s.messages(Order::OldestFirst, first(1)).await?.cursor;
    let follower = tokio::sync::Mutex::new((start, Vec::new()));
    let follow = async |s: &Scene<'_>| -> Outcome {
        let (cursor, seen) = &mut *follower.lock().await;
        let page = s.messages(Order::OldestFirst, after(cursor, 1_000)).await?;
        seen.extend(page.records);
        *cursor = page.cursor;
        Ok(())
    };
    let race = s.race(ROUNDS, async |s, round, racer| {
        if racer == 0 {
            for _ in 0..4 {
                follow(&s).await?;
            }
            return Ok(Vec::new());
        }
        let batch = s.say(&["a", "b", "c"].map(|key| format!("{round}-{racer}-{key}"))).await?;
        // A writer reads while the others are still writing, which is when a gap would show.
        follow(&s).await.map(|()| batch)
    });
    let batches = race.await?.into_iter().flatten().filter(|batch| !batch.is_empty());
    let history = s.history().await?;
    equal("every message is stored", history.len(), ROUNDS * (RACERS - 1) * 3)?;
    for batch in batches {
        let whole = history.chunks(3).any(|stored| stored == batch);
        ensure(
            "a batch stays together",
            whole,
            &format!("{:?} in a row", keys(&batch)),
            &keys(&history),
        )?;
    }
    follow(&s).await?;
    equal("the follower saw each once, in order", keys(&follower.lock().await.1), keys(&history))
}
