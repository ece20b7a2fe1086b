use super::conversation::{plain, write_apart};
use super::prelude::*;

/// A store that rewinds to the message that `pick` chooses, given the history and the place in it of
/// the one that was asked for.
fn rewinds_to(name: &str, pick: fn(&[Message], usize) -> Option<&Message>) -> Flaw {
    Flaw::new(Law::HistoryRewind, name).commit_turn(async move |s, lease, turn| {
        let page = PageRequest::first(Limit::MAX);
        let all = s.messages(&lease.owner, &lease.conversation, Order::OldestFirst, page).await?;
        let Some(at) = all.records.iter().position(|it| Some(&it.id) == turn.rewinds_to()) else {
            return s.commit_turn(lease, turn).await;
        };
        match pick(&all.records, at) {
            Some(message) => s.commit_turn(lease, plain(&turn).rewind(&message.id)?).await,
            None => s.commit_turn(lease, plain(&turn)).await,
        }
    })
}

pub fn flaws() -> Vec<Flaw> {
    let flaw = |name| Flaw::new(Law::HistoryRewind, name);
    vec![
        flaw("never rewinds").change_argument(|turn: &mut Turn| *turn = plain(turn)),
        rewinds_to("keeps the message itself", |all, at| all.get(at + 1)),
        rewinds_to("takes back everything", |all, _| all.first()),
        rewinds_to("keeps the first message", |all, at| all.get(at.max(1))),
        rewinds_to("takes the tool calls before the message too", |all, at| {
            let is_traffic =
                |it: &&Message| it.role == Role::Tool || it.content.value().is_object();
            all[..at].iter().rev().take_while(is_traffic).last().or(all.get(at))
        }),
        flaw("ignores a rewind that appends nothing").change_argument(|turn: &mut Turn| {
            if turn.messages().is_empty() {
                *turn = plain(turn);
            }
        }),
        flaw("appends although the message is missing").commit_turn(async |s, lease, turn| match s
            .commit_turn(lease, turn.clone())
            .await
        {
            Err(Error::NotFound(_)) => s.commit_turn(lease, plain(&turn)).await,
            outcome => outcome,
        }),
        flaw("rewinds before it checks the lease").commit_turn(async |s, lease, turn| {
            if let Some(to) = turn.rewinds_to().filter(|_| !s.holds(lease)) {
                write_apart(s, lease, Turn::new().rewind(to)?).await.ok();
            }
            s.commit_turn(lease, turn).await
        }),
        flaw("keeps the rewind of a turn that is a conflict").commit_turn(
            async |s, lease, turn| {
                let outcome = s.commit_turn(lease, turn.clone()).await;
                if let (Err(Error::Conflict(_)), Some(to)) = (&outcome, turn.rewinds_to()) {
                    write_apart(s, lease, Turn::new().rewind(to)?).await?;
                }
                outcome
            },
        ),
        flaw("clears the conversations whose ids start with this one's").commit_turn(
            async |s, lease, turn| {
                if turn.rewinds_to().is_some() {
                    s.clear_messages(&lease.owner, &id(&format!("{}:z", lease.conversation)))
                        .await?;
                }
                s.commit_turn(lease, turn).await
            },
        ),
    ]
}
