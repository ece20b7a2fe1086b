//! How a case says what it expected. Each check takes the claim, in words, first.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt::Debug;
use std::panic::Location;

use super::calls::brief;
use super::difference::marked;
use crate::Failure;

/// The result of a case, or of a step of one. `?` turns a store's error into a failure.
pub(crate) type Outcome<T = ()> = Result<T, Stop>;

/// Why a case ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    Failed(Box<Failure>),
    /// The fixture lacks something that it could have.
    Skipped(&'static str),
    /// The store, as it is declared, has nothing for the case to check.
    Inapplicable(&'static str),
}

const SHOWN_BYTES: usize = 2_000;
const COMPARED_BYTES: usize = 200_000;
/// Values up to this long are easier to read whole than as a difference.
const SHORT_BYTES: usize = 80;

#[track_caller]
pub(crate) fn equal<A, E>(claim: &str, actual: A, expected: E) -> Outcome
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    if actual == expected {
        return Ok(());
    }
    let whole = |value: &dyn Debug| brief(&format_args!("{value:#?}"), COMPARED_BYTES);
    Err(differing(claim, [show(&expected), show(&actual)], [whole(&expected), whole(&actual)]))
}

/// Checks a condition on `actual`, which `expected` puts in words.
#[track_caller]
pub(crate) fn ensure(claim: &str, holds: bool, expected: &str, actual: &dyn Debug) -> Outcome {
    if holds { Ok(()) } else { Err(failure(claim, expected, show(actual))) }
}

/// Checks that a value matches a pattern.
macro_rules! like {
    ($claim:expr, $actual:expr, $pattern:pat $(if $guard:expr)?) => {{
        let actual = &$actual;
        #[allow(clippy::redundant_pattern_matching, reason = "a failure shows the pattern")]
        let holds = matches!(actual, $pattern $(if $guard)?);
        $crate::harness::ensure($claim, holds, stringify!($pattern $(if $guard)?), actual)
    }};
}

pub(crate) use like;

/// The one value that `values` must hold.
#[track_caller]
pub(crate) fn exactly_one<T: Debug>(
    claim: &str,
    values: impl IntoIterator<Item = T>,
) -> Outcome<T> {
    match <[T; 1]>::try_from(Vec::from_iter(values)) {
        Ok([value]) => Ok(value),
        Err(values) => {
            Err(failure(claim, "exactly one", format!("{}: {}", values.len(), show(&values))))
        }
    }
}

#[track_caller]
pub(crate) fn failure(claim: &str, expected: impl Into<String>, actual: impl Into<String>) -> Stop {
    Stop::Failed(Box::new(Failure {
        claim: claim.to_owned(),
        expected: expected.into(),
        actual: actual.into(),
        location: Location::caller().to_string(),
        difference: Vec::new(),
        calls: Vec::new(),
        rerun: String::new(),
    }))
}

/// A failure for two values that differ, each given on one line and with a line for each field.
#[track_caller]
pub(crate) fn differing(claim: &str, [expected, actual]: [String; 2], whole: [String; 2]) -> Stop {
    let is_long = expected.len().max(actual.len()) > SHORT_BYTES;
    let mut stop = failure(claim, expected, actual);
    if let (true, Stop::Failed(failure)) = (is_long, &mut stop) {
        failure.difference = marked(&whole[0], &whole[1]);
    }
    stop
}

/// A failure for an error that no case expects, with all its causes.
#[track_caller]
pub(crate) fn unexpected(claim: &str, error: &(dyn StdError + 'static)) -> Stop {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let causes: String = causes.map(|cause| format!(", caused by: {cause}")).collect();
    failure(claim, "no error", show(&format_args!("{error:?}{causes}")))
}

#[track_caller]
pub(super) fn panicked(payload: Box<dyn Any + Send>) -> Stop {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    failure("nothing panics", "no panic", format!("a panic: {text}"))
}

fn show(value: &dyn Debug) -> String {
    brief(value, SHOWN_BYTES)
}

impl From<storewright::Error> for Stop {
    #[track_caller]
    fn from(error: storewright::Error) -> Self {
        unexpected("the call succeeds", &error)
    }
}

impl From<Box<dyn StdError + Send + Sync>> for Stop {
    #[track_caller]
    fn from(error: Box<dyn StdError + Send + Sync>) -> Self {
        unexpected("the fixture works", &*error)
    }
}
