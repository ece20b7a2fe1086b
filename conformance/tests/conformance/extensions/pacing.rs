use super::prelude::*;

fn debounce(change: fn(&mut Debounce)) -> impl Fn(&mut ClaimRequest) {
    move |request| request.debounce.iter_mut().for_each(change)
}

/// Ends each interrupted lease as `instead` says.
fn interrupts_by(name: &str, instead: fn(Lease) -> Settlement) -> Flaw {
    Flaw::new(Law::InterruptRestart, name).change_argument(move |all: &mut Batch<Settlement>| {
        let changed = all.iter().map(|one| match one.action() {
            Settle::Interrupt => instead(one.lease().clone()),
            _ => one.clone(),
        });
        *all = Batch::new(changed).unwrap();
    })
}

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::DebounceQuiet, "does not wait")
            .change_argument(|it: &mut ClaimRequest| it.debounce = None),
        Flaw::new(Law::DebounceQuiet, "has no longest wait")
            .change_argument(debounce(|it| it.longest = Duration::MAX)),
        Flaw::new(Law::DebounceQuiet, "counts from the oldest")
            .change_argument(debounce(|it| it.longest = it.quiet)),
        Flaw::new(Law::DebounceQuiet, "claims, and then gives back")
            .also(Law::DebounceReplay)
            .claim(async |s, from, mut request| {
                let (Some(debounce), now) = (request.debounce.take(), s.current_time().await?)
                else {
                    return s.claim(from, request).await;
                };
                let mut claims = s.claim(from, request).await?;
                for claim in std::mem::take(&mut claims.claimed) {
                    let Item { created_at, .. } = claim.item;
                    match Duration::try_from(
                        debounce.ends(created_at, created_at).duration_since(now),
                    ) {
                        Ok(wait) if !wait.is_zero() => {
                            _ = s.settle_one(Settlement::release(claim.lease, wait)).await?
                        }
                        _ => claims.claimed.push(claim),
                    }
                }
                Ok(claims)
            }),
        Flaw::new(Law::DebounceReplay, "shows a replay all that waits").waiting_behind(
            async |s, lease, _| {
                let query =
                    ItemQuery::new(lease.direction, lease.queue.clone(), ItemState::Pending);
                Ok(s.items(&lease.owner, query, PageRequest::default()).await?.records)
            },
        ),
        Flaw::new(Law::InterruptNotice, "hears nothing")
            .has_new_message(async |_, turns| Ok(vec![false; turns.len()])),
        Flaw::new(Law::InterruptNotice, "forgets what the turn has").change_argument(
            |turns: &mut Batch<Watch>| {
                *turns =
                    Batch::new(turns.iter().map(|it| Watch::new(it.lease.clone(), 0))).unwrap();
            },
        ),
        Flaw::new(Law::InterruptNotice, "hears of any item").has_new_message(async |s, turns| {
            let mut answers = Vec::new();
            for turn in &turns {
                let behind = s.waiting_behind(&turn.lease, Limit::MAX).await;
                answers.push(behind.is_ok_and(|all| all.len() > turn.absorbed));
            }
            Ok(answers)
        }),
        interrupts_by("only releases", |lease| Settlement::release(lease, Duration::ZERO)),
        interrupts_by("spends an attempt", |lease| {
            Settlement::retry(lease, "interrupted", Duration::ZERO)
        }),
        interrupts_by("drops the message", Settlement::complete),
    ]
}
