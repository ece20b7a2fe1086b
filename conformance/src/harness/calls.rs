//! The log of a case's calls, which its failure shows.

use std::collections::VecDeque;
use std::fmt::{self, Debug, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The latest calls of one case, over all its handles, in the order they began.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Log>>);

/// Records the calls of one handle.
#[derive(Clone)]
pub(crate) struct CallLogger {
    calls: Calls,
    handle: usize,
}

#[derive(Default)]
struct Log {
    muted: bool,
    forgotten: usize,
    latest: VecDeque<Call>,
    /// The round of a race that is running.
    round: Option<usize>,
    /// The round that the case is checking, and how many calls had begun when it came to that.
    checked: Option<(usize, usize)>,
}

struct Call {
    text: String,
    answer: Option<String>,
    round: Option<usize>,
}

/// Enough for all the rounds of a race.
const KEPT_CALLS: usize = 1_000;
const SHOWN_CALLS: usize = 20;
const SHOWN_BYTES: usize = 400;

impl Calls {
    pub(crate) fn logger(&self, handle: usize) -> CallLogger {
        CallLogger { calls: self.clone(), handle }
    }

    /// One line for each of the latest calls, with its answer. While a round of a race is being
    /// checked, these are its own calls and those of the check.
    pub(crate) fn lines(&self) -> Vec<String> {
        let log = self.lock();
        let matters = |(call, number): &(&Call, usize)| {
            log.checked.is_none_or(|(round, begun)| call.round == Some(round) || *number > begun)
        };
        let calls = Vec::from_iter(log.latest.iter().zip(log.forgotten + 1..).filter(matters));
        let line = |(Call { text, answer, round }, number): &(&Call, usize)| {
            let round = round.map(|round| format!("(round {}) ", round + 1)).unwrap_or_default();
            format!("{number}. {round}{text} -> {}", answer.as_deref().unwrap_or("no answer"))
        };
        calls[calls.len().saturating_sub(SHOWN_CALLS)..].iter().map(line).collect()
    }

    pub(super) fn enter_round(&self, round: Option<usize>) {
        self.lock().round = round;
    }

    pub(super) fn show_round(&self, round: Option<usize>) {
        let mut log = self.lock();
        log.checked = round.map(|round| (round, log.forgotten + log.latest.len()));
    }

    pub(super) fn mute(&self, muted: bool) {
        self.lock().muted = muted;
    }

    fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CallLogger {
    /// Logs that a call begins, and returns its number for [`answer`](Self::answer).
    pub(crate) fn call(&self, method: &str, arguments: &[&dyn Debug]) -> Option<usize> {
        if self.calls.lock().muted {
            return None;
        }
        let arguments: Vec<_> = arguments.iter().map(|one| brief(one, SHOWN_BYTES)).collect();
        let call = format!("handle{}.{method}({})", self.handle, arguments.join(", "));
        let mut log = self.calls.lock();
        if log.latest.len() == KEPT_CALLS {
            log.latest.pop_front();
            log.forgotten += 1;
        }
        let round = log.round;
        log.latest.push_back(Call { text: call, answer: None, round });
        Some(log.forgotten + log.latest.len() - 1)
    }

    pub(crate) fn answer(&self, number: Option<usize>, answer: &dyn Debug) {
        let Some(number) = number else { return };
        let answer = brief(answer, SHOWN_BYTES);
        let mut log = self.calls.lock();
        let index = number.checked_sub(log.forgotten);
        if let Some(call) = index.and_then(|index| log.latest.get_mut(index)) {
            call.answer = Some(answer);
        }
    }
}

/// The start of `value`'s `Debug` form. Formatting stops there, so a full batch costs no more.
pub(crate) fn brief(value: &dyn Debug, bytes: usize) -> String {
    struct Capped(String, usize);

    impl Write for Capped {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(self.1.saturating_sub(self.0.len()));
            self.0.push_str(&text[..fits]);
            if fits < text.len() { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let mut shown = Capped(String::new(), bytes);
    if write!(shown, "{value:?}").is_err() {
        shown.0.push('…');
    }
    shown.0
}
