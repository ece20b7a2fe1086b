//! Erasure from every store at once.

use super::Data;
use crate::runtime::Erasure;

impl Data {
    /// Removes one record that `erasure` covers, if there is any. What is known to be a conversation's
    /// only by its runs goes before the records that tell those.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let (owner, conversation) = (&erasure.owner, erasure.conversation.as_ref());
        if self.operations.erase_schedule(owner, conversation) {
            return Some(());
        }
        let erased = match conversation {
            None => {
                self.runtime.erase_one(erasure).is_some()
                    || self.knowledge.erase_one(owner)
                    || self.operations.erase_one(owner)
                    || self.sessions.erase_one(owner)
            }
            Some(id) => {
                let is_empty =
                    !self.knowledge.has_entries(owner) && !self.sessions.has_crumbs(owner);
                let runs = if is_empty { Default::default() } else { self.runs_in(owner, id) };
                runs.iter().any(|run| self.knowledge.erase_entry(owner, run))
                    || self.sessions.erase_crumb((owner, id), &runs)
                    || self.runtime.erase_one(erasure).is_some()
                    || self.sessions.erase_one_in(owner, id)
            }
        };
        erased.then_some(())
    }
}
