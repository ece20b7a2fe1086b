//! A reader's place in a stream.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A place in one conversation's stream. Its text is short ASCII that suits `Last-Event-ID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct StreamOffset {
    epoch: u64,
    sequence: u64,
}

impl StreamOffset {
    /// Before the oldest event that is still kept, in any stream.
    pub const START: Self = Self::new(0, 0);

    /// The place after the event numbered `sequence`, for a store to hand out. The `epoch` is not 0,
    /// and tells its stream from any other, such as an erased one of the same conversation.
    pub const fn new(epoch: u64, sequence: u64) -> Self {
        Self { epoch, sequence }
    }

    /// Which stream it belongs to.
    pub fn epoch(self) -> u64 {
        self.epoch
    }

    /// The number of the event before it. A stream's events are numbered with no gap.
    pub fn sequence(self) -> u64 {
        self.sequence
    }
}

impl fmt::Display for StreamOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{}", self.epoch, self.sequence)
    }
}

impl FromStr for StreamOffset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('-').and_then(|(epoch, sequence)| {
            Some(Self::new(u64::from_str_radix(epoch, 16).ok()?, sequence.parse().ok()?))
        });
        parsed
            .filter(|offset| offset.to_string() == text)
            .ok_or_else(|| Error::invalid("stream offset", "it is not the id of a stream's event"))
    }
}

impl From<StreamOffset> for String {
    fn from(offset: StreamOffset) -> Self {
        offset.to_string()
    }
}

impl TryFrom<String> for StreamOffset {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_offsets_own_text_parses() {
        for offset in [StreamOffset::START, StreamOffset::new(u64::MAX, u64::MAX)] {
            assert_eq!(offset.to_string().parse::<StreamOffset>().unwrap(), offset);
        }
        for text in ["", "7", "-", "a-", "-1", "A-1", "a-+1", "a-01", "a-1-1", "é-1", " a-1"] {
            assert!(matches!(text.parse::<StreamOffset>(), Err(Error::Invalid(_))), "{text}");
        }
    }
}
