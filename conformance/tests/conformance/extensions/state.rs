use super::conversation::{CARELESS, Cache, EXACT, plain, write_apart};
use super::prelude::*;

fn flaw(name: &str) -> Flaw {
    Flaw::new(Law::TurnState, name)
}

/// Commits `turn` as though it had read the present state.
async fn overwrite(s: &MemoryStore, lease: &Lease, turn: Turn) -> Result<TurnOutcome> {
    let Some(new) = turn.state().cloned() else { return s.commit_turn(lease, turn).await };
    let now = s.conversation_state(&lease.owner, &lease.conversation).await?;
    s.commit_turn(lease, turn.set_state(new.value, now.map(|state| state.revision))?).await
}

/// A store that keeps the state of a turn that is refused with an error which `is_ignored`.
fn sets_despite(name: &str, is_ignored: fn(&Error) -> bool) -> Flaw {
    flaw(name).commit_turn(async move |s, lease, turn| {
        let outcome = s.commit_turn(lease, turn.clone()).await;
        if let Some(new) = turn.state().filter(|_| outcome.as_ref().is_err_and(is_ignored)) {
            write_apart(s, lease, Turn::new().set_state(new.value.clone(), new.seen)?).await.ok();
        }
        outcome
    })
}

pub fn flaws() -> Vec<Flaw> {
    let seen = Cache::new();
    let mut flaws = vec![
        flaw("never sets it").change_argument(|turn: &mut Turn| *turn = plain(turn)),
        flaw("lets the last one win").commit_turn(overwrite),
        flaw("does not check a first state").commit_turn(async |s, lease, turn| {
            match turn.state().is_some_and(|new| new.seen.is_none()) {
                true => overwrite(s, lease, turn).await,
                false => s.commit_turn(lease, turn).await,
            }
        }),
        flaw("compares only the count of writes").commit_turn(async |s, lease, turn| {
            let now = s.conversation_state(&lease.owner, &lease.conversation).await?;
            let seen = turn.state().and_then(|new| new.seen);
            match seen.map(count) == now.map(|state| count(state.revision)) {
                true => overwrite(s, lease, turn).await,
                false => s.commit_turn(lease, turn).await,
            }
        }),
        flaw("the check of the revision races").commit_turn(async |s, lease, turn| {
            if let Some(new) = turn.state().filter(|_| s.holds(lease)) {
                new.replace(
                    s.conversation_state(&lease.owner, &lease.conversation).await?.as_ref(),
                )?;
                gap();
            }
            overwrite(s, lease, turn).await
        }),
        flaw("commits the rest of a stale turn").commit_turn(async |s, lease, turn| {
            match s.commit_turn(lease, turn.clone()).await {
                Err(Error::Conflict(_)) => s.commit_turn(lease, plain(&turn)).await,
                outcome => outcome,
            }
        }),
        flaw("loses NUL").change_argument(|turn: &mut Turn| {
            if let Some(new) = turn.state() {
                *turn = plain(turn).set_state(without_nul(&new.value), new.seen).unwrap();
            }
        }),
        flaw("outlives an erasure").conversation_state(async move |s, owner, id| {
            Ok(seen.or_last(EXACT(owner, id), s.conversation_state(owner, id).await?))
        }),
        sets_despite("keeps a conflict's", |error| matches!(error, Error::Conflict(_))),
        sets_despite("needs no lease", |error| matches!(error, Error::LeaseLost)),
    ];
    flaws.extend(CARELESS.map(|(name, naming)| {
        let seen = Cache::new();
        flaw(name).conversation_state(async move |s, owner, id| {
            Ok(seen.or_anothers(naming, (owner, id), s.conversation_state(owner, id).await?))
        })
    }));
    flaws
}
