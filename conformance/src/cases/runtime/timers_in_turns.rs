//! Timers and items for later, as parts of a turn.

use super::*;

pub(super) async fn a_turn_changes_its_timers_in_order(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let lease = s.lease("k").await?;
    s.set_timer(NewTimer::new(id("fired"), long_ago(), json("fired"))).await?;
    s.fire().await?;
    s.set_timer(s.timer("old", "old")).await?;
    let turn = Turn::new()
        .cancel_timer(id("fired"))?
        .cancel_timer(id("old"))?
        .set_timer(s.timer("dropped", "dropped"))?
        .cancel_timer(id("dropped"))?
        .cancel_timer(id("twice"))?
        .set_timer(s.timer("twice", "first"))?
        .set_timer(s.timer("twice", "second"))?
        .send_later(s.item("out"), cx.short())?
        .hand_off_later(s.numbered(1).item("in"), cx.short())?;
    let later = s.commit(&lease, turn.clone()).await?.later;
    let outbound = s.in_direction(Direction::Outbound);
    let scheduled = [
        outbound.items(ItemState::Scheduled).await?,
        s.numbered(1).items(ItemState::Scheduled).await?,
    ];
    let expected = Vec::from_iter(ids(&scheduled.concat()).into_iter().map(Written::New));
    equal("two items are scheduled", expected.len(), 2)?;
    equal("the turn answers for each in order", later, expected)?;
    equal("the last change to a name stands", s.events().await?, [json("second")])?;
    equal("the outbound item comes at its time", outbound.events().await?, [json("out")])?;
    equal("and so does the inbound one", s.numbered(1).events().await?, [json("in")])?;

    s.store.commit_turn(&lease, turn).await?;
    equal("committing again sets nothing", s.events().await?, [])?;

    s.set_timer(NewTimer::new(id("tick"), long_ago(), json("tick"))).await?;
    s.fire().await?;
    let tick = s.claim_next().await?.lease;
    s.commit(&tick, Turn::new().set_timer(s.timer("tick", "tock"))?).await?;
    equal("a timer's own turn sets it again", s.events().await?, [json("tock")])?;
    equal("and is done, not cancelled", s.get(tick.item).await?.state, ItemState::Done)
}

pub(super) async fn a_refused_turn_changes_no_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let (lease, outbound) = (s.lease("k").await?, s.in_direction(Direction::Outbound));
    s.set_timer(s.timer("kept", "kept")).await?;
    outbound.complete(&outbound.lease("taken").await?).await?;
    let turn = Turn::new().cancel_timer(id("kept"))?.set_timer(s.timer("new", "new"))?;
    let turn = turn.hand_off_later(s.item("later"), cx.short())?;

    let mut other = s.item("taken");
    other.payload = json("another payload");
    let conflict = s.store.commit_turn(&lease, turn.clone().send_later(other, cx.short())?).await;
    like!(
        "an item for later that differs from its key's is a conflict",
        conflict,
        Err(Error::Conflict(_))
    )?;
    s.complete(&lease).await?;
    let lost = s.store.commit_turn(&lease, turn).await;
    like!("an ended lease commits nothing", lost, Err(Error::LeaseLost))?;
    equal("the timers are as they were", s.events().await?, [json("kept")])
}

pub(super) async fn a_waiting_message_ends_a_turns_idle_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let turn = Turn::new().set_timer(s.timer("idle", "idle").unless_message())?;
    let lease = s.lease("first").await?;
    s.set_timer(s.timer("idle", "replaced")).await?;
    s.enqueue("waiting").await?;
    s.commit(&lease, turn.clone()).await?;
    equal("a message that waits has come first", s.events().await?, [json("waiting")])?;

    let lease = s.lease("second").await?;
    let absorbed = s.get(s.enqueue("absorbed").await?).await?;
    s.set_timer(NewTimer::new(id("event"), long_ago(), json("event"))).await?;
    s.fire().await?;
    s.commit(&lease, turn.absorb(&absorbed)?).await?;
    equal(
        "neither an absorbed message nor an event has",
        s.events().await?,
        [json("event"), json("idle")],
    )
}

pub(super) async fn a_message_that_races_a_turn_ends_its_idle_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let (own, lease) = &leased[round];
        let idle = NewTimer::new(id("idle"), LONG, json("idle")).unless_message();
        match (racer + round) % RACERS {
            0 => _ = s.commit(lease, Turn::new().set_timer(idle)?).await?,
            1 => _ = s.offer([own.item(&format!("message {round}"))]).await?,
            _ => {}
        }
        Ok(())
    });
    race.await?;
    for (own, _) in &leased {
        equal("whichever came first, the timer has ended", own.timers().await?, [])?;
    }
    Ok(())
}
