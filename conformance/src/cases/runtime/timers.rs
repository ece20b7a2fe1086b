//! Timers, and items that are enqueued for later.

use super::*;

impl Scene<'_> {
    /// A timer that is due after [`Context::pass`], and whose payload is `payload`.
    pub(super) fn timer(&self, name: &str, payload: &str) -> NewTimer {
        NewTimer::new(id(name), self.cx.short(), json(payload))
    }

    pub(super) async fn set_timer(&self, timer: NewTimer) -> Result<PendingTimer> {
        self.store.set_timer(&self.owner, &self.queue, &self.conversation, timer).await
    }

    async fn cancel_timer(&self, name: &str) -> Result<bool> {
        self.store.cancel_timer(&self.owner, &self.queue, &self.conversation, &id(name)).await
    }

    /// The conversation's timers in every queue.
    pub(super) async fn timers(&self) -> Outcome<Vec<PendingTimer>> {
        walk(2, async |page| self.store.timers(&self.owner, &self.conversation, page).await).await
    }

    /// Fires all that is due for this owner.
    pub(super) async fn fire(&self) -> Outcome {
        for _ in 0..100 {
            if self.store.fire_timers(&self.scope(), Limit::MAX).await? == 0 {
                return Ok(());
            }
        }
        Err(failure("firing ends", "a call that returns 0", "100 calls that fired something"))
    }

    /// Lets every short timer fire, and completes all that is then due in the queue. Returns the payload
    /// of each timer or message, in order.
    pub(super) async fn events(&self) -> Outcome<Vec<Json>> {
        self.cx.pass().await;
        self.fire().await?;
        self.work_off().await
    }

    async fn work_off(&self) -> Outcome<Vec<Json>> {
        let mut payloads = Vec::new();
        while let Some(Claim { lease, item, .. }) = self.claim(1, LONG).await?.claimed.pop() {
            payloads.extend(item.timer().map(|timer| timer.payload).or(item.payload));
            self.complete(&lease).await?;
        }
        Ok(payloads)
    }

    async fn later(&self, key: &str, due: Duration) -> Result<Written<ItemId>> {
        self.store.enqueue_later(self.direction, &self.owner, self.item(key), due.into()).await
    }
}

pub(super) async fn a_timer_becomes_one_event_behind_what_is_waiting(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let far = s.set_timer(NewTimer::new(id("far"), LONG, json("far"))).await?;
    s.is_now_plus("a delay counts from the call", far.due, LONG)?;
    let near = s.set_timer(s.timer("near", "payload")).await?;
    let listed = s.on_handle(1).await?.timers().await?;
    equal(
        "every handle lists both",
        sorted(listed.iter().map(|it| &it.name)),
        [&far.name, &near.name],
    )?;
    ensure("a timer is listed as it was set", listed.contains(&far), "the far one", &listed)?;
    equal("a timer is no load on its queue", s.stats().await?, QueueStats::default())?;

    let ahead = s.lease("ahead").await?;
    s.enqueue("waiting").await?;
    cx.pass().await;
    s.fire().await?;
    s.fire().await?;
    s.nothing_due("its event overtakes nothing").await?;
    s.complete(&ahead).await?;
    s.complete(&s.claim_next().await?.lease).await?;
    let Claim { lease, item, .. } = s.claim_next().await?;
    let fired = exactly_one("the event is a timer's", item.timer())?;
    equal(
        "it says what was set",
        (fired.name, fired.due, fired.payload),
        (near.name, near.due, near.payload),
    )?;
    equal(
        "it has the timer's conversation",
        (&item.owner, &item.conversation),
        (&s.owner, &s.conversation),
    )?;
    s.complete(&lease).await?;
    equal("it fires once, and the far one not yet", s.events().await?, [])?;
    equal("only the far one is left", s.timers().await?, [far])
}

pub(super) async fn a_timer_fires_at_its_instant_and_not_before(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    let s = Scene::with(cx, Extension::Timers).await?;
    equal("the store tells the time by its clock", s.store.current_time().await?, cx.now())?;
    s.set_timer(NewTimer::new(id("past"), long_ago(), json("past"))).await?;
    s.set_timer(NewTimer::new(id("never"), Duration::MAX, json("never"))).await?;
    s.fire().await?;
    equal("an instant that has passed is due at once", s.work_off().await?, [json("past")])?;
    let tick = s.limits(Part::Inbound).time_precision;
    for delay in [tick.max(Duration::from_millis(250)), LONG * 24 * 400] {
        s.set_timer(NewTimer::new(id("at"), s.in_a(delay), json("at"))).await?;
        clock.advance(delay - tick);
        s.fire().await?;
        equal("a tick before, nothing fires", s.work_off().await?, [])?;
        clock.advance(tick);
        s.fire().await?;
        equal("at the instant it does", s.work_off().await?, [json("at")])?;
    }
    Ok(())
}

pub(super) async fn timers_fire_oldest_first_within_their_limit_and_scope(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let other = s.neighbour_in(Part::Inbound).await?.numbered(1);
    other.set_timer(NewTimer::new(id("theirs"), long_ago(), json("theirs"))).await?;
    let names = shuffled_keys(12, cx.rng());
    for name in sorted(&names) {
        let age = names.iter().position(|it| it == name).unwrap_or_default() as u64;
        let due = storewright::time_after(long_ago(), Duration::from_secs(1 + age));
        s.set_timer(NewTimer::new(id(name), due, json(name.as_str()))).await?;
    }
    equal("a listing has each timer once", s.timers().await?.len(), 12)?;
    if other.owner == s.owner {
        other.cancel_timer("theirs").await?;
    }
    equal("a call keeps to its limit", s.store.fire_timers(&s.scope(), limit(5)).await?, 5)?;
    let expected = Vec::from_iter(names.iter().map(|name| json(name.as_str())));
    equal("it fires the oldest", &s.work_off().await?[..], &expected[..5])?;
    equal("the rest follow in order", &s.events().await?[..], &expected[5..])?;
    equal(
        "another owner's timer is left",
        other.timers().await?.len(),
        usize::from(other.owner != s.owner),
    )
}

pub(super) async fn racing_calls_fire_each_timer_once(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let name = format!("{round:02}-{racer}");
        s.set_timer(NewTimer::new(id(&name), long_ago(), json(name))).await?;
        Ok(s.store.fire_timers(&s.scope(), limit(3)).await?)
    });
    race.await?;
    let fired = sorted(s.events().await?.iter().map(|it| it.as_text().to_owned()));
    equal("each timer makes an event", fired.len(), ROUNDS * RACERS)?;
    distinct("and no second one", fired)
}

pub(super) async fn a_callers_item_cannot_pose_as_a_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    s.set_timer(NewTimer::new(id("t"), long_ago(), json("t"))).await?;
    s.fire().await?;
    let Claim { lease, item, .. } = s.claim_next().await?;
    like!("the store's event is a timer", item.kind(), EventKind::Timer(_))?;
    s.complete(&lease).await?;
    s.put(Part::Inbound, "copy", &exactly_one("it has a payload", item.payload)?).await?;
    equal("cancelling the timer spares the copy", s.cancel_timer("t").await?, false)?;
    equal(
        "a copy of its payload is a message",
        s.claim_next().await?.item.kind(),
        EventKind::Message,
    )
}

pub(super) async fn an_erasure_takes_timers_and_scheduled_items(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let (sibling, last) = (s.sibling().await?, s.sibling().await?.numbered(1));
    for (s, key) in [(&s, "own"), (&sibling, "sibling"), (&last, "last")] {
        s.set_timer(s.timer("t", key)).await?;
        s.set_timer(NewTimer::new(id("idle"), LONG, json(key)).unless_message()).await?;
        s.in_direction(Direction::Outbound).later(key, LONG).await?;
    }
    let scheduled = s.later("in", cx.short()).await?.into_inner();
    s.store.erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone())).await?;
    equal("the conversation has no timer", s.timers().await?, [])?;
    equal("nor its scheduled item", s.find(scheduled).await?, None)?;
    equal("only another conversation's timer fires", s.events().await?, [json("sibling")])?;

    last.set_timer(last.timer("again", "again")).await?;
    s.store.erase(&Erasure::owner(s.owner.clone())).await?;
    equal("the owner has no timer", last.timers().await?, [])?;
    equal("nothing fires after the erasure", last.events().await?, [])?;
    equal(
        "nothing is scheduled",
        s.in_direction(Direction::Outbound).items(ItemState::Scheduled).await?,
        [],
    )
}

pub(super) async fn a_name_is_one_timer_of_one_conversation_and_queue(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let mut others = vec![s.numbered(1), s.sibling().await?.numbered(2)];
    others.extend(Some(s.as_owner(cx.other_owner().await?)).filter(|it| it.served(Part::Inbound)));
    for other in &others {
        other.set_timer(NewTimer::new(id("name"), LONG, json("theirs"))).await?;
    }
    let mut spared = overlapping("name");
    spared.extend(["Name".to_owned(), "name ".to_owned()]);
    for name in &spared {
        s.set_timer(s.timer(name, "spared")).await?;
    }
    s.set_timer(s.timer("name", "first")).await?;
    s.set_timer(NewTimer::new(id("name"), LONG, json("second"))).await?;
    equal(
        "a timer that was put off does not fire",
        s.events().await?,
        vec![json("spared"); spared.len()],
    )?;
    s.set_timer(s.timer("name", "third")).await?;
    equal("one that was brought forward fires once", s.events().await?, [json("third")])?;

    s.set_timer(s.timer("name", "fourth")).await?;
    equal(
        "a cancellation finds the timer",
        s.on_handle(1).await?.cancel_timer("name").await?,
        true,
    )?;
    equal("a second one finds none", s.cancel_timer("name").await?, false)?;
    equal("a cancelled timer does not fire", s.events().await?, [])?;
    for other in &others {
        equal("the name is another timer elsewhere", other.cancel_timer("name").await?, true)?;
    }
    Ok(())
}

pub(super) async fn a_fired_event_is_cancelled_unless_it_is_held(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let fire = async |names: &[&str]| {
        for name in names {
            s.set_timer(NewTimer::new(id(name), long_ago(), json(*name))).await?;
            s.fire().await?;
        }
        Outcome::Ok(())
    };
    fire(&["head", "kept", "replaced", "tail"]).await?;
    for name in ["head", "tail"] {
        equal("a fired event counts as the timer", s.cancel_timer(name).await?, true)?;
    }
    s.set_timer(s.timer("replaced", "anew")).await?;
    equal("only the others' events come", s.events().await?, [json("kept"), json("anew")])?;

    fire(&["held"]).await?;
    let lease = s.claim_next().await?.lease;
    equal("an event that a worker holds is left", s.cancel_timer("held").await?, false)?;
    s.complete(&lease).await
}

pub(super) async fn racing_calls_leave_one_timer_for_a_name(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        Ok(s.set_timer(NewTimer::new(id(round.to_string()), LONG, json("t"))).await?)
    });
    race.await?;
    equal("each name has one timer", s.timers().await?.len(), ROUNDS)
}

pub(super) async fn only_a_new_message_of_its_own_ends_an_idle_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    s.complete(&s.lease("old").await?).await?;
    s.set_timer(s.timer("idle", "idle").unless_message()).await?;
    s.offer([s.item("old")]).await?;
    s.numbered(1).enqueue("another queue").await?;
    s.in_direction(Direction::Outbound).enqueue("a reply").await?;
    s.sibling().await?.enqueue("another conversation").await?;
    s.later("not yet", LONG).await?;
    s.set_timer(NewTimer::new(id("event"), long_ago(), json("event"))).await?;
    s.store.fire_timers(&s.scope(), Limit::ONE).await?;
    let came = sorted(s.events().await?.iter().map(|it| it.as_text().to_owned()));
    equal("none of those ends it", came, [r#""another conversation""#, r#""event""#, r#""idle""#])?;

    for name in ["one", "two"] {
        s.set_timer(NewTimer::new(id(name), LONG, json(name)).unless_message()).await?;
    }
    s.set_timer(s.timer("soon", "soon").unless_message()).await?;
    let plain = s.set_timer(NewTimer::new(id("plain"), LONG, json("plain"))).await?;
    s.on_handle(1).await?.enqueue("new").await?;
    equal("a new message ends every idle timer, and no other", s.timers().await?, [plain])?;
    equal("there is none left to cancel", s.cancel_timer("one").await?, false)?;
    s.set_timer(s.timer("after", "after").unless_message()).await?;
    equal("only one that is set after it fires", s.events().await?, [json("new"), json("after")])?;

    s.set_timer(NewTimer::new(id("idle"), LONG, json("idle")).unless_message()).await?;
    s.later("scheduled", cx.short()).await?;
    s.events().await?;
    equal("a scheduled message ends it when it comes", s.cancel_timer("idle").await?, false)
}

pub(super) async fn a_purge_neither_ends_nor_revives_an_idle_timer(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Timers).await?;
    let ended = s.sibling().await?;
    s.complete(&s.lease("before").await?).await?;
    s.set_timer(s.timer("idle", "stands").unless_message()).await?;
    ended.set_timer(s.timer("idle", "ended").unless_message()).await?;
    s.complete(&ended.lease("after").await?).await?;
    while s.purge_items(QueuePurge::Finished, s.purge()).await? > 0 {}
    equal("only the timer that met no message fires", s.events().await?, [json("stands")])
}

pub(super) async fn a_scheduled_item_holds_its_key_and_nothing_else(cx: &Cx) -> Outcome {
    for s in Scene::with(cx, Extension::Timers).await?.both() {
        let far = s.later("far", LONG).await?;
        like!("an item with an unused key is new", far, Written::New(_))?;
        let far = far.into_inner();
        equal(
            "a repeat for later gets its id",
            s.later("far", Duration::ZERO).await?,
            Written::Existing(far),
        )?;
        equal(
            "and so does one for now",
            s.offer([s.item("far")]).await?,
            [Written::Existing(far)],
        )?;
        let elsewhere = s.sibling().await?.later("far", LONG).await;
        like!("another conversation's is a conflict", elsewhere, Err(Error::Conflict(_)))?;
        equal("it is listed as scheduled", ids(&s.items(ItemState::Scheduled).await?), [far])?;
        equal("it is no load on its queue", s.stats().await?, QueueStats::default())?;
        s.fire().await?;
        s.nothing_due("it is not claimed before its time").await?;

        let soon = s.later("soon", cx.short()).await?.into_inner();
        let now = s.enqueue("now").await?;
        equal(
            "a waiting item's key is taken too",
            s.later("now", LONG).await?,
            Written::Existing(now),
        )?;
        equal("it joins the back at its time", s.events().await?, [json("now"), json("soon")])?;
        equal("it is the item that was answered", s.get(soon).await?.state, ItemState::Done)?;
        while s.purge_items(QueuePurge::Finished, s.purge()).await? > 0 {}
        equal("a purge spares it", s.get(far).await?.state, ItemState::Scheduled)?;
    }
    let s = Scene::with(cx, Extension::Timers).await?;
    like!("a schedule's key is refused", s.later("schedule/x", LONG).await, Err(Error::Invalid(_)))
}

pub(super) async fn a_cancelled_item_does_not_come_at_its_time(cx: &Cx) -> Outcome {
    for s in Scene::with(cx, Extension::Timers).await?.both() {
        let item = s.later("cancelled", cx.short()).await?.into_inner();
        s.later("kept", cx.short()).await?;
        let lease = s.lease("running").await?;
        equal("a scheduled item is cancelled", s.cancel(item).await?, true)?;
        equal("only once", s.cancel(item).await?, false)?;
        s.complete(&lease).await?;
        equal("only the other comes", s.events().await?, [json("kept")])?;
        equal("it stays cancelled", s.get(item).await?.state, ItemState::Cancelled)?;
    }
    Ok(())
}
