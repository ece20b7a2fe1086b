use std::fmt;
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
    /// The digest of a value that the store made itself.
    pub(crate) fn of(value: Value) -> Self {
        super::Json::unchecked(value).digest()
    }

    pub(crate) fn of_canonical(form: &[u8]) -> Self {
        let hash = Sha256::digest(form);
        let half = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u128::from(byte));
        Self([half(&hash[..16]), half(&hash[16..])])
    }

    /// The digest of a list of texts, which no other list shares.
    pub(crate) fn of_parts(parts: &[&str]) -> Self {
        Self::of_canonical(Value::from(parts).to_string().as_bytes())
    }

    /// The first 128 bits.
    pub(crate) fn short(self) -> u128 {
        self.0[0]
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

    fn digest_of(value: &Value) -> Digest {
        crate::Json::encode(value).unwrap().digest()
    }

    // Each expected value is `sha256sum` of the canonical text in the comment above it.
    #[test]
    fn digests_are_pinned() {
        // null
        assert_eq!(
            digest_of(&Value::Null).to_string(),
            "v1:74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"
        );
        // {"a":[1.5e0,9007199254740993,"é\u0000"],"b":true}
        assert_eq!(
            digest_of(&json!({"b": true, "a": [1.5, 9007199254740993u64, "é\0"]})).to_string(),
            "v1:40134cfcd6f69016b246c42cf782e926a40ef4e5c9ccf7beec16fbbf06217e11"
        );
    }

    #[test]
    fn digests_agree_with_equality() {
        assert_ne!(digest_of(&json!(1u64 << 53)), digest_of(&json!((1u64 << 53) + 1)));
        assert_ne!(digest_of(&json!(1)), digest_of(&json!(1.0)));
        assert_eq!(digest_of(&json!(-0.0)), digest_of(&json!(0.0)));
    }

    #[test]
    fn only_the_printed_form_parses() {
        let digest = digest_of(&Value::Null);
        assert_eq!(digest.to_string().parse::<Digest>().unwrap(), digest);
        assert!(digest.to_string()[..66].parse::<Digest>().is_err());
    }
}
