use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::limits::{JSON_DEPTH, VALUE_BYTES};
use super::{ByteSize, Detail, Digest, Error, Result, text};

/// A JSON value of at most 8 MiB as encoded, nested at most 100 deep. Cheap to clone.
///
/// Two are equal when their values are, whatever the order of their keys.
#[derive(Clone)]
pub struct Json(Arc<Encoded>);

struct Encoded {
    value: Value,
    text: String,
}

impl Json {
    /// Checks `value` against the limits.
    pub fn new(value: impl Into<Value>) -> Result<Self> {
        let value = value.into();
        if nests_deeper(&value, JSON_DEPTH) {
            dismantle(value);
            return Err(Error::invalid("JSON", format_args!("nests more than {JSON_DEPTH} deep")));
        }
        let json = Self::unchecked(value);
        text::check_size("JSON", json.byte_size(), VALUE_BYTES)?;
        Ok(json)
    }

    /// Serializes `value` and checks it against the limits.
    pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        Self::new(serde_json::to_value(value).map_err(|cause| {
            Error::Invalid(Detail::new("invalid JSON: the value has no JSON form").caused_by(cause))
        })?)
    }

    /// Reads back what a store kept of [`as_text`](Self::as_text).
    ///
    /// The limits are not applied: a resume event wraps a subject that may be at them already.
    pub fn from_stored(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        match serde_json::from_str(&text) {
            Ok(value) => Ok(Self(Arc::new(Encoded { value, text }))),
            Err(cause) => {
                Err(Error::Backend(Detail::new("the stored text is not JSON").caused_by(cause)))
            }
        }
    }

    pub(crate) fn unchecked(value: Value) -> Self {
        let text = serde_json::to_string(&value).unwrap_or_else(|_| value.to_string());
        Self(Arc::new(Encoded { value, text }))
    }

    /// Deserializes the value as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self.value()).map_err(|cause| {
            let message = format!("invalid JSON: not a `{}`", std::any::type_name::<T>());
            Error::Invalid(Detail::new(message).caused_by(cause))
        })
    }

    /// The value.
    pub fn value(&self) -> &Value {
        &self.0.value
    }

    /// The value as JSON text.
    pub fn as_text(&self) -> &str {
        &self.0.text
    }

    /// The value's digest, which does not depend on the order of its keys.
    pub fn digest(&self) -> Digest {
        Digest::of(self.value())
    }
}

fn nests_deeper(value: &Value, levels: usize) -> bool {
    let deeper = |child| nests_deeper(child, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(deeper),
        Value::Object(members) => levels == 0 || members.values().any(deeper),
        _ => false,
    }
}

/// Drops a value without recursing, since its own `Drop` would overflow the stack.
fn dismantle(value: Value) {
    let mut rest = vec![value];
    while let Some(value) = rest.pop() {
        match value {
            Value::Array(items) => rest.extend(items),
            Value::Object(members) => rest.extend(members.into_values()),
            _ => {}
        }
    }
}

/// Deserializes a record's optional value: `null` stays apart from absent, and limits do not apply.
pub(crate) fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Json>, D::Error> {
    Value::deserialize(from).map(|value| Some(Json::unchecked(value)))
}

/// The same for a value that is yet to be written, where they do.
pub(crate) fn present_and_checked<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Json>, D::Error> {
    Json::deserialize(from).map(Some)
}

impl ByteSize for Json {
    fn byte_size(&self) -> usize {
        self.0.text.len()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Eq for Json {}

impl TryFrom<Value> for Json {
    type Error = Error;
    fn try_from(value: Value) -> Result<Self> {
        Self::new(value)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::abbreviate(self.as_text(), f, |head, f| f.write_str(head))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::new(Value::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> Value {
        (0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner]))
    }

    #[test]
    fn depth_is_limited_without_overflowing_the_stack() {
        assert!(Json::new(nested(100)).is_ok());
        assert!(Json::new(nested(101)).is_err());
        assert!(Json::new(nested(200_000)).is_err());
    }

    #[test]
    fn size_counts_the_encoding() {
        assert!(Json::new("a".repeat(VALUE_BYTES - 2)).is_ok());
        assert!(Json::new("a".repeat(VALUE_BYTES - 3) + "\n").is_err());
    }

    #[test]
    fn awkward_numbers_survive_their_text() {
        let json = Json::encode(&(0.09144338512092887, (1u64 << 53) + 1, u64::MAX)).unwrap();
        assert_eq!(Json::from_stored(json.as_text()).unwrap(), json);
    }
}
