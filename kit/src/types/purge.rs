use jiff::Timestamp;

use super::clock::whole_micros;
use super::{Limit, Scope};

/// One bounded step of removing old records. Repeat the call until it returns 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Purge {
    /// Whose records to remove.
    pub scope: Scope,
    /// Only what finished strictly before this instant is removed.
    pub before: Timestamp,
    /// The most to remove in this call.
    pub limit: Limit,
}

impl Purge {
    /// Removes up to 1,000 records in `scope` that finished before `before`.
    pub fn new(scope: impl Into<Scope>, before: Timestamp) -> Self {
        Self { scope: scope.into(), before: whole_micros(before), limit: Limit::MAX }
    }

    /// Removes at most `limit`.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limit = limit;
        self
    }
}
