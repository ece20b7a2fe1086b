use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::limits::KEY_BYTES;
use crate::rows::Record;
use crate::types::Textual;
use crate::types::clock::whole_micros;
use crate::types::keys::as_text;
use crate::types::keys::text_id;
use crate::{ByteSize, Error, Json, Result};

/// Declares an id as W3C Trace Context writes it: hex digits that are not all zero.
macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident, $field:literal, $number:ty, $digits:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name($number);

        impl $name {
            /// The id with these bytes, which must not all be zero.
            pub fn from_bytes(bytes: [u8; $digits / 2]) -> Result<Self> {
                match <$number>::from_be_bytes(bytes) {
                    0 => Err(Error::invalid($field, "must not be zero")),
                    number => Ok(Self(number)),
                }
            }

            /// A random one.
            pub fn generate() -> Self {
                Self(Uuid::new_v4().as_u128() as $number)
            }
        }

        impl Textual for $name {}

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let is_hex = text.len() == $digits && text.bytes().all(|byte| byte.is_ascii_hexdigit());
                let number = <$number>::from_str_radix(text, 16).ok().filter(|_| is_hex);
                let refusal = || Error::invalid($field, concat!("must be ", $digits, " hex digits"));
                Self::from_bytes(number.ok_or_else(refusal)?.to_be_bytes())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:01$x}", self.0, $digits)
            }
        }

        as_text!($name);
    };
}

hex_id!(
    /// An OpenTelemetry trace id: 32 hex digits.
    TraceId, "trace id", u128, 32
);
hex_id!(
    /// An OpenTelemetry span id: 16 hex digits.
    SpanId, "span id", u64, 16
);
text_id!(
    /// What a span did, such as `chat gpt-4o`. 1 to 512 bytes.
    SpanName, "span name", KEY_BYTES
);

/// How a span went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpanStatus {
    /// Nobody said.
    Unset,
    /// It succeeded.
    Ok,
    /// It failed.
    Error,
}

impl Textual for SpanStatus {}

/// One timed piece of a trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = spans, generated_id)]
#[non_exhaustive]
pub struct Span {
    /// Its trace.
    pub trace: TraceId,
    /// Its id there.
    pub span: SpanId,
    /// What it did.
    pub name: SpanName,
    /// When it started.
    pub started_at: Timestamp,
    /// What else is known of it, usually as an object.
    pub attributes: Json,
    /// The span that it is part of.
    pub parent: Option<SpanId>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// How it went.
    pub status: SpanStatus,
}

impl ByteSize for Span {
    fn byte_size(&self) -> usize {
        self.attributes.byte_size()
    }
}

impl Span {
    /// A span that has no parent, and has not ended.
    pub fn new(
        trace: TraceId,
        span: SpanId,
        name: SpanName,
        started_at: Timestamp,
        attributes: Json,
    ) -> Self {
        Self {
            trace,
            span,
            name,
            started_at,
            attributes,
            parent: None,
            ended_at: None,
            status: SpanStatus::Unset,
        }
    }

    /// Sets its [`parent`](Self#structfield.parent).
    #[must_use]
    pub fn parent(mut self, parent: SpanId) -> Self {
        self.parent = Some(parent);
        self
    }

    /// Sets its [`ended_at`](Self#structfield.ended_at).
    #[must_use]
    pub fn ended_at(mut self, ended_at: Timestamp) -> Self {
        self.ended_at = Some(ended_at);
        self
    }

    /// Sets its [`status`](Self#structfield.status).
    #[must_use]
    pub fn status(mut self, status: SpanStatus) -> Self {
        self.status = status;
        self
    }

    /// It with its times as every store keeps them.
    #[must_use]
    pub(crate) fn as_stored(&self) -> Self {
        Self {
            started_at: whole_micros(self.started_at),
            ended_at: self.ended_at.map(whole_micros),
            ..self.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_hex_of_their_length_in_either_case() {
        assert_eq!("00F067AA0ba902b7".parse::<SpanId>().unwrap().to_string(), "00f067aa0ba902b7");
        for text in ["0000000000000000", "f067aa0ba902b7", "+0f067aa0ba902b7"] {
            assert!(text.parse::<SpanId>().is_err(), "{text}");
        }
    }
}
