//! One value for each conversation, such as its summary or its state.

use std::collections::BTreeMap;

use crate::runtime::Erasure;
use crate::{ConversationId, Owner};

pub(super) struct Latest<T>(BTreeMap<Owner, BTreeMap<ConversationId, T>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Latest<T> {
    pub fn get(&self, owner: &Owner, conversation: &ConversationId) -> Option<&T> {
        self.0.get(owner)?.get(conversation)
    }

    /// Replaces a conversation's value, if there is a `next` one.
    pub fn set(&mut self, owner: &Owner, conversation: &ConversationId, next: Option<T>) {
        if let Some(next) = next {
            self.0.entry(owner.clone()).or_default().insert(conversation.clone(), next);
        }
    }

    pub fn remove(&mut self, owner: &Owner, conversation: &ConversationId) -> Option<T> {
        let values = self.0.get_mut(owner)?;
        let removed = values.remove(conversation);
        if values.is_empty() {
            self.0.remove(owner);
        }
        removed
    }

    /// Removes one value that `erasure` covers, if there is any.
    pub fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let first = self.0.get(&erasure.owner)?.keys().next();
        let conversation = erasure.conversation.as_ref().or(first)?.clone();
        self.remove(&erasure.owner, &conversation).map(drop)
    }
}
