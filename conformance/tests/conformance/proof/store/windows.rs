//! Where the naive store cuts a conversation.

use storewright::ByteSize;
use storewright::limits::BATCH_BYTES;
use storewright::prelude::*;

use super::columns::Flaw;
use crate::proof::faults::Fault::*;

/// A conversation's messages, oldest first.
pub struct Thread<'a>(pub Flaw, pub Vec<&'a Message>);

impl Thread<'_> {
    fn is_result(&self, message: &Message) -> bool {
        message.role == Role::Tool
            || (message.content.as_text().contains("tool_result")
                && !self.0.is(ResultsAreKnownOnlyByRole))
    }

    /// Whether the messages from `at` on have a call before their first result.
    fn is_whole(&self, at: usize) -> bool {
        let first = self.1[at..].iter().find(|it| it.role == Role::Assistant || self.is_result(it));
        first.is_none_or(|it| !self.is_result(it))
            || self.0.is(WindowOpensOnAnyUser)
            || self.0.is(TrimOpensOnAnyUser)
    }

    fn is_user(&self, at: usize) -> bool {
        self.1[at].role == Role::User && !self.is_result(self.1[at])
    }

    /// Where an exchange starts.
    fn exchanges(&self) -> Vec<usize> {
        let on_any = self.0.is(WindowOpensOnAssistant) || self.0.is(TrimOpensOnAssistant);
        (0..self.1.len()).filter(|at| (self.is_user(*at) || on_any) && self.is_whole(*at)).collect()
    }

    /// Where else it can be cut.
    fn steps(&self) -> Vec<usize> {
        let splits_run =
            |at: usize| self.1[at - 1..=at].iter().all(|it| it.role == Role::Assistant);
        (1..self.1.len()).filter(|at| self.is_whole(*at) && !splits_run(*at)).collect()
    }

    /// How many of the oldest a trim to `keep` removes.
    pub fn surplus(&self, keep: usize) -> usize {
        let most = self.1.len().saturating_sub(keep);
        let latest = |places: Vec<usize>| places.into_iter().rfind(|at| *at <= most);
        match self.0.0 {
            _ if keep == 0 || self.1.is_empty() => most,
            Some(TrimCutsAnywhere) => most,
            Some(TrimKeepsLess) => {
                self.exchanges().into_iter().find(|at| *at >= most).unwrap_or(self.1.len())
            }
            _ if (0..=most).any(|at| self.is_user(at)) => latest(self.exchanges()).unwrap_or(0),
            _ => latest(self.steps()).unwrap_or(0),
        }
    }

    pub fn window(mut self, window: Window) -> Recent {
        let f = self.0;
        if f.is(WindowTakesOldest) {
            self.1.truncate(window.limit.get());
        }
        let budget = window.max_bytes.filter(|_| !f.is(WindowIgnoresBytes));
        let (mut left, mut fits_from) =
            (budget.unwrap_or(BATCH_BYTES).min(BATCH_BYTES), self.1.len());
        while fits_from > 0 && self.1.len() - fits_from < window.limit.get() {
            let message = self.1[fits_from - 1];
            let uncounted =
                if f.is(WindowIgnoresMetadata) { message.metadata.byte_size() } else { 0 };
            match left.checked_sub(message.byte_size() - uncounted) {
                Some(rest) => left = rest,
                None if f.is(WindowSkipsLargeMessages) => drop(self.1.remove(fits_from - 1)),
                None => break,
            }
            fits_from -= 1;
        }
        let (from, is_partial) = self.opening(fits_from);
        let mut recent = Recent::default();
        recent.messages = self.1[from..].iter().copied().cloned().collect();
        recent.is_over_budget = from < fits_from && !f.is(WindowHidesThatItIsOver);
        recent.is_partial = is_partial;
        if f.is(WindowIsNewestFirst) {
            recent.messages.reverse();
        }
        recent
    }

    /// Where a window opens if the messages from `fits_from` on fit, and whether it is partial.
    fn opening(&self, fits_from: usize) -> (usize, bool) {
        let best = |places: Vec<usize>| {
            places.iter().find(|at| **at >= fits_from).or(places.last()).copied()
        };
        let start = self.1.iter().take_while(|it| self.is_result(it)).count();
        match best(self.exchanges()) {
            _ if self.0.is(WindowCutsAnywhere) => (fits_from, false),
            _ if fits_from == 0 => (start, false),
            Some(at) if at < fits_from && self.0.is(WindowDropsALongExchange) => {
                (self.1.len(), false)
            }
            Some(at) => (at, false),
            None if (0..self.1.len()).any(|at| self.is_user(at)) => (start, false),
            None => (best(self.steps()).unwrap_or(fits_from.min(self.1.len() - 1)), true),
        }
    }
}
