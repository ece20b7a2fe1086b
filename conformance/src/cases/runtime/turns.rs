use super::*;

/// Labels a value for each kind of part.
fn by_part<T>([messages, approvals, outbound, handoffs]: [T; 4]) -> [(&'static str, T); 4] {
    [
        ("messages", messages),
        ("approvals", approvals),
        ("outbound", outbound),
        ("hand-offs", handoffs),
    ]
}

/// How many messages, approvals, outbound items and hand-offs of [`Scene::turn`]s are stored.
async fn parts(s: &Scene<'_>) -> Outcome<[(&'static str, usize); 4]> {
    let own =
        |items: Vec<Item>| items.iter().filter(|item| item.conversation == s.conversation).count();
    Ok(by_part([
        s.history().await?.len(),
        s.approvals(ApprovalState::Pending).await?.len(),
        own(s.in_direction(Direction::Outbound).items(ItemState::Pending).await?),
        own(s.numbered(0).items(ItemState::Pending).await?),
    ]))
}

fn which_are_new(committed: &Committed) -> [(&'static str, Vec<bool>); 4] {
    fn of<T>(answers: &[Written<T>]) -> Vec<bool> {
        answers.iter().map(Written::is_new).collect()
    }
    let Committed { messages, approvals, outbound, handoffs, .. } = committed;
    by_part([of(messages), of(approvals), of(outbound), of(handoffs)])
}

async fn behind(s: &Scene<'_>, lease: &Lease, most: usize) -> Result<Vec<Item>> {
    s.store.waiting_behind(lease, limit(most)).await
}

pub(super) async fn a_turn_writes_every_part_and_completes_its_item(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut history = s.say(&["earlier"]).await?;
    let lease = s.lease("k").await?;
    let next = s.enqueue("next").await?;
    let turn = s.turn("z")?.append(s.message("a"))?.send(s.item("a"))?.hand_off(s.item("a"))?;
    let committed = s.commit(&lease, turn).await?;
    equal(
        "each part is new",
        which_are_new(&committed),
        by_part([2, 1, 2, 2].map(|count| vec![true; count])),
    )?;

    let s = s.on_handle(1).await?;
    equal("the item is done", s.get(lease.item).await?.state, ItemState::Done)?;
    history.extend(committed.messages.into_iter().map(Written::into_inner));
    equal("messages follow the history, in order", keys(&history), ["earlier", "z", "a"])?;
    equal("they are stored as answered", s.history().await?, history)?;
    let approval = committed.approvals[0].get().clone();
    equal(
        "the approval is stored as answered",
        s.approvals(ApprovalState::Pending).await?,
        [approval],
    )?;
    let outbox = s.in_direction(Direction::Outbound);
    for (s, item, payload) in [
        (&outbox, *committed.outbound[0].get(), "z"),
        (&outbox, *committed.outbound[1].get(), "a"),
        (&s.numbered(0), *committed.handoffs[0].get(), "z"),
        (&s, next, "next"),
        (&s, *committed.handoffs[1].get(), "a"),
    ] {
        let claim = s.claim_next().await?;
        let Item { id, owner, payload: got, .. } = &claim.item;
        equal(
            "items are claimed in order, for the lease's owner",
            (*id, owner, got),
            (item, &s.owner, &Some(json(payload))),
        )?;
        s.complete(&claim.lease).await?;
    }
    Ok(())
}

pub(super) async fn a_turn_can_hand_off_to_its_own_idle_conversation(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let committed = s.commit(&s.lease("k").await?, Turn::new().hand_off(s.item("later"))?).await?;
    let claim = s.claim_next().await?;
    equal("the hand-off is the next head", committed.handoffs, [Written::New(claim.item.id)])?;
    equal(
        "an empty turn only completes",
        s.commit(&claim.lease, Turn::new()).await?,
        Committed::default(),
    )?;
    equal("its item is done", s.get(claim.item.id).await?.state, ItemState::Done)
}

pub(super) async fn parts_that_exist_are_reported_and_fail_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let earlier = s.commit(&s.lease("first").await?, s.turn("old")?).await?;
    let mut turn = s.turn("old")?;
    for _ in 0..2 {
        turn = turn.append(s.message("new"))?.request_approval(s.request("new"))?;
        turn = turn.send(s.item("new"))?.hand_off(s.numbered(0).item("new"))?;
    }
    let committed = s.commit(&s.lease("second").await?, turn).await?;
    equal(
        "only the first of each key is new",
        which_are_new(&committed),
        by_part([(); 4].map(|()| vec![false, true, false])),
    )?;
    equal("a duplicate has the first id", committed.outbound[0].get(), earlier.outbound[0].get())?;
    equal("each is stored once", parts(&s).await?, by_part([2; 4]))
}

pub(super) async fn a_stale_workers_turn_writes_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.enqueue("k").await?;
    let stale = s.claim_for(cx.short()).await?.lease;
    cx.pass().await;
    let current = s.claim_next().await?.lease;
    let outbox = s.in_direction(Direction::Outbound);
    let outbound = outbox.lease("out").await?;
    for lease in [&stale, &outbound] {
        let commit = s.store.commit_turn(lease, s.turn("stale")?).await;
        like!("an ended or outbound lease commits nothing", commit, Err(Error::LeaseLost))?;
        equal("no part is written", parts(&s).await?, by_part([0; 4]))?;
    }
    outbox.complete(&outbound).await?;
    s.commit(&current, s.turn("current")?).await.map(drop)
}

pub(super) async fn a_conflict_undoes_the_whole_turn(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let asked = |key| s.resuming(key).run(s.run.clone());
    s.ask(asked("stored")).await?;
    let lease = s.lease("k").await?;
    let waiting = s.get(s.enqueue("waiting").await?).await?;
    let before = s.snapshot().await?;
    // The first conflicts with what is stored, and the second within the turn.
    for key in ["stored", "part"] {
        let mut conflicting = asked(key);
        conflicting.subject = json("another");
        let turn = s.turn("part")?.absorb(&waiting)?.request_approval(conflicting)?;
        like!(
            "the turn is a conflict",
            s.store.commit_turn(&lease, turn).await,
            Err(Error::Conflict(_))
        )?;
        s.unchanged("nothing is written or completed", &before).await?;
        s.numbered(0).nothing_due("nothing is handed off").await?;
    }
    let committed = s.commit(&lease, s.turn("part")?).await?;
    equal(
        "the lease can still commit, and no key was taken",
        which_are_new(&committed),
        by_part([(); 4].map(|()| vec![true])),
    )
}

pub(super) async fn a_dropped_commit_writes_all_or_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    at_each_poll(async |polls| {
        let s = s.sibling().await?.numbered(polls);
        let lease = s.lease("k").await?;
        let absorbed = s.get(s.enqueue("absorbed").await?).await?;
        let turn = s.turn(s.run.as_str())?.absorb(&absorbed)?;
        let answer =
            drop_after(polls, s.store.commit_turn(&lease, turn.clone())).await.transpose()?;
        if let TurnOutcome::Committed(repeat) = s.store.commit_turn(&lease, turn).await? {
            equal(
                "a commit that did not count left no part",
                which_are_new(&repeat),
                by_part([(); 4].map(|()| vec![true])),
            )?;
        }
        let other = s.on_handle(1).await?;
        equal("a commit that counted left every part", parts(&other).await?, by_part([1; 4]))?;
        equal("and both items done", other.items(ItemState::Done).await?.len(), 2)?;
        Ok(answer.is_some())
    })
    .await
}

pub(super) async fn one_of_racing_commits_is_written(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |racing, round, racer| {
        let (s, lease) = &leased[round];
        Ok(racing.store.commit_turn(lease, s.turn(&format!("{round}-{racer}"))?).await?)
    });
    for (answers, (s, _)) in race.await?.into_iter().zip(&leased) {
        let written = answers.into_iter().filter(|answer| *answer != TurnOutcome::AlreadyCommitted);
        exactly_one("one commit is written", written)?;
        equal("only its parts are stored", parts(s).await?, by_part([1; 4]))?;
    }
    Ok(())
}

pub(super) async fn a_commit_that_races_a_cancellation_is_whole_or_absent(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |racing, round, racer| {
        let (s, lease) = &leased[round];
        if racer != round % RACERS {
            return Ok(racing.cancel(lease.item).await?.then_some(0));
        }
        match racing.store.commit_turn(lease, s.turn(s.run.as_str())?).await {
            Err(Error::LeaseLost) => Ok(None),
            commit => Ok(commit.map(|_| Some(1))?),
        }
    });
    for (answers, (s, _)) in race.await?.into_iter().zip(&leased) {
        let turns =
            exactly_one("the commit or one cancellation wins", answers.into_iter().flatten())?;
        equal("parts are stored exactly if the commit won", parts(s).await?, by_part([turns; 4]))?;
    }
    Ok(())
}

pub(super) async fn turns_that_write_to_each_others_conversations_all_commit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS / 2 * RACERS).await?;
    let race = s.race(ROUNDS / 2, async |racing, round, racer| {
        let group = &leased[round * RACERS..][..RACERS];
        let (own, lease) = &group[racer];
        let mut turn = Turn::new().append(own.message("reply"))?;
        for (other, _) in group.iter().cycle().skip(racer + 1).take(RACERS - 1) {
            let item = other.item(&format!("{}{}", own.run, other.run));
            turn = turn.hand_off(item.clone())?.send(item)?;
        }
        racing.commit(lease, turn).await
    });
    race.await?;
    for s in s.both() {
        let pending = s.items(ItemState::Pending).await?.len();
        equal("every item is stored", pending, leased.len() * (RACERS - 1))?;
        equal("every conversation is claimable", s.claim_all().await?.len(), leased.len())?;
    }
    Ok(())
}

pub(super) async fn the_holder_reads_the_open_items_behind_its_own(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let requeued = s.dead("requeued").await?;
        let lease = s.lease("head").await?;
        equal("nothing waits yet", behind(&s, &lease, 10).await?, [])?;
        let items = s.enqueue_all(["c", "cancelled", "a"].map(|key| s.item(key))).await?;
        s.enqueue_all([s.sibling().await?.item("other"), s.numbered(1).item("other")]).await?;
        s.cancel(items[1]).await?;
        s.requeue(requeued).await?;
        let expected = [s.get(items[0]).await?, s.get(items[2]).await?, s.get(requeued).await?];
        equal(
            "its conversation's open items come in order",
            behind(&s, &lease, 10).await?,
            &expected[..],
        )?;
        equal("up to the limit", behind(&s, &lease, 2).await?, &expected[..2])?;
    }
    Ok(())
}

pub(super) async fn three_quick_messages_get_one_reply(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let items = s.enqueue_all(["a", "b", "c"].map(|key| s.item(key))).await?;
    let lease = s.claim_next().await?.lease;
    let waiting = behind(&s, &lease, 10).await?;
    let late = s.enqueue("late").await?;
    s.commit(&lease, waiting.iter().try_fold(s.turn("reply")?, Turn::absorb)?).await?;
    let done = s.items(ItemState::Done).await?;
    equal("all three are done", ids(&done), sorted(items))?;
    like!("and have finished", done, done if done.iter().all(|item| item.finished_at.is_some()))?;
    equal("one that came after the read is not lost", s.claim_next().await?.item.id, late)
}

pub(super) async fn only_exactly_the_next_items_can_be_absorbed(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.enqueue_all(["head", "cancelled", "a", "b"].map(|key| s.item(key))).await?;
    let Claim { lease, item: head, .. } = s.claim_next().await?;
    let waiting = behind(&s, &lease, 10).await?;
    equal("three wait", waiting.len(), 3)?;
    let (cancelled, a, b) = (&waiting[0], &waiting[1], &waiting[2]);
    s.cancel(cancelled.id).await?;
    let other = s.get(s.sibling().await?.enqueue("other").await?).await?;
    let before = s.snapshot().await?;
    for items in [&[b][..], &[b, a], &[a, a], &[cancelled, a], &[&head], &[&other], &[a, b, &other]]
    {
        let turn = items.iter().copied().try_fold(s.turn("reply")?, Turn::absorb)?;
        like!(
            "any other choice is a conflict",
            s.store.commit_turn(&lease, turn).await,
            Err(Error::Conflict(_))
        )?;
    }
    s.unchanged("a conflict writes nothing", &before).await?;
    s.commit(&lease, Turn::new().absorb(a)?).await?;
    equal(
        "only what was named is absorbed",
        ids(&s.items(ItemState::Pending).await?),
        sorted([b.id, other.id]),
    )
}

pub(super) async fn an_item_is_absorbed_or_cancelled_but_never_both(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let mut waiting = Vec::new();
    for (s, _) in &leased {
        waiting.push(s.get(s.enqueue(&format!("{}+", s.run)).await?).await?);
    }
    let race = s.race(ROUNDS, async |s, round, racer| {
        if racer != round % RACERS {
            return Ok(s.cancel(waiting[round].id).await?.then_some(ItemState::Cancelled));
        }
        match s.store.commit_turn(&leased[round].1, Turn::new().absorb(&waiting[round])?).await {
            Err(Error::Conflict(_)) => Ok(None),
            commit => Ok(commit.map(|_| Some(ItemState::Done))?),
        }
    });
    for (answers, item) in race.await?.into_iter().zip(&waiting) {
        let winner = exactly_one("one call gets the item", answers.into_iter().flatten())?;
        equal("it is as the winner left it", s.get(item.id).await?.state, winner)?;
    }
    Ok(())
}
