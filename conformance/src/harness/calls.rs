//! The log of a case's calls, which its failure shows.

use std::collections::VecDeque;
use std::fmt::{self, Debug, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The latest calls of one case, over all its handles, in the order they began.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Log>>);

/// Records the calls of one handle.
pub(crate) struct CallLogger {
    calls: Calls,
    handle: usize,
}

#[derive(Default)]
struct Log {
    muted: bool,
    forgotten: usize,
    latest: VecDeque<(String, Option<String>)>,
}

const KEPT_CALLS: usize = 40;
const SHOWN_BYTES: usize = 400;

impl Calls {
    pub(crate) fn logger(&self, handle: usize) -> CallLogger {
        CallLogger { calls: self.clone(), handle }
    }

    /// One line for each call, with its answer.
    pub(crate) fn lines(&self) -> Vec<String> {
        let log = self.lock();
        let line = |((call, answer), number): (&(String, Option<String>), usize)| {
            format!("{number}. {call} -> {}", answer.as_deref().unwrap_or("no answer"))
        };
        log.latest.iter().zip(log.forgotten + 1..).map(line).collect()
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
        log.latest.push_back((call, None));
        Some(log.forgotten + log.latest.len() - 1)
    }

    pub(crate) fn answer(&self, number: Option<usize>, answer: &dyn Debug) {
        let Some(number) = number else { return };
        let answer = brief(answer, SHOWN_BYTES);
        let mut log = self.calls.lock();
        let index = number.checked_sub(log.forgotten);
        if let Some((_, slot)) = index.and_then(|index| log.latest.get_mut(index)) {
            *slot = Some(answer);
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
