use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::check_list;
use super::{CapabilityName, InstalledSkill, SkillName, SkillRef, Version};
use crate::operations::SecretName;
use crate::types::check_key;
use crate::{Digest, Error, Result, Text};

/// The most files in a bundle.
pub(super) const FILES: usize = 64;
/// The most bytes in one.
pub(super) const FILE_BYTES: usize = 256 << 10;
const PATH_BYTES: usize = 255;

/// What a skill says of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SkillManifest {
    /// Its name.
    pub name: SkillName,
    /// Its version.
    pub version: Version,
    /// What it is for, as a model or a person would choose it by.
    pub description: Text,
    /// The capabilities that it depends on, up to 64. It is granted none of them.
    #[serde(default)]
    pub capabilities: BTreeSet<CapabilityName>,
    /// The names of the secrets that it needs, up to 64.
    #[serde(default)]
    pub secrets: BTreeSet<SecretName>,
}

/// A skill's manifest and prompt files, with the digest that they should have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SkillBundle {
    manifest: SkillManifest,
    files: BTreeMap<String, Text>,
    digest: Digest,
}

/// Builds a bundle of up to 64 files of 256 KiB each, given as paths and texts.
///
/// A path is relative, with `/` between its parts, and none of them empty, `.` or `..`.
pub fn define_skill(
    manifest: SkillManifest,
    files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>,
) -> Result<SkillBundle> {
    check_list("capabilities", manifest.capabilities.len())?;
    check_list("secrets", manifest.secrets.len())?;
    let mut checked = BTreeMap::new();
    for (path, text) in files {
        let (path, text) = (path.into(), text.as_ref());
        check_key("path of a skill's file", &path, PATH_BYTES)?;
        let leaves = path.split('/').any(|part| matches!(part, "" | "." | ".."))
            || path.contains(|c: char| matches!(c, '\\' | ':') || c.is_control());
        let reason = match () {
            () if leaves => "must be a relative path inside the bundle, with `/` between its parts",
            () if text.len() > FILE_BYTES => "must be at most 256 KiB",
            () if checked.contains_key(&path) => "is given twice",
            () if checked.len() == FILES => "is one more than the 64 that a skill may have",
            () => {
                checked.insert(path, Text::new(text)?);
                continue;
            }
        };
        return Err(Error::invalid(format_args!("skill file {path:?}"), reason));
    }
    Ok(SkillBundle { digest: digest_of(&manifest, &checked), manifest, files: checked })
}

impl SkillManifest {
    /// A skill that needs nothing.
    pub fn new(name: SkillName, version: Version, description: Text) -> Self {
        Self { name, version, description, capabilities: BTreeSet::new(), secrets: BTreeSet::new() }
    }

    /// Adds a capability that it depends on.
    #[must_use]
    pub fn depends_on(mut self, capability: CapabilityName) -> Self {
        self.capabilities.insert(capability);
        self
    }

    /// Adds a secret that it needs.
    #[must_use]
    pub fn needs_secret(mut self, secret: SecretName) -> Self {
        self.secrets.insert(secret);
        self
    }

    /// Its name and version.
    pub fn reference(&self) -> SkillRef {
        SkillRef::new(self.name.clone(), self.version.clone())
    }
}

impl SkillBundle {
    /// The bundle that a store kept, with the digest that it was installed with. Whether they still
    /// agree is for [`load_skill`](super::load_skill) to say.
    pub fn from_stored(skill: InstalledSkill, files: BTreeMap<String, Text>) -> Self {
        Self { manifest: skill.manifest, files, digest: skill.digest }
    }

    /// Its manifest.
    pub fn manifest(&self) -> &SkillManifest {
        &self.manifest
    }

    /// The text of each file, by path.
    pub fn files(&self) -> &BTreeMap<String, Text> {
        &self.files
    }

    /// The digest of its manifest and files when it was defined.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whether its manifest and files still have that digest.
    pub fn is_intact(&self) -> bool {
        digest_of(&self.manifest, &self.files) == self.digest
    }
}

/// The members are spelled out, so that a field added to the manifest changes no stored digest.
fn digest_of(manifest: &SkillManifest, files: &BTreeMap<String, Text>) -> Digest {
    let SkillManifest { name, version, description, capabilities, secrets } = manifest;
    Digest::of(serde_json::json!({
        "name": name,
        "version": version,
        "description": description,
        "capabilities": capabilities,
        "secrets": secrets,
        "files": files,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn define<const N: usize>(files: [(&str, &str); N]) -> Result<SkillBundle> {
        let manifest = SkillManifest::new("a".parse()?, "1.0.0".parse()?, Text::new("d")?);
        define_skill(manifest, files)
    }

    // `sha256sum` of {"capabilities":[],"description":"d","files":{"p.md":"x"},"name":"a","secrets":[],"version":"1.0.0"}
    #[test]
    fn the_digest_is_pinned() {
        assert_eq!(
            define([("p.md", "x")]).unwrap().digest().to_string(),
            "v1:b160cfe7b6e3e1bf01faa86750073bfd146c614fde814a4349e9cd2478235a22"
        );
    }

    #[test]
    fn no_path_leaves_the_bundle() {
        for path in
            ["../a", "a/../../b", "/etc/passwd", "a//b", "./a", "a\\..\\b", "C:a", "a\nb", "a/", ""]
        {
            assert!(matches!(define([(path, "x")]), Err(Error::Invalid(_))), "{path}");
        }
        assert!(define([("a/..b/c.md", "x")]).is_ok());
    }

    #[test]
    fn a_bundle_that_was_read_back_is_checked_before_it_is_installed() {
        let (sound, now) = (define([("a.md", "x")]).unwrap(), jiff::Timestamp::UNIX_EPOCH);
        let installed = sound.install(None, now).unwrap().into_inner();
        let files = BTreeMap::from([("../a.md".to_owned(), Text::new("x").unwrap())]);
        let refused = SkillBundle::from_stored(installed, files).install(None, now);
        assert!(refused.unwrap_err().to_string().contains("relative path"));
    }

    #[test]
    fn files_are_bounded_and_distinct() {
        let full = "x".repeat(FILE_BYTES);
        assert!(define([("a", &full)]).is_ok());
        let error = define([("a", &(full + "x"))]).unwrap_err();
        assert_eq!(error.to_string(), r#"invalid skill file "a": must be at most 256 KiB"#);
        assert!(define([("a", "x"), ("a", "y")]).is_err());
        let manifest = define([]).unwrap().manifest;
        let numbered = (0..).map(|number: u32| (number.to_string(), ""));
        assert!(define_skill(manifest.clone(), numbered.clone().take(FILES)).is_ok());
        assert!(define_skill(manifest, numbered).is_err());
    }
}
