//! JSON that stays text until someone asks for its value.

mod canonical;
mod depth;
mod numbers;
mod serde_forms;
mod view;
mod writer;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::serde_forms::{present, present_and_checked};
pub(crate) use self::view::{JsonView, Token};
use self::writer::{Limits, Transcoded};
use super::{ByteSize, Detail, Digest, Error, Result, text};

/// A JSON value of at most 8 MiB as encoded, nested at most 100 deep. Cheap to clone.
///
/// It keeps the text that it was parsed or encoded from, so keys stay in their order and numbers
/// keep every digit. Two are equal when their values are, whatever the order of their keys.
///
/// ```
/// use storewright::Json;
///
/// let text = r#"{"reasoning":"…","answer":20000000000000000001}"#;
/// assert_eq!(text.parse::<Json>()?.as_text(), text);
/// # Ok::<(), storewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Json {
    encoded: Arc<Encoded>,
    /// Every attempt at its item gets the same one, so none could decode it if this one cannot.
    is_payload: bool,
}

struct Encoded {
    text: String,
    value: OnceLock<Value>,
}

impl Json {
    /// Checks `value` against the limits.
    pub fn new(value: impl Into<Value>) -> Result<Self> {
        let value = value.into();
        let json = Self::encode(&value);
        dismantle(value);
        json
    }

    /// Serializes `value`, with its fields in their order. It stops as soon as a limit is passed.
    pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        writer::write(value, Limits::INPUT).map(Self::of_text)
    }

    /// Reads back what a store kept of [`as_text`](Self::as_text).
    ///
    /// The limits are not applied: a resume event wraps a subject that may be at them already.
    pub fn from_stored(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        match writer::check(&text, Limits::STORED) {
            Ok(()) => Ok(Self::of_text(text)),
            Err(cause) => {
                Err(Error::Backend(Detail::new("the stored text is not JSON").caused_by(cause)))
            }
        }
    }

    /// A value that the store made itself, out of parts that are within the limits.
    pub(crate) fn unchecked(value: Value) -> Self {
        Self::of_text(value.to_string())
    }

    /// The same for a structure. One that holds a `Json` keeps that one's text.
    pub(crate) fn of_parts(parts: &impl Serialize) -> Result<Self> {
        writer::write(parts, Limits::STORED).map(Self::of_text)
    }

    pub(crate) fn null() -> Self {
        Self::of_text("null".to_owned())
    }

    fn of_text(text: String) -> Self {
        Self { encoded: Arc::new(Encoded { text, value: OnceLock::new() }), is_payload: false }
    }

    /// The same value, as a job's payload.
    pub(crate) fn into_payload(self) -> Self {
        Self { is_payload: true, ..self }
    }

    /// Reads what a database's JSON type printed, and drops the spaces that it added.
    pub(crate) fn from_printed(text: &str) -> Result<Self> {
        writer::write(&Transcoded(text), Limits::STORED).map(Self::of_text)
    }

    /// Deserializes the text as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.as_text()).map_err(|cause| {
            let message = format!("invalid JSON: not a `{}`", std::any::type_name::<T>());
            let error = Error::Invalid(Detail::new(message).caused_by(cause));
            if self.is_payload { error.into_final() } else { error }
        })
    }

    /// The value, which is parsed at the first call and then kept. It can take many times the
    /// memory of the text, and it has only the digits and the key order that a [`Value`] holds.
    pub fn value(&self) -> &Value {
        // Every way to make a `Json` has checked that its text parses.
        self.encoded.value.get_or_init(|| serde_json::from_str(self.as_text()).unwrap_or_default())
    }

    /// The string that it is, if it is one. Any other value stays unparsed.
    pub(crate) fn as_string(&self) -> Option<&str> {
        self.view().is_string().then(|| self.value().as_str())?
    }

    /// A way to look into the value that leaves it unparsed.
    pub(crate) fn view(&self) -> JsonView<'_> {
        JsonView::new(self.as_text())
    }

    /// The value as JSON text.
    pub fn as_text(&self) -> &str {
        &self.encoded.text
    }

    /// The value's digest, which does not depend on the order of its keys.
    pub fn digest(&self) -> Digest {
        let of_value = Digest::of_canonical(&canonical::of(self.as_text()));
        match self.lost_digits() {
            lost if lost.is_empty() => of_value,
            lost => Digest::of_parts(&[&of_value.to_string(), &lost.join(",")]),
        }
    }

    /// Whether [`value`](Self::value) has every digit of every number.
    pub(crate) fn has_exact_value(&self) -> bool {
        self.lost_digits().is_empty()
    }

    fn lost_digits(&self) -> Vec<String> {
        numbers::rounded_by_parsing(self.as_text())
    }

    /// Whether serde's data model can carry the text unchanged.
    fn survives_serde(&self) -> bool {
        let again = writer::write(&Transcoded(self.as_text()), Limits::STORED);
        again.is_ok_and(|again| again == self.as_text())
    }
}

/// Drops a value without recursing, since its own `Drop` could overflow the stack.
fn dismantle(value: Value) {
    let mut rest = vec![value];
    while let Some(value) = rest.pop() {
        let is_nested = |value: &Value| value.is_array() || value.is_object();
        match value {
            Value::Array(items) => rest.extend(items.into_iter().filter(is_nested)),
            Value::Object(members) => rest.extend(members.into_values().filter(is_nested)),
            _ => {}
        }
    }
}

/// Parses JSON text, and keeps it as it is, apart from the white space around it.
impl FromStr for Json {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_matches([' ', '\t', '\r', '\n']);
        writer::check(text, Limits::INPUT)?;
        Ok(Self::of_text(text.to_owned()))
    }
}

impl ByteSize for Json {
    fn byte_size(&self) -> usize {
        self.as_text().len()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_text() == other.as_text() || self.digest() == other.digest()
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

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::limits::VALUE_BYTES;

    fn nested(depth: usize) -> Value {
        (0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner]))
    }

    fn parsed(text: &str) -> Json {
        text.parse().unwrap()
    }

    #[test]
    fn depth_is_limited_without_overflowing_the_stack() {
        assert!(Json::new(nested(100)).is_ok());
        assert!(Json::new(nested(101)).is_err());
        let error = Json::new(nested(200_000)).unwrap_err();
        assert_eq!(error.to_string(), "invalid JSON: nests more than 100 deep");
        let text = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(text(100).parse::<Json>().is_ok());
        assert!(text(101).parse::<Json>().is_err());
        assert!(serde_json::from_str::<Json>(&text(200_000)).is_err());
        assert!(Json::encode(&[parsed(&format!("[ {}]", text(99)))]).is_err());
    }

    #[test]
    fn size_counts_the_encoding() {
        assert!(Json::new("a".repeat(VALUE_BYTES - 2)).is_ok());
        assert!(Json::new("a".repeat(VALUE_BYTES - 3) + "\n").is_err());
    }

    #[test]
    fn encoding_stops_at_the_limit() {
        struct Endless;
        impl Serialize for Endless {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_seq(std::iter::repeat("x".repeat(1 << 16)))
            }
        }
        let error = Json::encode(&Endless).unwrap_err();
        assert_eq!(error.to_string(), "invalid JSON: must be at most 8 MiB");
    }

    #[test]
    fn awkward_numbers_survive_their_text() {
        let json = Json::encode(&(0.09144338512092887, (1u64 << 53) + 1, u64::MAX)).unwrap();
        assert_eq!(Json::from_stored(json.as_text()).unwrap(), json);
        assert_eq!(Json::encode(&u128::MAX).unwrap().decode::<u128>().unwrap(), u128::MAX);
    }

    #[test]
    fn text_comes_back_as_it_went_in_by_every_route() {
        #[derive(Serialize, Deserialize)]
        struct Holder {
            held: Json,
        }
        for text in [
            r#"{"reasoning":"r","answer":{"b":1,"a":[1.5,null]}}"#,
            r#"{"amount":20000000000000000001,"price":1.50,"name":"\u00e9"}"#,
            r#"{ "spaced": [1, 2] }"#,
        ] {
            assert_eq!(parsed(&format!(" {text}\r\n")).as_text(), text);
            let wrapped = format!(r#"{{"held":{text}}}"#);
            let holder: Holder = serde_json::from_str(&wrapped).unwrap();
            assert_eq!(holder.held.as_text(), text);
            assert_eq!(serde_json::to_string(&holder).unwrap(), wrapped);
            assert_eq!(Json::encode(&holder).unwrap().as_text(), wrapped);
            assert_eq!(parsed(&wrapped).decode::<Holder>().unwrap().held.as_text(), text);
        }
    }

    #[test]
    fn a_buffered_value_keeps_its_order_and_is_refused_if_it_may_have_lost_digits() {
        #[derive(Deserialize)]
        #[serde(tag = "type")]
        enum Event {
            Said { body: Json },
        }
        let body = |text: &str| {
            let event = serde_json::from_str(&format!(r#"{{"body":{text},"type":"Said"}}"#));
            event.map(|Event::Said { body }| body.to_string())
        };
        assert_eq!(body(r#"{"z":1,"a":[null,0.5]}"#).unwrap(), r#"{"z":1,"a":[null,0.5]}"#);
        assert!(body("20000000000000000001").is_err());
    }

    #[test]
    fn a_struct_keeps_the_order_of_its_fields() {
        #[derive(Serialize)]
        struct Answer {
            reasoning: u8,
            answer: f32,
        }
        let answer = Answer { reasoning: 1, answer: 0.1 };
        let json = Json::encode(&answer).unwrap();
        assert!(json.as_text().starts_with(r#"{"reasoning":1,"answer":"#));
        // Stored steps have the digest of the value.
        assert_eq!(json.digest(), Json::new(json!(answer)).unwrap().digest());
    }

    #[test]
    fn equality_ignores_order_and_spelling_but_no_digit() {
        assert_eq!(parsed(r#"{"a":1.50,"b":1e2}"#), parsed(r#"{"b":100.0, "a":1.5}"#));
        assert_eq!(parsed("1e30"), parsed(&format!("1{}", "0".repeat(30))));
        assert_ne!(parsed("20000000000000000001"), parsed("20000000000000000002"));
        assert_ne!(parsed("20000000000000000001"), parsed("2e19"));
        assert_ne!(parsed("0.10000000000000000000001").digest(), parsed("0.1").digest());
    }

    #[test]
    fn text_that_has_no_value_is_refused() {
        for text in ["", "{", "1 2", "1e999", r#""\ud800""#, "{'a':1}"] {
            assert!(text.parse::<Json>().is_err(), "{text}");
            assert!(Json::from_stored(text).is_err(), "{text}");
        }
    }
}
