use super::prelude::*;

/// The timers of `turn` after `change`, and its items for later.
fn rebuilt(turn: &Turn, change: impl Fn(Vec<TimerChange>) -> Vec<TimerChange>) -> Result<Turn> {
    let mut next = Turn::new();
    for change in change(turn.timer_changes().to_vec()) {
        next = match change {
            TimerChange::Set(timer) => next.set_timer(timer)?,
            TimerChange::Cancel(name) => next.cancel_timer(name)?,
        };
    }
    for LaterItem { direction, item, due, .. } in turn.later_items().iter().cloned() {
        next = match direction {
            Direction::Inbound => next.hand_off_later(item, due)?,
            Direction::Outbound => next.send_later(item, due)?,
        };
    }
    Ok(next)
}

async fn pending(
    s: &MemoryStore,
    owner: &Owner,
    conversation: &ConversationId,
) -> Result<Vec<PendingTimer>> {
    Ok(s.timers(owner, conversation, PageRequest::first(Limit::MAX)).await?.records)
}

fn again(timer: PendingTimer) -> NewTimer {
    let mut new = NewTimer::new(timer.name, timer.due, timer.payload);
    new.ends_on_message = timer.ends_on_message;
    new
}

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::TimerOnce, "keeps whole seconds").change_argument(|timer: &mut NewTimer| {
            if let When::At(at) = &mut timer.due {
                *at = Timestamp::from_second(at.as_second()).unwrap();
            }
        }),
        Flaw::new(Law::TimerOnce, "ignores its limit").change_argument_in(
            |call, limit: &mut Limit| {
                *limit = if call == "fire_timers" { Limit::MAX } else { *limit };
            },
        ),
        Flaw::new(Law::TimerOnce, "fires every owner's")
            .fire_timers(async |s, _, limit| s.fire_timers(&Scope::All, limit).await),
        Flaw::new(Law::TimerOnce, "erasure spares timers").erase_batch(async |s, erasure| {
            let Some(id) = &erasure.conversation else { return s.erase_batch(erasure).await };
            let timers = pending(s, &erasure.owner, id).await?;
            s.erase(erasure).await?;
            for timer in timers {
                s.set_timer(&erasure.owner, &timer.queue.clone(), id, again(timer)).await?;
            }
            Ok(0)
        }),
        Flaw::new(Law::TimerReplace, "folds the case of names")
            .change_argument(|timer: &mut NewTimer| lower_case(&mut timer.name)),
        Flaw::new(Law::TimerReplace, "keeps the first of a name").set_timer(
            async |s, owner, queue, id, new| {
                let mut all = pending(s, owner, id).await?.into_iter();
                match all.find(|it| it.name == new.name && it.queue == *queue) {
                    Some(first) => Ok(first),
                    None => s.set_timer(owner, queue, id, new).await,
                }
            },
        ),
        Flaw::new(Law::TimerReplace, "leaves a fired event").cancel_timer(
            async |s, owner, queue, id, name| {
                let is_pending = pending(s, owner, id).await?.iter().any(|it| it.name == *name);
                Ok(is_pending && s.cancel_timer(owner, queue, id, name).await?)
            },
        ),
        Flaw::new(Law::TimerReplace, "cancels in every queue").cancel_timer(
            async |s, owner, queue, id, name| {
                for other in pending(s, owner, id).await?.iter().filter(|it| it.queue != *queue) {
                    s.cancel_timer(owner, &other.queue, id, name).await?;
                }
                s.cancel_timer(owner, queue, id, name).await
            },
        ),
        Flaw::new(Law::TimerMessage, "no message ends one")
            .change_argument(|timer: &mut NewTimer| timer.ends_on_message = false),
        Flaw::new(Law::TimerMessage, "a message ends any")
            .change_argument(|timer: &mut NewTimer| timer.ends_on_message = true),
        Flaw::new(Law::TimerMessage, "a repeat or a reply ends one").enqueue(
            async |s, to, owner, items| {
                for item in &items {
                    for timer in pending(s, owner, &item.conversation).await? {
                        if timer.ends_on_message && timer.queue == item.queue {
                            s.cancel_timer(owner, &item.queue, &item.conversation, &timer.name)
                                .await?;
                        }
                    }
                }
                s.enqueue(to, owner, items).await
            },
        ),
        Flaw::new(Law::TimerMessage, "sets a turn's timers after it")
            .also(Law::TimerTurn)
            .commit_turn(async |s, lease, turn| {
                let outcome = s.commit_turn(lease, turn.clone()).await?;
                for change in turn.timer_changes() {
                    if let TimerChange::Set(timer) = change {
                        s.set_timer(&lease.owner, &lease.queue, &lease.conversation, timer.clone())
                            .await?;
                    }
                }
                Ok(outcome)
            }),
        Flaw::new(Law::TimerLater, "enqueues at once")
            .change_argument(|due: &mut When| *due = Duration::ZERO.into()),
        Flaw::new(Law::TimerLater, "gives each repeat a key of its own").change_argument(
            |item: &mut NewItem| item.key = id(&format!("{}-{}", item.key, ItemId::generate())),
        ),
        Flaw::new(Law::TimerLater, "cannot cancel one").cancel_item(async |s, from, owner, id| {
            let is_scheduled =
                s.item(from, owner, id).await?.is_some_and(|it| it.state == ItemState::Scheduled);
            Ok(is_scheduled || s.cancel_item(from, owner, id).await?)
        }),
        Flaw::new(Law::TimerTurn, "cancels before it sets").commit_turn(async |s, lease, turn| {
            let sorted = |mut all: Vec<_>| {
                all.sort_by_key(|it| matches!(it, TimerChange::Set(_)));
                all
            };
            s.commit_turn(lease, rebuilt(&turn, sorted)?).await
        }),
        Flaw::new(Law::TimerTurn, "cancels outside the turn").commit_turn(
            async |s, lease, turn| {
                for change in turn.timer_changes() {
                    s.cancel_timer(&lease.owner, &lease.queue, &lease.conversation, change.name())
                        .await?;
                }
                s.commit_turn(lease, turn).await
            },
        ),
    ]
}
