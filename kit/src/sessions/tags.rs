use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::limits::{KEY_BYTES, NAME_BYTES};
use crate::types::keys;
use crate::{Error, Result};

const MOST_TAGS: usize = 64;

/// Up to 64 labels, each a name of 1 to 64 bytes with a value of 1 to 512. Both compare byte for
/// byte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Tags(BTreeMap<String, String>);

impl Tags {
    /// No tags. As a filter, this matches everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the tag `name`, in place of any value that it had.
    pub fn with(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Result<Self> {
        let (name, value) = (name.as_ref(), value.as_ref());
        keys::check("tag name", name, NAME_BYTES)?;
        keys::check("tag value", value, KEY_BYTES)?;
        self.0.insert(name.to_owned(), value.to_owned());
        if self.0.len() > MOST_TAGS {
            return Err(Error::invalid("tags", format_args!("must be at most {MOST_TAGS}")));
        }
        Ok(self)
    }

    /// The value of the tag `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Each name with its value, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every one of `wanted` is here, with its value.
    pub(crate) fn has_all(&self, wanted: &Self) -> bool {
        wanted.iter().all(|(name, value)| self.get(name) == Some(value))
    }
}

impl TryFrom<BTreeMap<String, String>> for Tags {
    type Error = Error;
    fn try_from(tags: BTreeMap<String, String>) -> Result<Self> {
        tags.iter().try_fold(Self::new(), |tags, (name, value)| tags.with(name, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_hold_also_for_serde() {
        let full = (0..64).try_fold(Tags::new(), |tags, n| tags.with(n.to_string(), "v")).unwrap();
        assert!(full.clone().with("0", "replaced").is_ok());
        let error = full.with("one more", "v").unwrap_err();
        assert_eq!(error.to_string(), "invalid tags: must be at most 64");
        assert!(serde_json::from_str::<Tags>(r#"{"":"v"}"#).is_err());
    }
}
