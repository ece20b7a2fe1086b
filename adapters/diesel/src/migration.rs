//! Migrations as the folders that Diesel's own migrator reads.

use std::path::{Path, PathBuf};
use std::{fs, io};

use storewright::Timestamp;
use storewright::sql::Migration;

/// Writes each of `migrations` into `folder` as a Diesel migration, and returns the new folders.
///
/// They are dated now, in order. One that is there already, under any date, is left as it is, so
/// calling this again after an upgrade adds only what is new. Pass a store's `migrations()` for the
/// built-in schema, or its `plan()` for mapped tables.
pub fn write_migrations(
    folder: impl AsRef<Path>,
    migrations: &[Migration],
) -> io::Result<Vec<PathBuf>> {
    let folder = folder.as_ref();
    fs::create_dir_all(folder)?;
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    let known: Vec<_> = names.iter().filter_map(|name| Some(name.split_once('_')?.1)).collect();
    let date = Timestamp::now().strftime("%Y-%m-%d-%H%M%S");
    let mut written = Vec::new();
    for migration in migrations.iter().filter(|migration| !known.contains(&migration.name.as_str()))
    {
        // Counting what is there keeps two calls in one second from sharing a version.
        let path =
            folder.join(format!("{date}-{:04}_{}", names.len() + written.len(), migration.name));
        fs::create_dir(&path)?;
        fs::write(path.join("up.sql"), migration.up_sql())?;
        fs::write(path.join("down.sql"), migration.down_sql())?;
        if !migration.transactional {
            fs::write(path.join("metadata.toml"), "run_in_transaction = false\n")?;
        }
        written.push(path);
    }
    Ok(written)
}
