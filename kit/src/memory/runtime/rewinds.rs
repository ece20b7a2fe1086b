//! Rewinds and summaries. No message here is ever edited, so a summary stands while its last one does.

use jiff::Timestamp;

use super::history::History;
use crate::runtime::{HistorySummary, Message, MessageId, Turn};
use crate::{ConversationId, Owner, Result, Written};

impl History {
    /// Refuses a turn whose rewind or messages cannot be written.
    pub(super) fn check_turn(&self, owner: &Owner, id: &ConversationId, turn: &Turn) -> Result<()> {
        let end = match turn.rewinds_to() {
            Some(to) => self.position_of(owner, id, to).ok_or_else(|| to.not_in_history())?,
            None => u64::MAX,
        };
        self.check(owner, id, turn.messages(), end)
    }

    /// Writes the rewind, the summary and the messages of a turn that has been checked.
    pub(super) fn commit(
        &mut self,
        (owner, id): (&Owner, &ConversationId),
        turn: &Turn,
        now: Timestamp,
    ) -> Vec<Written<Message>> {
        if let Some(from) = turn.rewinds_to().and_then(|to| self.position_of(owner, id, to)) {
            if self.summarized_through(owner, id) >= Some(from) {
                self.summaries.remove(owner, id);
            }
            while self.remove_first_from(owner, id, from).is_some() {}
        }
        let summary = turn.summary().filter(|(through, _)| {
            self.position_of(owner, id, through.message()) > self.summarized_through(owner, id)
        });
        let summary =
            summary.map(|(end, content)| HistorySummary::new(end.clone(), content.clone()));
        self.summaries.set(owner, id, summary);
        self.append(owner, id, turn.messages(), now)
    }

    /// A summary outlasts the messages that it covers, unless the trim was to `keep` none at all.
    pub(super) fn after_trim(&mut self, owner: &Owner, id: &ConversationId, keep: u32) {
        let is_end_left = self.summarized_through(owner, id).is_some();
        let kept = self.summaries.remove(owner, id).filter(|_| keep > 0).map(|summary| {
            HistorySummary { through: summary.through.filter(|_| is_end_left), ..summary }
        });
        self.summaries.set(owner, id, kept);
    }

    fn summarized_through(&self, owner: &Owner, id: &ConversationId) -> Option<u64> {
        self.position_of(owner, id, self.summaries.get(owner, id)?.through.as_ref()?.message())
    }

    fn position_of(&self, owner: &Owner, id: &ConversationId, message: &MessageId) -> Option<u64> {
        let mut messages = self.thread(owner, id)?.messages.iter();
        messages.rfind(|(_, it)| it.id == *message).map(|(position, _)| *position)
    }
}
