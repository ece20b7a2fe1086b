use std::fmt;
use std::io::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::keys::as_text;
use super::{Error, Result};

/// SHA-256 of a JSON value in canonical form, written `v1:` and 64 hex digits.
///
/// The canonical form has no spaces, keys sorted by their UTF-8 bytes, integers in full, and
/// floats in the shortest exponent notation that reads back the same (`1.5e0`).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u128; 2]);

const VERSION: &str = "v1:";

impl Digest {
    pub(crate) fn of(value: &Value) -> Self {
        let mut hasher = Sha256::new();
        // Writing to a hasher cannot fail.
        let _ = write_canonical(value, &mut hasher);
        let hash = hasher.finalize();
        let half = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u128::from(byte));
        Self([half(&hash[..16]), half(&hash[16..])])
    }

    /// The digest of a list of texts, which no other list shares.
    pub(crate) fn of_parts(parts: &[&str]) -> Self {
        Self::of(&Value::from(parts))
    }

    /// The first 128 bits.
    pub(crate) fn short(self) -> u128 {
        self.0[0]
    }
}

fn write_canonical(value: &Value, out: &mut Sha256) -> io::Result<()> {
    match value {
        // Adding zero makes -0.0 the 0.0 that it equals.
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => write!(out, "{:e}", float + 0.0),
            None => write!(out, "{number}"),
        },
        Value::Array(items) => {
            out.write_all(b"[")?;
            for (index, item) in items.iter().enumerate() {
                out.write_all(if index == 0 { b"" } else { b"," })?;
                write_canonical(item, out)?;
            }
            out.write_all(b"]")
        }
        Value::Object(members) => {
            // Another crate in the build may have turned on serde_json's `preserve_order`.
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(key, _)| *key);
            out.write_all(b"{")?;
            for (index, (key, member)) in members.into_iter().enumerate() {
                out.write_all(if index == 0 { b"" } else { b"," })?;
                serde_json::to_writer(&mut *out, key)?;
                out.write_all(b":")?;
                write_canonical(member, out)?;
            }
            out.write_all(b"}")
        }
        _ => Ok(serde_json::to_writer(out, value)?),
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{VERSION}{:032x}{:032x}", self.0[0], self.0[1])
    }
}

impl FromStr for Digest {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (high, low) = text.strip_prefix(VERSION)?.split_at_checked(32)?;
            let half = |hex| u128::from_str_radix(hex, 16).ok();
            Some(Self([half(high)?, half(low)?]))
        };
        parse()
            .filter(|digest| digest.to_string() == text)
            .ok_or_else(|| Error::invalid("digest", "must be `v1:` and 64 lower-case hex digits"))
    }
}

as_text!(Digest);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // Each expected value is `sha256sum` of the canonical text in the comment above it.
    #[test]
    fn digests_are_pinned() {
        // null
        assert_eq!(
            Digest::of(&Value::Null).to_string(),
            "v1:74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"
        );
        // {"a":[1.5e0,9007199254740993,"é\u0000"],"b":true}
        assert_eq!(
            Digest::of(&json!({"b": true, "a": [1.5, 9007199254740993u64, "é\0"]})).to_string(),
            "v1:40134cfcd6f69016b246c42cf782e926a40ef4e5c9ccf7beec16fbbf06217e11"
        );
    }

    #[test]
    fn digests_agree_with_equality() {
        assert_ne!(Digest::of(&json!(1u64 << 53)), Digest::of(&json!((1u64 << 53) + 1)));
        assert_ne!(Digest::of(&json!(1)), Digest::of(&json!(1.0)));
        assert_eq!(Digest::of(&json!(-0.0)), Digest::of(&json!(0.0)));
    }

    #[test]
    fn only_the_printed_form_parses() {
        let digest = Digest::of(&Value::Null);
        assert_eq!(digest.to_string().parse::<Digest>().unwrap(), digest);
        assert!(digest.to_string()[..66].parse::<Digest>().is_err());
    }
}
