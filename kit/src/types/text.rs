use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::limits::{FAILURE_BYTES, VALUE_BYTES};
use super::{ByteSize, Error, Result};

/// Free text of at most 8 MiB. It may be empty or hold NUL, and returns exactly as stored.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(Arc<str>);

/// Why an attempt failed. It is cut to 8 KiB and never refused.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct FailureText(Arc<str>);

impl Text {
    /// Checks the length of `text`.
    pub fn new(text: impl AsRef<str>) -> Result<Self> {
        let text = text.as_ref();
        check_size("text", text.len(), VALUE_BYTES)?;
        Ok(Self(text.into()))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FailureText {
    /// Keeps as many whole characters of `text` as fit.
    pub fn new(text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        Self(text[..text.floor_char_boundary(FAILURE_BYTES)].into())
    }

    /// What a store records for an item whose last attempt ended without an answer.
    pub fn vanished() -> Self {
        Self::new("the last attempt's lease ran out without an answer")
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub(crate) fn check_size(field: &str, bytes: usize, max: usize) -> Result<()> {
    if bytes > max {
        let reason = format_args!("must be at most {} MiB, and is {bytes} bytes", max >> 20);
        return Err(Error::invalid(field, reason));
    }
    Ok(())
}

/// Shows the start of a long text, so that a record's `Debug` output stays readable.
pub(crate) fn abbreviate(
    text: &str,
    f: &mut fmt::Formatter<'_>,
    show: fn(&str, &mut fmt::Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    let head = &text[..text.floor_char_boundary(200)];
    show(head, f)?;
    if head.len() < text.len() {
        write!(f, "… ({} bytes)", text.len())?;
    }
    Ok(())
}

impl ByteSize for Text {
    fn byte_size(&self) -> usize {
        self.0.len()
    }
}

impl TryFrom<String> for Text {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        Self::new(text)
    }
}

impl From<String> for FailureText {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for FailureText {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for FailureText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        abbreviate(&self.0, f, <str as fmt::Debug>::fmt)
    }
}

impl fmt::Debug for FailureText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        abbreviate(&self.0, f, <str as fmt::Debug>::fmt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failure_text_is_cut_between_characters() {
        assert_eq!(FailureText::new("€".repeat(20_000)).as_str(), "€".repeat(2_730));
    }
}
