use super::conversation::{CARELESS, Cache, EXACT, plain, write_apart};
use super::prelude::*;

fn flaw(name: &str) -> Flaw {
    Flaw::new(Law::HistorySummary, name)
}

/// A store that keeps the summary of a turn that is refused with an error which `is_ignored`.
fn summarizes_despite(name: &str, is_ignored: fn(&Error) -> bool) -> Flaw {
    flaw(name).commit_turn(async move |s, lease, turn| {
        let outcome = s.commit_turn(lease, turn.clone()).await;
        if let Some((through, summary)) = turn.summary()
            && outcome.as_ref().is_err_and(is_ignored)
        {
            write_apart(s, lease, Turn::new().summarize(through, summary.clone())?).await?;
        }
        outcome
    })
}

pub fn flaws() -> Vec<Flaw> {
    let (written, seen) = (Cache::new(), Cache::new());
    let read = written.clone();
    let mut flaws = vec![
        flaw("never summarizes").history_summary(async |_, _, _| Ok(None)),
        flaw("forgets where it ends").history_summary(async |s, owner, id| {
            let mut summary = s.history_summary(owner, id).await?;
            summary.iter_mut().for_each(|summary| summary.through = None);
            Ok(summary)
        }),
        flaw("loses it with its last message").history_summary(async |s, owner, id| {
            Ok(s.history_summary(owner, id).await?.filter(|summary| summary.through.is_some()))
        }),
        flaw("deletes what it covers").commit_turn(async |s, lease, turn| {
            let (owner, id) = (&lease.owner, &lease.conversation);
            let outcome = s.commit_turn(lease, turn).await?;
            let rest = s.history_window(owner, id, Window::newest(Limit::MAX)).await?.messages;
            s.trim_messages(owner, id, rest.len() as u32).await.map(|_| outcome)
        }),
        flaw("lets the last one win")
            .commit_turn(async move |s, lease, turn| {
                let outcome = s.commit_turn(lease, turn.clone()).await?;
                let new =
                    turn.summary().map(|(end, it)| HistorySummary::new(end.clone(), it.clone()));
                written.or_last(EXACT(&lease.owner, &lease.conversation), new);
                Ok(outcome)
            })
            .history_summary(async move |s, owner, id| {
                let stored = s.history_summary(owner, id).await?;
                let last = stored.as_ref().and_then(|it| it.through.as_ref());
                Ok(last.and_then(|_| read.or_last(EXACT(owner, id), None)).or(stored))
            }),
        flaw("drops the turn of a stale one").commit_turn(async |s, lease, turn| {
            let has_one = s.history_summary(&lease.owner, &lease.conversation).await?.is_some();
            match turn.summary().filter(|_| has_one) {
                Some((end, it)) => {
                    s.commit_turn(lease, Turn::new().summarize(end, it.clone())?).await
                }
                None => s.commit_turn(lease, turn).await,
            }
        }),
        flaw("loses NUL").change_argument(|turn: &mut Turn| {
            if let Some((end, it)) = turn.summary().filter(|_| turn.rewinds_to().is_none()) {
                *turn = plain(turn).summarize(end, without_nul(it)).unwrap();
            }
        }),
        flaw("never retires it").history_summary(async move |s, owner, id| {
            Ok(seen.or_last(EXACT(owner, id), s.history_summary(owner, id).await?))
        }),
        summarizes_despite("keeps a conflict's", |error| matches!(error, Error::Conflict(_))),
        summarizes_despite("needs no lease", |error| matches!(error, Error::LeaseLost)),
    ];
    flaws.extend(CARELESS.map(|(name, naming)| {
        let seen = Cache::new();
        flaw(name).history_summary(async move |s, owner, id| {
            Ok(seen.or_anothers(naming, (owner, id), s.history_summary(owner, id).await?))
        })
    }));
    flaws
}
