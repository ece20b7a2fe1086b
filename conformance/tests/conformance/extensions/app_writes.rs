use super::prelude::*;

pub fn flaws() -> Vec<Flaw> {
    let flaw = |name| Flaw::new(Law::TurnAppWrites, name);
    vec![
        flaw("drops the writes").change_argument(|turn: &mut Turn| *turn = with_writes(turn, [])),
        flaw("runs them last first").change_argument(|turn: &mut Turn| {
            *turn = with_writes(turn, turn.app_writes().iter().rev().cloned());
        }),
        flaw("sets no limit on their time").change_argument(|turn: &mut Turn| {
            *turn = with_writes(turn, turn.app_writes().to_vec());
        }),
        flaw("runs them before it checks the lease").commit_turn(async |s, lease, turn| {
            if !s.holds(lease) {
                run(&turn)?;
            }
            s.commit_turn(lease, turn).await
        }),
        flaw("runs them after the commit").commit_turn(async |s, lease, turn| {
            let outcome = s.commit_turn(lease, with_writes(&turn, [])).await?;
            if outcome != TurnOutcome::AlreadyCommitted {
                run(&turn)?;
            }
            Ok(outcome)
        }),
        flaw("commits without one that fails").commit_turn(async |s, lease, turn| {
            match s.commit_turn(lease, turn.clone()).await {
                Err(Error::Conflict(_)) => s.commit_turn(lease, with_writes(&turn, [])).await,
                other => other,
            }
        }),
    ]
}

fn run(turn: &Turn) -> Result<()> {
    turn.app_writes().iter().filter_map(AppWrite::run_check).collect()
}

/// The messages and the outbound items of `turn`, with other writes and the usual limit.
fn with_writes(turn: &Turn, writes: impl IntoIterator<Item = AppWrite>) -> Turn {
    let other = turn.messages().iter().cloned().try_fold(Turn::new(), Turn::append);
    let other = turn.outbound().iter().cloned().try_fold(other.unwrap(), Turn::send);
    writes.into_iter().try_fold(other.unwrap(), Turn::execute).unwrap()
}
