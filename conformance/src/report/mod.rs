//! What a run found, and its forms for people and for CI.

mod json;
mod junit;
mod markdown;
mod text;

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::Law;

/// What a [`Runner`](crate::Runner) found. Its `Display` form is the text report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// Every case that was run, in the suite's order.
    pub cases: Vec<CaseReport>,
}

/// How one case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaseReport {
    /// The case.
    pub id: CaseId,
    /// How it ended.
    pub status: Status,
    /// The seed of its random choices.
    pub seed: u64,
    /// How long it took, with making and tearing down its fixture.
    pub duration: Duration,
}

/// Names a case. Its `Display` form is its path, `store::law::case`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct CaseId {
    /// Its path below the store, such as `queue_dedup::the_first_write_wins`.
    pub name: &'static str,
    /// The store that it checks, such as `runtime`.
    pub store: &'static str,
    /// The law that it checks.
    pub law: Law,
}

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The law held.
    Passed,
    /// The law did not hold, or the case could not be completed.
    Failed(Failure),
    /// The case cannot apply to this fixture, for this reason.
    Skipped(String),
}

/// What went wrong in a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// What the case was checking, in words.
    pub claim: String,
    /// What it expected.
    pub expected: String,
    /// What it got.
    pub actual: String,
    /// The file and line of the check, in this crate.
    pub location: String,
    /// For long values, the lines that only the expected one has, after `-`, and those that only the
    /// actual one has, after `+`, under the lines that they are nested in.
    pub difference: Vec<String>,
    /// The latest calls on the store with their answers, in the order they began.
    pub calls: Vec<String>,
    /// The command that runs the case again with the same seed.
    pub rerun: String,
}

impl Report {
    /// Whether no case failed and at least one passed, so a filter that matches nothing fails.
    pub fn is_success(&self) -> bool {
        self.failed() == 0 && self.passed() > 0
    }

    /// How many cases passed.
    pub fn passed(&self) -> usize {
        self.cases.iter().filter(|case| case.status == Status::Passed).count()
    }

    /// How many cases failed.
    pub fn failed(&self) -> usize {
        self.failures().count()
    }

    /// How many cases were skipped.
    pub fn skipped(&self) -> usize {
        self.cases.len() - self.passed() - self.failed()
    }

    /// The cases that failed.
    pub fn failures(&self) -> impl Iterator<Item = &CaseReport> {
        self.cases.iter().filter(|case| matches!(case.status, Status::Failed(_)))
    }
}

impl Status {
    /// `passed`, `failed` or `skipped`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed(_) => "failed",
            Self::Skipped(_) => "skipped",
        }
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.store, self.name)
    }
}

/// `text` on one line, without the characters that a terminal obeys or XML forbids.
fn printable(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
