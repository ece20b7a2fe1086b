//! Migrations as the source files of a `sea-orm-migration` crate.

use std::path::{Path, PathBuf};
use std::{fs, io};

use storewright::Timestamp;
use storewright::sql::Migration;

/// Writes each of `migrations` into `folder` as a module for `sea-orm-migration`, and returns the
/// new files. Add each to the list of the `MigratorTrait`, in that order.
///
/// They are dated now. One that is there already, under any date, is left as it is. Pass a store's
/// `plan()`, to keep what it adds to mapped tables with the app's other migrations.
pub fn write_migrations(
    folder: impl AsRef<Path>,
    migrations: &[Migration],
) -> io::Result<Vec<PathBuf>> {
    let folder = folder.as_ref();
    fs::create_dir_all(folder)?;
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    let undated = |name: &String| {
        name.trim_start_matches('m')
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == '_')
            .to_owned()
    };
    let known: Vec<_> = names.iter().map(undated).collect();
    let date = Timestamp::now().strftime("%Y%m%d_%H%M%S");
    let mut written = Vec::new();
    for migration in migrations {
        let name = format!("{}.rs", migration.name);
        if !known.contains(&name) {
            // Counting what is there keeps the order of files that share a second.
            let path = folder.join(format!("m{date}_{:04}_{name}", names.len() + written.len()));
            fs::write(&path, source(migration))?;
            written.push(path);
        }
    }
    Ok(written)
}

fn source(migration: &Migration) -> String {
    let (up, down) = (method("up", &migration.up), method("down", &migration.down));
    let transactional = migration.transactional;
    format!(
        "use sea_orm_migration::prelude::*;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {{
{up}

{down}

    fn use_transaction(&self) -> Option<bool> {{
        Some({transactional})
    }}
}}
"
    )
}

fn method(name: &str, statements: &[String]) -> String {
    let run = |sql: &String| {
        format!("        manager.get_connection().execute_unprepared({}).await?;\n", literal(sql))
    };
    let body: String = statements.iter().map(run).collect();
    let manager = if body.is_empty() { "_" } else { "manager" };
    format!(
        "    async fn {name}(&self, {manager}: &SchemaManager) -> Result<(), DbErr> {{\n{body}        Ok(())\n    }}"
    )
}

/// Raw where that is safe, so that quoted names stay readable.
fn literal(sql: &str) -> String {
    let plain = |c: char| c == '\n' || (c.is_ascii() && !c.is_ascii_control() && c != '#');
    if sql.chars().all(plain) { format!("r#\"{sql}\"#") } else { format!("{sql:?}") }
}
