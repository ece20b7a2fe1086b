//! A turn that goes back to an earlier message, for an edit or another try at an answer.

use super::{MessageId, Turn};
use crate::{ByteSize, Detail, Error, Result};

impl Turn {
    /// Takes `message` and all after it out of history. The turn's own messages follow what is left,
    /// whether they were added before this call or after it.
    ///
    /// `history.rewind`: this is part of the commit, so it happens with all of the turn or not at all.
    /// If `message` is not in the conversation's history, the commit is [`Error::NotFound`]. The keys of
    /// the messages that leave can be used again, and a summary that covers any of them is retired.
    ///
    /// An app's table that has branches keeps those messages on the old branch. Elsewhere they are
    /// deleted, and the commit is [`Error::Invalid`] rather than delete a row that the app wrote.
    pub fn rewind(mut self, message: &MessageId) -> Result<Self> {
        if self.rewind.replace(message.clone()).is_some() {
            return Err(Error::invalid("turn", "it can rewind only once"));
        }
        self.size.add("turn", message)?;
        Ok(self)
    }

    /// The first message that the turn [takes back](Self::rewind).
    pub fn rewinds_to(&self) -> Option<&MessageId> {
        self.rewind.as_ref()
    }
}

impl MessageId {
    /// The error of a call that names this message, where the conversation's history lacks it.
    /// A message that has left does not come back, so a worker gives its item up.
    pub fn not_in_history(&self) -> Error {
        let text = format!("no such message in the conversation's history: `{self}`");
        Error::NotFound(Detail::new(text)).into_final()
    }
}

impl ByteSize for MessageId {
    fn byte_size(&self) -> usize {
        0
    }
}
