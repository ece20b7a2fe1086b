//! The state of a conversation, which commits with its turns.

use super::exact_values::{floats, structures, texts, with_nul};
use super::*;

pub(super) async fn a_turn_sets_its_conversations_state(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    s.has_state("a new conversation has none", None).await?;
    s.take_turn(s.setting(json(1)).await?.append(s.message("a"))?).await?;
    s.on_handle(1).await?.has_state("a turn sets it", Some(json(1))).await?;
    equal("with its other parts", keys(&s.history().await?), ["a"])?;
    s.numbered(1).set_state(json(2)).await?;
    s.has_state("every queue of the conversation has the same", Some(json(2))).await?;
    let before = s.state().await?;
    s.take_turn(Turn::new().append(s.message("b"))?).await?;
    s.trim(0).await?;
    equal("another turn or a clear leaves it as it is", s.state().await?, before)
}

pub(super) async fn a_state_returns_exactly(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    for value in [texts(), with_nul(), structures(), floats()].concat() {
        s.set_state(value.clone()).await?;
        s.has_state("any JSON is a state", Some(value)).await?;
    }
    Ok(())
}

pub(super) async fn a_turn_that_read_an_older_state_is_a_conflict(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    let (rival, lease) = (s.numbered(1), s.fresh_lease().await?);
    // The first rival makes the state, the second changes it, and the third writes the same value.
    for value in [1, 2, 2] {
        let seen = s.state().await?.map(|state| state.revision);
        rival.set_state(json(value)).await?;
        let refused =
            s.store.commit_turn(&lease, s.turn("k")?.set_state(json("lost"), seen)?).await;
        like!("the later of two turns is refused", refused, Err(Error::Conflict(_)))?;
        s.has_state("the earlier one's state stays", Some(json(value))).await?;
        equal("the refused turn appends nothing", s.history().await?, [])?;
        equal(
            "it sends nothing",
            s.in_direction(Direction::Outbound).items(ItemState::Pending).await?,
            [],
        )?;
    }
    s.commit(&lease, s.setting(json(3)).await?).await?;
    s.has_state("its lease can commit once it has read again", Some(json(3))).await
}

pub(super) async fn racing_turns_lose_no_update(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    let rivals = s.rival_leases(ROUNDS).await?;
    s.race(ROUNDS, async |racing, round, racer| {
        let (s, leases) = &rivals[round];
        // Each conflict means that another racer has committed.
        for _ in 0..RACERS {
            let seen = racing.store.conversation_state(&s.owner, &s.conversation).await?;
            let count = seen.as_ref().map_or(Ok(0), |state| state.value.decode::<usize>())?;
            let turn = Turn::new().set_state(json(count + 1), seen.map(|state| state.revision))?;
            match racing.store.commit_turn(&leases[racer], turn).await {
                Err(Error::Conflict(_)) => {}
                commit => return Ok(commit.map(drop)?),
            }
        }
        Err(failure("a turn is refused only if another has won", "a commit", "only conflicts"))
    })
    .await?;
    for (s, _) in &rivals {
        s.has_state("every turn's increment counts", Some(json(RACERS))).await?;
    }
    Ok(())
}

pub(super) async fn a_turn_that_is_refused_sets_no_state(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    for value in [1, 2] {
        let (before, turn) = (s.state().await?, s.setting(json("refused")).await?);
        s.refused_in_every_way(&turn, async |claim| equal(claim, &s.state().await?, &before))
            .await?;
        s.set_state(json(value)).await?;
    }
    Ok(())
}

pub(super) async fn committing_again_sets_no_state(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    let (lease, turn) = (s.fresh_lease().await?, s.setting(json(1)).await?);
    s.commit(&lease, turn.clone()).await?;
    s.set_state(json(2)).await?;
    let again = s.store.commit_turn(&lease, turn).await?;
    equal("the repeat is known, and is no conflict", again, TurnOutcome::AlreadyCommitted)?;
    s.has_state("the later state stays", Some(json(2))).await
}

pub(super) async fn a_dropped_commit_sets_the_state_with_the_rest_or_not_at_all(
    cx: &Cx,
) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    at_each_poll(async |polls| {
        let s = s.sibling().await?.numbered(polls);
        let (lease, turn) =
            (s.fresh_lease().await?, s.setting(json(1)).await?.append(s.message("a"))?);
        let answer = drop_after(polls, s.store.commit_turn(&lease, turn.clone())).await;
        // A state without its turn would make this a conflict.
        s.store.commit_turn(&lease, turn).await?;
        s.has_state("a commit that counted left its state", Some(json(1))).await?;
        equal("and its message", keys(&s.history().await?), ["a"])?;
        Ok(answer.transpose()?.is_some())
    })
    .await
}

pub(super) async fn a_state_is_of_one_conversation(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let s = Scene::with(cx, Extension::State).await?;
    s.set_state(json("own")).await?;
    let (own, others) = (s.setting(json("stray")).await?, s.lookalikes().await?);
    for (number, other) in others.iter().enumerate() {
        other.has_state("another conversation has none", None).await?;
        let lease = other.fresh_lease().await?;
        let refused = s.store.commit_turn(&lease, own.clone()).await;
        like!("this one's revision is of no use there", refused, Err(Error::Conflict(_)))?;
        other.commit(&lease, other.setting(json(number)).await?).await?;
    }
    s.has_state("theirs do not replace it", Some(json("own"))).await?;
    s.store.erase(&s.erasures()[0]).await?;
    for (number, other) in others.iter().enumerate() {
        other.has_state("its erasure spares theirs", Some(json(number))).await?;
    }
    Ok(())
}

pub(super) async fn an_erasure_removes_the_state(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::State).await?;
    for erasure in s.erasures() {
        s.set_state(json("erased")).await?;
        let (lease, late) = (s.fresh_lease().await?, s.setting(json("late")).await?);
        s.store.erase(&erasure).await?;
        let lost = s.store.commit_turn(&lease, late.clone()).await;
        like!("a late turn is lost", lost, Err(Error::LeaseLost))?;
        s.has_state("nothing is left", None).await?;

        s.set_state(json("new")).await?;
        let lease = s.fresh_lease().await?;
        let refused = s.store.commit_turn(&lease, late).await;
        like!("no revision outlives its state", refused, Err(Error::Conflict(_)))?;
        s.store.erase(&erasure).await?;
    }
    Ok(())
}
