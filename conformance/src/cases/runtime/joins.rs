//! Child work, and the event that joins it.

use std::num::NonZeroU16;

use super::*;

/// A turn's item, and a lease on each of its children in order.
struct Family {
    parent: ItemId,
    children: Vec<Lease>,
}

impl Scene<'_> {
    /// The queue that this scene's children run on.
    fn nursery(&self) -> Self {
        self.numbered(100)
    }

    /// Children with one attempt each, whose payloads are their places.
    fn fan_out(&self, name: &str, count: usize) -> FanOut {
        let child =
            |place| NewChild::new(self.nursery().queue, json(place)).max_attempts(NonZeroU16::MIN);
        FanOut::new(id(name), (0..count).map(child))
    }

    /// Commits a turn that starts `fan_out`, and claims its children.
    async fn family(&self, fan_out: FanOut) -> Outcome<Family> {
        let lease = self.lease(&self.cx.unique_name()).await?;
        let started = self.commit(&lease, Turn::new().fan_out(fan_out)?).await?.children;
        let started = exactly_one("one fan-out gets one answer", started)?;
        let mut claims = self.nursery().claim_all().await?;
        claims.sort_by_key(|claim| started.iter().position(|id| *id == claim.item.id));
        equal("all of the children are claimed at once", claimed_ids(&claims), started)?;
        Ok(Family { parent: lease.item, children: claims.into_iter().map(|it| it.lease).collect() })
    }

    async fn finish_child(&self, child: &Lease, result: &str) -> Outcome {
        self.commit(child, Turn::new().set_result(json(result))?).await.map(drop)
    }

    /// Completes the join events that are due, and returns them.
    async fn joins(&self) -> Outcome<Vec<Joined>> {
        self.fire().await?;
        let mut all = Vec::new();
        while let Some(Claim { lease, item, .. }) = self.claim(1, LONG).await?.claimed.pop() {
            all.push(exactly_one("only a join's event is due", item.joined())?);
            self.complete(&lease).await?;
        }
        Ok(all)
    }

    async fn joined(&self) -> Outcome<Joined> {
        exactly_one("a join makes one event", self.joins().await?)
    }
}

fn done(result: &str) -> ChildOutcome {
    ChildOutcome::Done(json(result))
}

pub(super) async fn children_run_beside_each_other_and_their_conversation(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let children = [&s, &s, &s.nursery()].map(|on| NewChild::new(on.queue.clone(), json("work")));
    let (lease, turn) =
        (s.lease("parent").await?, Turn::new().fan_out(FanOut::new(id("j"), children))?);
    let started = s.commit(&lease, turn.clone()).await?.children.concat();
    s.store.commit_turn(&lease, turn).await?;
    let message = s.enqueue("message").await?;

    let claims = s.on_handle(1).await?.claim_all().await?;
    equal(
        "two children and a message are leased together",
        sorted(claimed_ids(&claims)),
        sorted([started[0], started[1], message]),
    )?;
    let Claim { lease, item, .. } = s.nursery().claim_next().await?;
    equal(
        "a child runs on the queue that it names",
        (item.id, item.kind()),
        (started[2], EventKind::Child),
    )?;
    equal(
        "it is in the parent's conversation",
        (&item.owner, &item.conversation),
        (&s.owner, &s.conversation),
    )?;
    equal("it has its payload", &item.payload, &Some(json("work")))?;
    for claim in claims.iter().filter(|claim| claim.item.is_child) {
        equal(
            "nothing waits behind a child",
            s.store.waiting_behind(&claim.lease, Limit::MAX).await?,
            [],
        )?;
    }

    let step = s.store.begin_tool_step(&s.owner, &s.call("step").under(&lease)).await?;
    like!("a child's lease begins steps", step, Begun::Fresh(_))?;
    s.settle(Settlement::retry(lease, "failed", Duration::ZERO)).await?;
    let again = s.nursery().claim_next().await?;
    equal("a child is retried as any item is", (again.item.id, again.item.attempts), (item.id, 2))?;
    s.commit(&again.lease, Turn::new().append(s.message("progress"))?).await?;
    equal("its turn writes to the conversation", keys(&s.history().await?), ["progress"])
}

pub(super) async fn a_refused_turn_starts_no_child(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let (lease, turn) = (
        s.lease("k").await?,
        Turn::new().fan_out(s.fan_out("j", 2))?.fan_out(s.fan_out("none", 0))?,
    );
    s.say(&["taken"]).await?;
    let mut other = s.message("taken");
    other.content = json("other words");
    like!(
        "the turn is a conflict",
        s.store.commit_turn(&lease, turn.clone().append(other)?).await,
        Err(Error::Conflict(_))
    )?;
    s.complete(&lease).await?;
    like!("its lease has ended", s.store.commit_turn(&lease, turn).await, Err(Error::LeaseLost))?;
    s.nursery().nothing_due("no child was started").await?;
    equal("no join was", s.joins().await?, [])
}

pub(super) async fn only_a_child_has_a_result_and_only_within_its_share(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let lease = s.lease("no child").await?;
    let refused = s.store.commit_turn(&lease, Turn::new().set_result(json("lost"))?).await;
    like!("a result that nobody would get is refused", refused, Err(Error::Invalid(_)))?;
    s.complete(&lease).await?;

    let child = &s.family(s.fan_out("j", 64)).await?.children[0];
    let nested = s.store.commit_turn(child, Turn::new().fan_out(s.fan_out("inner", 1))?).await;
    like!("a child starts no children", nested, Err(Error::Invalid(_)))?;
    let large =
        s.store.commit_turn(child, Turn::new().set_result(json_of_size((64 << 10) + 1))?).await;
    like!("a result past its share is refused", large, Err(Error::Invalid(_)))?;
    s.commit(child, Turn::new().set_result(json_of_size(64 << 10))?).await.map(drop)
}

pub(super) async fn no_payload_poses_as_a_join(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    s.family(s.fan_out("j", 0)).await?;
    s.fire().await?;
    let Claim { lease, item, .. } = s.claim_next().await?;
    like!("the store's event is a join", item.kind(), EventKind::Joined(_))?;
    let payload = exactly_one("it has a payload", item.payload)?;
    let child = NewChild::new(s.nursery().queue, payload.clone());
    s.commit(&lease, Turn::new().fan_out(FanOut::new(id("j"), [child]))?).await?;
    equal("a child with its payload is not", s.nursery().claim_next().await?.item.joined(), None)?;
    s.put(Part::Inbound, "copy", &payload).await?;
    equal("nor is a caller's item", s.claim_next().await?.item.joined(), None)
}

pub(super) async fn every_way_to_end_is_an_outcome_in_order(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let other = s.family(s.fan_out("j", 1)).await?;
    let Family { parent, children } = s.family(s.fan_out("j", 7).context(json("question"))).await?;
    s.settle(Settlement::release(children[5].clone(), Duration::ZERO)).await?;
    s.nursery().claim_for(cx.short()).await?;
    s.finish_child(&children[6], "last in order").await?;
    s.complete(&children[1]).await?;
    s.settle(Settlement::give_up(children[2].clone(), "no use")).await?;
    s.settle(Settlement::retry(children[3].clone(), "spent", LONG)).await?;
    s.cancel(children[4].item).await?;
    cx.pass().await;
    equal(
        "a child whose last attempt vanished is dead",
        s.nursery().claim(10, LONG).await?.dead.len(),
        1,
    )?;
    while s.purge_items(QueuePurge::Finished, s.purge()).await? > 0 {}
    s.requeue(children[2].item).await?;
    s.finish_child(&s.nursery().claim_next().await?.lease, "too late").await?;
    equal("the join waits for its last child", s.joins().await?, [])?;

    s.on_handle(1).await?.finish_child(&children[0], "last in time").await?;
    let joined = s.joined().await?;
    let expected = [
        done("last in time"),
        ChildOutcome::Done(json(serde_json::Value::Null)),
        ChildOutcome::Dead("no use".into()),
        ChildOutcome::Dead("spent".into()),
        ChildOutcome::Cancelled,
        ChildOutcome::Dead(FailureText::vanished()),
        done("last in order"),
    ];
    equal("each child's first end is its outcome", joined.outcomes, expected)?;
    let found = (joined.name.as_str(), joined.parent, joined.context, joined.first);
    equal("the event says whose it is", found, ("j", parent, json("question"), Some(6)))?;
    s.finish_child(&other.children[0], "apart").await?;
    equal(
        "another join of that name has its own event",
        s.joined().await?.outcomes,
        [done("apart")],
    )
}

pub(super) async fn the_first_child_to_end_cancels_the_others(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let Family { children, .. } = s.family(s.fan_out("j", 3).first().deadline(LONG)).await?;
    s.settle(Settlement::release(children[2].clone(), Duration::ZERO)).await?;
    equal("the join waits for one", s.joins().await?, [])?;
    s.finish_child(&children[1], "won").await?;
    let joined = s.joined().await?;
    equal(
        "the others are cancelled",
        joined.outcomes,
        [ChildOutcome::Cancelled, done("won"), ChildOutcome::Cancelled],
    )?;
    equal("the event says which was first", joined.first, Some(1))?;
    s.nursery().is_lost("a running child's lease has ended", &children[0]).await?;
    s.nursery().nothing_due("a waiting child does not start").await?;
    equal("there is no second event", s.joins().await?, [])
}

pub(super) async fn a_deadline_ends_the_wait_and_the_open_children(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    let (s, wait) = (Scene::with(cx, Extension::Joins).await?, Duration::from_secs(60));
    let early = s.family(s.fan_out("early", 1).deadline(wait)).await?;
    s.finish_child(&early.children[0], "in time").await?;
    equal("a join does not wait for its deadline", s.joined().await?.outcomes, [done("in time")])?;

    let Family { children, .. } = s.family(s.fan_out("late", 2).deadline(wait)).await?;
    s.finish_child(&children[1], "in time").await?;
    clock.advance(wait - Duration::from_micros(1));
    equal("a microsecond before it, the join waits", s.joins().await?, [])?;
    clock.advance(Duration::from_micros(1));
    equal(
        "at it, the open child has timed out",
        s.joined().await?.outcomes,
        [ChildOutcome::TimedOut, done("in time")],
    )?;
    equal("that child is cancelled", s.get(children[0].item).await?.state, ItemState::Cancelled)?;
    s.nursery().is_lost("its lease has ended", &children[0]).await?;
    equal("there is no second event", s.joins().await?, [])
}

pub(super) async fn children_that_end_together_make_one_event(cx: &Cx) -> Outcome {
    let (s, mut families) = (Scene::with(cx, Extension::Joins).await?, Vec::new());
    for round in 0..ROUNDS {
        let (own, fan_out) = (s.numbered(round), s.numbered(round).fan_out("j", RACERS));
        families.push(own.family(if round % 2 == 0 { fan_out } else { fan_out.first() }).await?);
    }
    let race = s.race(ROUNDS, async |s, round, racer| {
        let turn = Turn::new().set_result(json(racer))?;
        let outcome = match s.store.commit_turn(&families[round].children[racer], turn).await {
            Err(Error::LeaseLost) => ChildOutcome::Cancelled,
            committed => committed.map(|_| ChildOutcome::Done(json(racer)))?,
        };
        s.store.fire_timers(&s.scope(), Limit::MAX).await?;
        Ok(outcome)
    });
    for (round, told) in race.await?.into_iter().enumerate() {
        let joined = s.numbered(round).joined().await?;
        equal("the event has just the results that were committed", joined.outcomes, told)?;
    }
    Ok(())
}

pub(super) async fn a_join_of_none_or_of_a_hundred_ends(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    for fan_out in [s.fan_out("all", 0).deadline(LONG), s.fan_out("first", 0).first()] {
        s.family(fan_out).await?;
        let joined = s.joined().await?;
        equal(
            "with no children a join ends at once",
            (joined.outcomes, joined.first),
            (vec![], None),
        )?;
    }
    let Family { children, .. } = s.family(s.fan_out("many", 100)).await?;
    let ends = children.iter().enumerate().rev();
    s.store
        .settle(Batch::new(
            ends.map(|(place, it)| Settlement::give_up(it.clone(), place.to_string())),
        )?)
        .await?;
    let expected =
        Vec::from_iter((0..100).map(|place| ChildOutcome::Dead(place.to_string().into())));
    equal("a hundred outcomes keep their order", s.joined().await?.outcomes, expected)
}

pub(super) async fn cancelling_a_parent_ends_only_its_own_children(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let sibling = s.sibling().await?;
    let spared =
        [s.family(s.fan_out("name too", 1)).await?, sibling.family(s.fan_out("name", 1)).await?];
    let by_item = s.family(s.fan_out("name too", 2).deadline(cx.short())).await?;
    let by_name = [s.family(s.fan_out("name", 2)).await?, s.family(s.fan_out("name", 2)).await?];
    let theirs = s.as_owner(cx.other_owner().await?).cancel(by_item.parent).await;
    like!("another owner cannot cancel the parent", theirs, Err(Error::NotFound(_)))?;
    equal("a parent with an open join is cancelled", s.cancel(by_item.parent).await?, true)?;
    equal("only once", s.cancel(by_item.parent).await?, false)?;
    let turn = Turn::new().cancel_fan_out(id("name"))?.fan_out(s.fan_out("name", 1))?;
    s.commit(&s.lease("never mind").await?, turn).await?;
    let anew = s.nursery().claim_next().await?.lease;

    for child in by_name.iter().chain([&by_item]).flat_map(|it| &it.children) {
        s.nursery().is_lost("a cancelled child's lease has ended", child).await?;
    }
    cx.pass().await;
    equal("a cancelled join makes no event", s.joins().await?, [])?;
    for child in spared.iter().flat_map(|it| &it.children).chain([&anew]) {
        s.finish_child(child, "spared").await?;
        equal("the other joins go on", s.joined().await?.outcomes, [done("spared")])?;
    }
    Ok(())
}

pub(super) async fn erasing_a_parent_leaves_nothing_of_its_children(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::Joins).await?;
    let sibling = s.sibling().await?;
    let spared = sibling.family(s.fan_out("j", 1)).await?;
    let Family { children, .. } = s.family(s.fan_out("j", 3).deadline(cx.short())).await?;
    s.finish_child(&children[0], "secret").await?;
    let erasure = Erasure::conversation(s.owner.clone(), s.conversation.clone());
    s.store.erase(&erasure.limit(Limit::ONE)).await?;
    for child in &children {
        equal("no child is left", s.find(child.item).await?, None)?;
    }
    let late = s.store.commit_turn(&children[1], Turn::new().append(s.message("question"))?).await;
    like!("a child writes nothing back", late, Err(Error::LeaseLost))?;
    cx.pass().await;
    equal("its deadline brings nothing back", s.joins().await?, [])?;
    s.finish_child(&spared.children[0], "spared").await?;
    equal("another conversation's join goes on", s.joined().await?.outcomes, [done("spared")])
}
