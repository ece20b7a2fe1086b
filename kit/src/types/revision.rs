use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::keys::as_text;
use super::{Error, Result};

/// Names one state of a record that can be replaced. It is opaque, and safe in a URL or an `ETag`.
///
/// It also names the record's incarnation, so one from before a delete never matches a record
/// that is made again.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Revision {
    pub(crate) incarnation: Uuid,
    pub(crate) number: u64,
}

/// The answer to a write that names the [`Revision`] it expects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use = "the write may have been refused"]
pub enum Revised<T> {
    /// The revision matched, and this is what the call wrote.
    Applied(T),
    /// It did not, and nothing changed. This is the current one, or `None` if there is no record.
    Stale(Option<Revision>),
}

impl Revision {
    /// The revision of a new record. No other record has had it.
    pub fn first() -> Self {
        Self { incarnation: Uuid::now_v7(), number: 1 }
    }

    /// The revision that the next write to the same record gives it.
    #[must_use]
    pub fn next(self) -> Self {
        Self { number: self.number.wrapping_add(1), ..self }
    }
}

impl<T> Revised<T> {
    /// Applies `write`, with the revision that it gets, if `current` is what was `expected`.
    pub(crate) fn check(
        current: Option<Revision>,
        expected: Option<Revision>,
        write: impl FnOnce(Revision) -> Result<T>,
    ) -> Result<Self> {
        if current != expected {
            return Ok(Self::Stale(current));
        }
        write(current.map_or_else(Revision::first, Revision::next)).map(Self::Applied)
    }

    /// Whether this call made the write.
    pub fn is_applied(&self) -> bool {
        matches!(self, Self::Applied(_))
    }

    /// What the call wrote, or [`Error::Conflict`] for a caller that does not try again.
    pub fn into_result(self) -> Result<T> {
        match self {
            Self::Applied(written) => Ok(written),
            Self::Stale(_) => Err(Error::conflict("the record is not at the expected revision")),
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.incarnation, self.number)
    }
}

impl FromStr for Revision {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (incarnation, number) = text.split_once('.')?;
            Some(Self { incarnation: incarnation.parse().ok()?, number: number.parse().ok()? })
        };
        parse().ok_or_else(|| Error::invalid("revision", "it did not come from a store"))
    }
}

as_text!(Revision);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revision_survives_its_text_and_a_bare_number_is_none() {
        let revision = Revision::first().next();
        assert_eq!(revision.to_string().parse::<Revision>().unwrap(), revision);
        assert!("2".parse::<Revision>().is_err());
    }
}
