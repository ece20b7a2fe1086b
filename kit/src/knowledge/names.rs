//! How skills and capabilities are named.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::limits::NAME_BYTES;
use crate::types::keys::as_text;
use crate::types::keys::text_id;
use crate::types::{Textual, check_key};
use crate::{Error, Result};

text_id!(
    /// A skill's name: 1 to 64 lower-case ASCII letters, digits, `.`, `_` and `-`.
    SkillName, "skill name", NAME_BYTES, check_name
);
text_id!(
    /// A capability's name, with the rules of a [`SkillName`].
    CapabilityName, "capability name", NAME_BYTES, check_name
);

/// One exact semantic version, such as `1.2.3` or `2.0.0-rc.1`, of at most 64 bytes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(semver::Version);

/// One version of a skill, written `name@1.2.3`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SkillRef {
    name: SkillName,
    version: Version,
}

fn check_name(field: &str, text: &str, max: usize) -> Result<()> {
    check_key(field, text, max)?;
    if !text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-')) {
        return Err(Error::invalid(field, "must be lower-case letters, digits, `.`, `_` and `-`"));
    }
    Ok(())
}

/// Refuses a manifest's list that is longer than 64.
pub(crate) fn check_list(field: &str, length: usize) -> Result<()> {
    match length {
        ..=64 => Ok(()),
        _ => Err(Error::invalid(field, format_args!("must be at most 64, and are {length}"))),
    }
}

impl SkillRef {
    /// That version of that skill.
    pub fn new(name: SkillName, version: Version) -> Self {
        Self { name, version }
    }

    /// The skill.
    pub fn name(&self) -> &SkillName {
        &self.name
    }

    /// Its version.
    pub fn version(&self) -> &Version {
        &self.version
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_key("version", text, NAME_BYTES)?;
        let refusal = |cause| {
            Error::invalid("version", format_args!("must be exact, as in `1.2.3`: {cause}"))
        };
        text.parse().map(Self).map_err(refusal)
    }
}

impl FromStr for SkillRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('@');
        let (name, version) =
            parts.ok_or_else(|| Error::invalid("skill", "must be `name@1.2.3`"))?;
        Ok(Self::new(name.parse()?, version.parse()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for SkillRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

as_text!(Version, SkillRef);

impl Textual for SkillRef {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_has_one_exact_version() {
        for text in ["triage@1.2.3", "a.b_c-d@2.0.0-rc.1+build"] {
            assert_eq!(text.parse::<SkillRef>().unwrap().to_string(), text);
        }
        for text in [
            "triage",
            "triage@1.2",
            "triage@^1.2.3",
            "triage@latest",
            "@1.2.3",
            "a@b@1.2.3",
            "Triage@1.2.3",
            "a/b@1.2.3",
        ] {
            assert!(text.parse::<SkillRef>().is_err(), "{text}");
        }
    }
}
