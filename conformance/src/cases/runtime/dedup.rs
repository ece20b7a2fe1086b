use super::*;

pub(super) async fn an_item_is_stored_as_it_was_given(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let new = s.capped("k", u16::MAX);
        let item = s.get(exactly_one("one answer", s.enqueue_all([new.clone()]).await?)?).await?;
        let mut expected = new.to_item(&s.owner, item.created_at);
        expected.id = item.id;
        equal("a new item is pending, with no attempts", &item, &expected)?;
        s.is_now_plus("it was created now", item.created_at, Duration::ZERO)?;
        equal("its id is a UUIDv7", item.id.to_string().chars().nth(14), Some('7'))?;
        equal("an unknown id finds nothing", s.find(ItemId::generate()).await?, None)?;
    }
    Ok(())
}

pub(super) async fn the_first_write_wins(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let stored = s.get(s.enqueue("k").await?).await?;
        let mut repeat = s.capped("k", 1);
        repeat.payload = json("another");
        let answer = s.on_handle(1).await?.offer([repeat]).await?;
        equal("a repeat gets the first id", answer, [Written::Existing(stored.id)])?;
        equal("the first item is the only one", s.items(ItemState::Pending).await?, [stored])?;
        s.claim_next().await?;
    }
    Ok(())
}

pub(super) async fn a_repeat_within_a_batch_is_a_duplicate(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let old = s.enqueue("old").await?;
        let mut repeat = s.item("z");
        repeat.payload = json("another");
        let answers = s.offer([s.item("z"), s.item("old"), repeat, s.item("a")]).await?;
        use Written::{Existing, New};
        like!(
            "each item is answered in its place",
            answers.as_slice(),
            [New(z), Existing(o), Existing(again), New(a)] if *o == old && again == z && a != z
        )?;
        equal(
            "the first in the batch wins",
            s.get(*answers[0].get()).await?.payload,
            Some(json("z")),
        )?;
    }
    Ok(())
}

pub(super) async fn a_key_is_remembered_in_every_state(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for stocked in s.stock("").await?.queues {
        let s = s.in_direction(stocked.held.direction);
        s.cancel(stocked.waiting).await?;
        let before = s.snapshot().await?;
        let answers = s.offer(["done", "dead", "held", "waiting"].map(|key| s.item(key))).await?;
        let firsts = [stocked.completed.item, stocked.dead, stocked.held.item, stocked.waiting];
        equal(
            "done, dead, leased and cancelled items deduplicate",
            answers,
            firsts.map(Written::Existing),
        )?;
        s.unchanged("a duplicate revives nothing", &before).await?;
    }
    Ok(())
}

pub(super) async fn a_key_belongs_to_one_queue_and_direction(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut all = Vec::new();
    for s in s.both() {
        all.extend(s.enqueue_all([s.item("k"), s.numbered(1).item("k")]).await?);
    }
    distinct("each is an item of its own", &all)?;
    let outbound = s.in_direction(Direction::Outbound);
    equal("an inbound item is not in the outbox", outbound.find(all[0]).await?, None)?;
    like!("nor can it be cancelled there", outbound.cancel(all[0]).await, Err(Error::NotFound(_)))
}

pub(super) async fn only_removing_an_item_forgets_its_key(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let lease = s.lease("k").await?;
        s.complete(&lease).await?;
        s.purge_items(QueuePurge::Payloads, s.purge()).await?;
        let repeat = s.offer([s.item("k")]).await?;
        equal("a key outlives its payload", repeat, [Written::Existing(lease.item)])?;
        s.purge_items(QueuePurge::Finished, s.purge()).await?;
        let dead = s.dead("k").await?;
        s.purge_items(QueuePurge::Dead, s.purge()).await?;
        distinct("a purged key makes a new item", [lease.item, dead, s.enqueue("k").await?])?;
    }
    Ok(())
}

pub(super) async fn a_resume_event_collides_with_no_callers_key(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let approval = s.ask(s.resuming("k")).await?.id;
    let guesses =
        ["", "approval:", "resume:", "approval-"].map(|prefix| format!("{prefix}{approval}"));
    let guesses = guesses.iter().map(String::as_str).chain(["k"]);
    let guesses = guesses.filter(|key| key.len() <= s.limits(Part::Inbound).key_bytes);
    let taken = s.enqueue_all(guesses.map(|key| s.item(key))).await?.len();
    s.approve(approval).await?;
    s.approve(s.ask(s.resuming("second")).await?.id).await?;
    equal("both resume events are enqueued", s.items(ItemState::Pending).await?.len(), taken + 2)
}

pub(super) async fn one_of_racing_enqueues_is_new(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let siblings = s.siblings(RACERS).await?;
        // Odd rounds differ in conversation, so a lock on the conversation is not enough.
        let race = s.race(ROUNDS, async |s, round, racer| {
            let item = siblings[racer * (round % 2)].item(&format!("k{round}"));
            match s.offer([item]).await {
                Err(Error::Conflict(_)) if round % 2 == 1 => Ok(None),
                answers => exactly_one("one item gets one answer", answers?).map(Some),
            }
        });
        let answered = |answers: Vec<Option<_>>| Vec::from_iter(answers.into_iter().flatten());
        let rounds = Vec::from_iter(race.await?.into_iter().map(answered));
        for answers in rounds.iter().skip(1).step_by(2) {
            equal("every other conversation meets a conflict", answers.len(), 1)?;
        }
        let winners: Outcome<Vec<_>> =
            rounds.iter().map(|answers| one_wrote(answers).copied()).collect();
        let winners = sorted(winners?);
        equal("only the winners are stored", ids(&s.items(ItemState::Pending).await?), winners)?;
    }
    Ok(())
}

pub(super) async fn racing_batches_in_opposite_orders_all_succeed(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let siblings = s.siblings(4).await?;
    let race = s.race(ROUNDS, async |s, round, racer| {
        let mut items: Vec<_> =
            siblings.iter().map(|s| s.item(&format!("{}{round}", s.run))).collect();
        let reversed = racer % 2 == 1;
        if reversed {
            items.reverse();
        }
        let mut answers = s.offer(items).await?;
        if reversed {
            answers.reverse();
        }
        Ok(answers)
    });
    for batches in race.await? {
        for place in 0..siblings.len() {
            one_wrote(&Vec::from_iter(
                batches.iter().filter_map(|batch| batch.get(place).copied()),
            ))?;
        }
    }
    Ok(())
}
