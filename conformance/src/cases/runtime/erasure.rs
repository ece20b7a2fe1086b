use super::*;

/// Erases in batches, checking each against the limit.
async fn erase(s: &Scene<'_>, erasure: &Erasure) -> Outcome {
    let most = erasure.limit.get() as u64;
    for _ in 0..500 {
        let removed = s.store.erase_batch(erasure).await?;
        ensure(
            "a batch keeps to its limit",
            removed <= most,
            &format!("at most {most}"),
            &removed,
        )?;
        if removed == 0 {
            return Ok(());
        }
    }
    Err(failure("an erasure ends", "a batch that returns 0", "500 batches that removed rows"))
}

fn of_conversation(s: &Scene<'_>) -> Erasure {
    Erasure::conversation(s.owner.clone(), s.conversation.clone())
}

pub(super) async fn erasing_an_owner_leaves_nothing_of_it(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (sibling, neighbour) = (s.sibling().await?.numbered(1), s.neighbour().await?);
    s.stock("a").await?;
    sibling.stock("b").await?;
    neighbour.stock("a").await?;
    s.report("no item", DeliveryStatus::Read).await?;
    let theirs = neighbour.snapshot().await?;

    erase(&s, &Erasure::owner(s.owner.clone())).await?;
    s.is_empty("nothing of the owner is left").await?;
    sibling.is_empty("nothing is left in its other conversations").await?;
    neighbour.unchanged("another owner keeps everything", &theirs).await?;
    let report = s.report("no item", DeliveryStatus::Read).await?;
    like!("a report without an item is erased too", report, Written::New(_))?;
    s.stock("a").await.map(drop)
}

pub(super) async fn erasing_a_conversation_spares_the_others(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let sibling = s.sibling().await?;
    s.stock("a").await?;
    sibling.stock("b").await?;
    let kept = sibling.snapshot().await?;

    erase(&s, &of_conversation(&s)).await?;
    s.is_empty("nothing of the conversation is left").await?;
    sibling.unchanged("another conversation keeps everything", &kept).await?;
    s.stock("a").await?;
    equal("a conversation made again starts empty", keys(&s.history().await?), ["am1", "am2"])
}

pub(super) async fn an_erasure_is_bounded_and_resumes_on_another_handle(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    s.stock("").await?;
    s.say(&shuffled_keys(8, cx.rng())).await?;
    let erasure = Erasure::owner(s.owner.clone()).limit(limit(3));
    let before = s.snapshot().await?.len();
    let counted = s.store.erase_batch(&erasure).await?;
    like!("a batch removes some rows, up to its limit", counted, 1..=3)?;
    let gone = before.saturating_sub(s.snapshot().await?.len());
    like!("no more records go than were counted", gone, gone if *gone as u64 <= counted)?;
    erase(&s.on_handle(1).await?, &erasure).await?;
    s.is_empty("nothing is left when a batch returns 0").await
}

pub(super) async fn a_late_commit_writes_nothing_back(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for erasure in [of_conversation(&s), Erasure::owner(s.owner.clone())] {
        let [inbound, outbound] = s.both();
        let leases = [inbound.lease("in").await?, outbound.lease("out").await?];
        erase(&s, &erasure).await?;
        for lease in &leases {
            s.is_lost("an erased item's lease is lost", lease).await?;
        }
        s.is_empty("a late worker writes nothing back").await?;
    }
    Ok(())
}

pub(super) async fn a_commit_that_races_an_erasure_leaves_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    s.race(ROUNDS / 2, async |racing, round, racer| {
        let (s, lease) = &leased[round * 2 + racer / 2];
        if racer % 2 == 0 {
            return erase(&racing, &of_conversation(s).limit(limit(1 + round % 2 * 999))).await;
        }
        let turn = Turn::new().append(s.message("reply"))?.send(s.item(s.run.as_str()))?;
        let commit = racing.store.commit_turn(lease, turn).await;
        like!("a commit is written or lost", commit, Ok(_) | Err(Error::LeaseLost))
    })
    .await?;
    for (s, _) in &leased {
        equal("no message outlives the erasure", s.history().await?, [])?;
    }
    let outbox = s.in_direction(Direction::Outbound).items(ItemState::Pending).await?;
    equal("no outbound item outlives the erasure", outbox, [])
}
