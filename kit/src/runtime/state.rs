//! One value for each conversation, which its turns replace.

use serde::{Deserialize, Serialize};

use super::Turn;
use crate::{Error, Json, Result, Revision};

/// A conversation's state, as its latest turn to [set](Turn::set_state) one left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConversationState {
    /// The state.
    pub value: Json,
    /// Names this value, for the turn that replaces it.
    pub revision: Revision,
}

/// The state that a turn sets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewState {
    /// The next state.
    pub value: Json,
    /// The revision that it was made from, or `None` if the conversation had no state.
    pub seen: Option<Revision>,
}

impl Turn {
    /// Replaces the conversation's state with `next`. `seen` is the revision of the state that it was
    /// made from, or `None` if there was none. Of several calls on one turn, the last counts.
    ///
    /// `turn.state`: if another turn has set the state since, the commit is a conflict, and a worker
    /// runs the handler again.
    pub fn set_state(mut self, next: Json, seen: Option<Revision>) -> Result<Self> {
        self.size.add("turn", &next)?;
        self.state = Some(NewState { value: next, seen });
        Ok(self)
    }

    /// The state to set.
    pub fn state(&self) -> Option<&NewState> {
        self.state.as_ref()
    }
}

impl NewState {
    /// What a store keeps in place of `stored`, or the conflict that refuses the turn.
    pub fn replace(&self, stored: Option<&ConversationState>) -> Result<ConversationState> {
        match stored.map(|stored| stored.revision) == self.seen {
            true => Ok(self.to_state()),
            false => Err(Self::overtaken()),
        }
    }

    pub(crate) fn to_state(&self) -> ConversationState {
        let revision = self.seen.map_or_else(Revision::first, Revision::next);
        ConversationState { value: self.value.clone(), revision }
    }

    pub(crate) fn overtaken() -> Error {
        Error::conflict("the conversation's state has changed since the turn read it").into_stale()
    }
}
