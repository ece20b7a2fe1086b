use crate::{Revised, Written};

/// The answer of a pure rule about one record `R`, which also tells a store what to write.
pub(crate) trait RuleOutcome<R> {
    /// The record to keep in place of the one that the rule was shown, if any.
    fn kept(&mut self) -> Option<&mut R>;
}

impl<R> RuleOutcome<R> for Revised<R> {
    fn kept(&mut self) -> Option<&mut R> {
        if let Self::Applied(record) = self { Some(record) } else { None }
    }
}

impl<R> RuleOutcome<R> for Written<R> {
    fn kept(&mut self) -> Option<&mut R> {
        if let Self::New(record) = self { Some(record) } else { None }
    }
}

impl<R> RuleOutcome<R> for Option<R> {
    fn kept(&mut self) -> Option<&mut R> {
        self.as_mut()
    }
}
