use super::prelude::*;

/// Changes each fan-out of a turn that has nothing else.
fn fan_outs(law: Law, name: &str, change: fn(&mut FanOut)) -> Flaw {
    Flaw::new(law, name).change_argument(move |turn: &mut Turn| {
        if let [only] = turn.fan_outs()
            && Turn::new().fan_out(only.clone()).is_ok_and(|bare| bare == *turn)
        {
            let mut changed = only.clone();
            change(&mut changed);
            *turn = Turn::new().fan_out(changed).unwrap();
        }
    })
}

pub fn flaws() -> Vec<Flaw> {
    vec![
        fan_outs(Law::JoinChildren, "runs all on the first one's queue", |it| {
            let first = it.children.first().map(|child| child.queue.clone());
            it.children.iter_mut().for_each(|child| child.queue = first.clone().unwrap());
        }),
        Flaw::new(Law::JoinChildren, "starts the children of a refused turn").commit_turn(
            async |s, lease, turn| {
                let outcome = s.commit_turn(lease, turn.clone()).await;
                for child in
                    turn.fan_outs().iter().flat_map(|it| &it.children).filter(|_| outcome.is_err())
                {
                    let key = ItemId::generate().to_string();
                    s.enqueue_event(
                        &lease.owner,
                        &child.queue,
                        &lease.conversation,
                        key,
                        &child.payload,
                    )
                    .await?;
                }
                outcome
            },
        ),
        Flaw::new(Law::JoinChildren, "drops results").also(Law::JoinOnce).change_argument(
            |turn: &mut Turn| {
                if turn.result().is_some() {
                    *turn = Turn::new();
                }
            },
        ),
        fan_outs(Law::JoinOnce, "always waits for all", |it| it.when = JoinWhen::All),
        fan_outs(Law::JoinOnce, "never waits for all", |it| it.when = JoinWhen::First),
        fan_outs(Law::JoinOnce, "has no deadline", |it| it.deadline = None),
        fan_outs(Law::JoinOnce, "loses the context", |it| it.context = blank()),
        Flaw::new(Law::JoinOnce, "does not hear of a dead child").change_argument(
            |all: &mut Batch<Settlement>| {
                let changed = all.iter().map(|one| match one.action() {
                    Settle::GiveUp(_) => Settlement::release(one.lease().clone(), Duration::MAX),
                    _ => one.clone(),
                });
                *all = Batch::new(changed).unwrap();
            },
        ),
        Flaw::new(Law::JoinCancel, "takes a parent for finished").cancel_item(
            async |s, from, owner, id| match s.item(from, owner, id).await? {
                Some(item) if item.state == ItemState::Done => Ok(false),
                _ => s.cancel_item(from, owner, id).await,
            },
        ),
        Flaw::new(Law::JoinCancel, "cancels nothing by name").change_argument(|turn: &mut Turn| {
            if !turn.cancelled_fan_outs().is_empty() {
                *turn =
                    turn.fan_outs().iter().cloned().try_fold(Turn::new(), Turn::fan_out).unwrap();
            }
        }),
        Flaw::new(Law::JoinCancel, "erases the owner's other joins")
            .change_argument(|erasure: &mut Erasure| erasure.conversation = None),
    ]
}
