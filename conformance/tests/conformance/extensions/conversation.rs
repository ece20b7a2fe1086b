//! What the broken stores for rewinds, summaries and state share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::prelude::*;

/// `turn` without its rewind, its summary and its state.
pub fn plain(turn: &Turn) -> Turn {
    let mut plain = Turn::new();
    plain = turn.messages().iter().fold(plain, |all, it| all.append(it.clone()).unwrap());
    plain = turn.outbound().iter().fold(plain, |all, it| all.send(it.clone()).unwrap());
    plain = turn.handoffs().iter().fold(plain, |all, it| all.hand_off(it.clone()).unwrap());
    turn.approvals().iter().fold(plain, |all, it| all.request_approval(it.clone()).unwrap())
}

/// Commits `part` in the conversation of `lease`, as a write of its own that needs no lease.
pub async fn write_apart(s: &MemoryStore, lease: &Lease, part: Turn) -> Result<TurnOutcome> {
    let queue: QueueName = id(MessageId::generate().as_str());
    let event = NewItem::new(queue.clone(), lease.conversation.clone(), id("k"), blank());
    s.enqueue_inbound(&lease.owner, event).await?;
    let claims = s.claim(Direction::Inbound, ClaimRequest::new(queue, id("apart"))).await?;
    s.commit_turn(&claims.claimed[0].lease, part).await
}

/// The name under which a broken store keeps something of a conversation's.
pub type Naming = fn(&Owner, &ConversationId) -> String;

pub const EXACT: Naming = |owner, id| format!("{:?}", (owner, id));

/// Names that several conversations share.
pub const CARELESS: [(&str, Naming); 3] = [
    ("ignores the owner", |_, id| id.to_string()),
    ("ignores the conversation", |owner, _| owner.to_string()),
    ("ignores trailing spaces", |owner, id| format!("{:?}", (owner, id.as_str().trim_end()))),
];

/// Remembers the last value under each name.
#[derive(Clone)]
pub struct Cache<T>(Arc<Mutex<HashMap<String, T>>>);

impl<T: Clone> Cache<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// `value` if there is one, and otherwise the last that there was.
    pub fn or_last(&self, name: String, value: Option<T>) -> Option<T> {
        let mut all = self.0.lock().unwrap();
        all.extend(value.map(|value| (name.clone(), value)));
        all.get(&name).cloned()
    }
}

impl<T: Clone> Cache<(String, T)> {
    /// A conversation's `own` value, or else the last one of another conversation with the same name.
    pub fn or_anothers(
        &self,
        naming: Naming,
        (owner, id): (&Owner, &ConversationId),
        own: Option<T>,
    ) -> Option<T> {
        let last = self.or_last(naming(owner, id), own.clone().map(|own| (EXACT(owner, id), own)));
        own.or(last.filter(|(whose, _)| *whose != EXACT(owner, id)).map(|(_, value)| value))
    }
}
