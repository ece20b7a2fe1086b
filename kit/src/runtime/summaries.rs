//! A summary that stands in for the start of a conversation's history.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use super::{Message, MessageId, Turn};
use crate::types::Textual;
use crate::{Digest, Error, Json, Result};

/// A conversation's summary, as a store keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistorySummary {
    /// What a turn gave to [`Turn::summarize`].
    pub content: Json,
    /// Where it ends. It is `None` once a trim has removed every message that it covers.
    pub through: Option<SummaryEnd>,
}

/// Where a summary ends, from [`LeftOut::through`](super::LeftOut::through).
///
/// It also stands for the words of the messages up to there, as they were read. That is how a store
/// knows that a summary repeats something which the app has edited or deleted since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SummaryEnd {
    pub(crate) message: MessageId,
    pub(crate) fingerprint: Fingerprint,
}

/// The sum of some messages' digests. As a sum it can be taken in any order, and a trim can take
/// messages out of it without reading the rest.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Fingerprint(u128);

impl Turn {
    /// Makes `summary` stand in for the conversation's history, from its start `through` a message.
    ///
    /// `history.summary`: a summary only moves forward. This does nothing, and the rest of the turn
    /// commits, if the stored summary reaches as far, or if a message that this one covers has been
    /// rewound, edited or erased since it was read. No message is deleted.
    pub fn summarize(mut self, through: &SummaryEnd, summary: Json) -> Result<Self> {
        self.size.add("turn", &summary)?;
        match self.summary.replace((through.clone(), summary)) {
            Some(_) => Err(Error::invalid("turn", "it can have only one summary")),
            None => Ok(self),
        }
    }

    /// The summary to store, and where it ends. A store applies it after the turn's rewind.
    pub fn summary(&self) -> Option<(&SummaryEnd, &Json)> {
        self.summary.as_ref().map(|(through, summary)| (through, summary))
    }
}

impl HistorySummary {
    /// The summary that a store makes of a [turn's](Turn::summary).
    pub fn new(through: SummaryEnd, content: Json) -> Self {
        Self { content, through: Some(through) }
    }
}

impl SummaryEnd {
    /// The last message that the summary covers.
    pub fn message(&self) -> &MessageId {
        &self.message
    }
}

impl Fingerprint {
    pub(crate) fn of(message: &Message) -> Self {
        let content = message.content.digest().to_string();
        let metadata = message.metadata.as_ref().map(|it| it.digest().to_string());
        let parts =
            [message.id.as_str(), message.role.as_str(), &content, &metadata.unwrap_or_default()];
        Self(Digest::of_parts(&parts).short())
    }
}

impl Add for Fingerprint {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Fingerprint {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Sum for Fingerprint {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

impl Textual for Fingerprint {}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        format!("{:032x}", fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        let number = u128::from_str_radix(&text, 16);
        number
            .map(Self)
            .map_err(|_| Error::invalid("summary's end", "it did not come from a store"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;
    use crate::runtime::Role;

    // Stored summaries hold these, so another digest would retire them all. The expected value is the
    // start of the SHA-256 of `["7","user","v1:…",""]`, with the digest of `null` in the third place.
    #[test]
    fn a_fingerprint_is_pinned() {
        let (id, content) = ("7".parse().unwrap(), Json::encode(&()).unwrap());
        let message = Message::new(id, Role::User, content, Timestamp::UNIX_EPOCH);
        assert_eq!(String::from(Fingerprint::of(&message)), "4a4afef9a476c911e731308981121795");
    }
}
