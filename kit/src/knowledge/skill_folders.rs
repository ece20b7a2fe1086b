//! Reads a skill from a folder.

use std::fmt;
use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use walkdir::WalkDir;

use super::SkillBundle;
use super::bundles::{FILE_BYTES, FILES};
use super::define_skill;
use crate::{Error, Result};

const MANIFEST: &str = "skill.toml";
/// Links to folders can make a small tree a very long walk.
const ENTRIES: usize = 4_096;

impl SkillBundle {
    /// Reads the skill in `folder`: its manifest from `skill.toml`, and every other file whose name
    /// does not start with a dot. This blocks.
    ///
    /// Files are UTF-8. A byte order mark is dropped and line ends become `\n`, so that every
    /// checkout has the same digest. A link must lead to something inside the folder.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let root = folder.canonicalize().map_err(|cause| refusal(folder, cause))?;
        let path = folder.join(MANIFEST);
        let manifest =
            toml::from_str(&read(&root, &path)?).map_err(|cause| refusal(&path, cause))?;
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
        let mut files = Vec::new();
        for (seen, entry) in walk.into_iter().filter_entry(|it| !is_hidden(it.path())).enumerate() {
            if seen == ENTRIES {
                return Err(refusal(folder, format!("has more than {ENTRIES} files and folders")));
            }
            let entry = match entry {
                // A link that leads nowhere fails before the filter sees it.
                Err(cause) if cause.depth() > 0 && cause.path().is_some_and(is_hidden) => continue,
                entry => entry.map_err(|cause| refusal(cause.path().unwrap_or(folder), &cause))?,
            };
            if entry.file_type().is_dir() {
                check_inside(&root, entry.path())?;
            } else if entry.path() != path {
                files.push((name_in(folder, entry.path())?, read(&root, entry.path())?));
            }
            if files.len() > FILES {
                break;
            }
        }
        define_skill(manifest, files).map_err(|cause| refusal(folder, cause))
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn check_inside(root: &Path, path: &Path) -> Result<()> {
    match path.canonicalize().map_err(|cause| refusal(path, cause))?.starts_with(root) {
        true => Ok(()),
        false => Err(refusal(path, "is a link that leaves the skill's folder")),
    }
}

fn name_in(folder: &Path, path: &Path) -> Result<String> {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_str());
    let parts = parts.collect::<Option<Vec<_>>>();
    parts.map(|parts| parts.join("/")).ok_or_else(|| refusal(path, "has a name that is not UTF-8"))
}

fn read(root: &Path, path: &Path) -> Result<String> {
    // Room for the largest text with a mark, and with two bytes for every line end.
    const MOST: u64 = 2 * FILE_BYTES as u64 + 3;
    check_inside(root, path)?;
    let about = path.metadata().map_err(|cause| refusal(path, cause))?;
    if !about.is_file() || about.len() > MOST {
        return Err(refusal(path, "must be a plain file of at most 256 KiB"));
    }
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(MOST).read_to_string(&mut text));
    read.map_err(|cause| refusal(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn refusal(path: &Path, cause: impl fmt::Display) -> Error {
    Error::invalid(format_args!("skill at {}", path.display()), cause)
}
