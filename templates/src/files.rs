//! Writes a set of files: all of them or none, and over none unasked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::shown::{self, listed};

/// Contents by path, below a folder that is named when they are written.
#[derive(Default)]
pub struct Files(BTreeMap<PathBuf, String>);

/// How to take back one step of a write.
enum Undo {
    RemoveFolder(PathBuf),
    RemoveFile(PathBuf),
    Restore { from: PathBuf, to: PathBuf },
}

impl Files {
    pub fn add(&mut self, path: impl Into<PathBuf>, text: String) {
        self.0.insert(path.into(), text);
    }

    pub fn print(&self) {
        for (path, text) in &self.0 {
            shown::document(&format!("==> {} <==\n{text}", path.display()));
        }
    }

    pub fn write(&self, root: &Path, replace: bool) -> Result<()> {
        let paths = self.0.keys().map(|path| root.join(path));
        let taken: Vec<_> = paths.filter(|path| path.symlink_metadata().is_ok()).collect();
        let names = |paths: &[PathBuf]| listed(paths.iter().map(|path| path.display()));
        ensure!(
            replace || taken.is_empty(),
            "these files exist: {}; name another folder, or replace them with --force",
            names(&taken),
        );
        let folders: Vec<_> = taken.into_iter().filter(|path| path.is_dir()).collect();
        ensure!(folders.is_empty(), "a folder stands where a file must go: {}", names(&folders));

        let mut done = Vec::new();
        let written = self.place(root, &mut done);
        for step in done.into_iter().rev() {
            // The first error is the one to report, and the other steps are still worth trying.
            let _ = match (step, &written) {
                (Undo::Restore { from, .. }, Ok(())) => fs::remove_file(from),
                (_, Ok(())) => Ok(()),
                (Undo::RemoveFolder(path), _) => fs::remove_dir(path),
                (Undo::RemoveFile(path), _) => fs::remove_file(path),
                (Undo::Restore { from, to }, _) => fs::rename(from, to),
            };
        }
        written
    }

    fn place(&self, root: &Path, done: &mut Vec<Undo>) -> Result<()> {
        self.0.iter().try_for_each(|(path, text)| {
            let path = root.join(path);
            place(&path, text, done).with_context(|| format!("cannot write `{}`", path.display()))
        })
    }
}

fn place(path: &Path, text: &str, done: &mut Vec<Undo>) -> io::Result<()> {
    let folders: Vec<_> = path.ancestors().skip(1).collect();
    for folder in folders.into_iter().rev() {
        if !folder.as_os_str().is_empty() && !folder.is_dir() {
            fs::create_dir(folder)?;
            done.push(Undo::RemoveFolder(folder.to_owned()));
        }
    }
    if path.symlink_metadata().is_ok() {
        let aside = path.with_added_extension(uuid::Uuid::new_v4().simple().to_string());
        fs::rename(path, &aside)?;
        done.push(Undo::Restore { from: aside, to: path.to_owned() });
    }
    let mut file = fs::File::create_new(path)?;
    done.push(Undo::RemoveFile(path.to_owned()));
    io::Write::write_all(&mut file, text.as_bytes())
}
