//! Broken stores for the cases of streams, which need the crumb log and the runtime store together.

use std::collections::HashMap;
use std::sync::Mutex;

use storewright::sessions::*;

use super::prelude::*;

pub fn flaws() -> Vec<Flaw> {
    let first_owner = Mutex::new(None);
    vec![
        Flaw::new(Law::StreamOrder, "stores a repeat again").append_stream(
            async |s, lease, batch| {
                let before =
                    s.read_stream(&lease.owner, &lease.conversation, START, Limit::MAX).await?;
                s.append_stream(lease, batch.clone()).await?;
                match s.read_stream(&lease.owner, &lease.conversation, START, Limit::MAX).await?
                    == before
                {
                    true => {
                        s.append_stream(
                            lease,
                            StreamBatch::new(batch.number() + 1, batch.parts().to_vec())?,
                        )
                        .await
                    }
                    false => Ok(()),
                }
            },
        ),
        Flaw::new(Law::StreamOrder, "drops a batch after a hole, silently").append_stream(
            async |s, lease, batch| match s.append_stream(lease, batch).await {
                Err(Error::Conflict(_)) => Ok(()),
                other => other,
            },
        ),
        with_events(Law::StreamOrder, "trims text", |events| {
            for event in events {
                if let StreamChange::Text(text) = &mut event.change {
                    *text = text.trim().to_owned();
                }
            }
        }),
        with_events(Law::StreamOrder, "credits every event to the first turn", |events| {
            let first = events.first().map(|event| event.item);
            events.iter_mut().for_each(|event| event.item = first.unwrap());
        }),
        with_events(Law::StreamOrder, "takes the item for the run", |events| {
            events.iter_mut().for_each(|event| event.run = event.item.into());
        }),
        Flaw::new(Law::StreamResume, "includes the last one seen").change_argument(
            |after: &mut Option<StreamOffset>| {
                *after =
                    after.map(|at| StreamOffset::new(at.epoch(), at.sequence().saturating_sub(1)));
            },
        ),
        Flaw::new(Law::StreamResume, "gives a newcomer every old turn")
            .change_argument(|after: &mut Option<StreamOffset>| *after = after.or(START)),
        Flaw::new(Law::StreamResume, "starts a newcomer in the middle of a turn").read_stream(
            async |s, owner, chat, after, limit| {
                let now = s.read_stream(owner, chat, None, Limit::MAX).await?.end();
                s.read_stream(owner, chat, after.or(Some(now)), limit).await
            },
        ),
        Flaw::new(Law::StreamFenced, "tells a stale writer nothing").append_stream(
            async |s, lease, batch| match s.append_stream(lease, batch).await {
                Err(Error::LeaseLost) => Ok(()),
                other => other,
            },
        ),
        knows_writers_by_item(),
        with_events(Law::StreamReset, "splices two attempts", |events| {
            events.retain(|event| event.change != StreamChange::Reset);
        }),
        with_events(Law::StreamReset, "resets only when a retry streams", |events| {
            let is_told = |at: usize| {
                matches!(events.get(at + 1).map(|it| &it.change), Some(StreamChange::Text(_)))
            };
            let kept = events
                .iter()
                .enumerate()
                .filter(|(at, it)| it.change != StreamChange::Reset || is_told(*at));
            *events = kept.map(|(_, event)| event.clone()).collect();
        }),
        with_events(Law::StreamEnd, "ends only a turn that commits", |events| {
            events
                .retain(|it| !matches!(it.change, StreamChange::End(end) if end != TurnEnd::Done));
        }),
        with_events(Law::StreamEnd, "takes every end for a commit", |events| {
            for event in events.iter_mut().filter(|it| matches!(it.change, StreamChange::End(_))) {
                event.change = StreamChange::End(TurnEnd::Done);
            }
        }),
        with_events(Law::StreamEnd, "puts the end before the last token", |events| {
            if let [.., token, end] = &mut events[..]
                && matches!(end.change, StreamChange::End(_))
            {
                std::mem::swap(&mut token.change, &mut end.change);
            }
        }),
        Flaw::new(Law::StreamGone, "goes on after a gap").read_stream(
            async |s, owner, chat, after, limit| match s
                .read_stream(owner, chat, after, limit)
                .await
            {
                Err(Error::Gone(_)) => s.read_stream(owner, chat, START, limit).await,
                other => other,
            },
        ),
        Flaw::new(Law::StreamGone, "has offsets that fit any stream").read_stream(
            async |s, owner, chat, after, limit| {
                let epoch = s.read_stream(owner, chat, None, limit).await?.start.epoch();
                let moved = |at: StreamOffset| match at {
                    StreamOffset::START => at,
                    _ => StreamOffset::new(epoch, at.sequence()),
                };
                s.read_stream(owner, chat, after.map(moved), limit).await
            },
        ),
        Flaw::new(Law::StreamGone, "purges a turn in progress").purge_crumbs(async |s, purge| {
            let Scope::Owner(owner) = &purge.scope else { return s.purge_crumbs(purge).await };
            s.erase_crumbs(owner, Limit::MAX).await.map(|rows| rows.min(1))
        }),
        Flaw::new(Law::OwnerIsolation, "reads a stream by its conversation alone")
            .change_argument_in(move |method, owner: &mut Owner| {
                if method == "read_stream" {
                    *owner = first_owner.lock().unwrap().get_or_insert(owner.clone()).clone();
                }
            }),
        Flaw::new(Law::KeyExact, "ignores a space after a conversation's name")
            .change_argument(|chat: &mut ConversationId| *chat = id(chat.as_str().trim_end())),
        cached(Law::OwnerErase),
        cached(Law::SessionCascade),
    ]
}

const START: Option<StreamOffset> = Some(StreamOffset::START);

/// A store that changes the events of each page.
fn with_events(law: Law, name: &str, change: fn(&mut Vec<StreamEvent>)) -> Flaw {
    Flaw::new(law, name).read_stream(async move |s, owner, chat, after, limit| {
        let mut page = s.read_stream(owner, chat, after, limit).await?;
        change(&mut page.events);
        Ok(page)
    })
}

/// A store that lets an item's stale writer use the lease of its current one.
fn knows_writers_by_item() -> Flaw {
    let latest = Mutex::new(HashMap::new());
    Flaw::new(Law::StreamFenced, "knows a writer by its item").append_stream(
        async move |s, lease, batch| {
            if s.holds(lease) {
                latest.lock().unwrap().insert(lease.item, lease.clone());
            }
            let current = latest.lock().unwrap().get(&lease.item).cloned();
            s.append_stream(current.as_ref().unwrap_or(lease), batch).await
        },
    )
}

/// A store that keeps a copy of each stream where no erasure reaches.
fn cached(law: Law) -> Flaw {
    let copies = Mutex::new(HashMap::new());
    Flaw::new(law, "keeps a copy of the stream").read_stream(
        async move |s, owner, chat, after, limit| {
            let page = s.read_stream(owner, chat, after, limit).await?;
            let mut copies = copies.lock().unwrap();
            if !page.events.is_empty() {
                copies.insert((chat.clone(), after), page.clone());
            }
            Ok(copies.get(&(chat.clone(), after)).cloned().unwrap_or(page))
        },
    )
}
