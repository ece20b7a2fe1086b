//! The page of roles is written from their declarations.

use std::path::Path;
use std::{env, fs, io};

use storewright_roles::{ALL, Column, Index, Mappable, Need, TableDef, Unique};

const MARKER: &str = "<!-- The rest is generated: see book/tests/book/roles.rs. -->\n";
const UPDATE: &str = "UPDATE_ROLES";

#[test]
fn the_page_of_roles_matches_their_declarations() -> io::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/roles.md");
    let page = fs::read_to_string(&path)?.replace("\r\n", "\n");
    let (introduction, _) = page.split_once(MARKER).unwrap();
    let sections: String = TableDef::all_mappable().map(section).collect();
    let built_in = ALL.iter().filter(|role| role.mappable == Mappable::No).map(|role| role.name);
    let expected = format!(
        "{introduction}{MARKER}{sections}\n## Bookkeeping\n\nThese are always built in: {}.\n",
        listed(built_in),
    );
    if env::var_os(UPDATE).is_some() {
        return fs::write(path, expected);
    }
    assert!(page == expected, "run `{UPDATE}=1 cargo test --workspace --test book roles`");
    Ok(())
}

fn section(role: &TableDef) -> String {
    let columns: String = role.columns.iter().map(row).collect();
    let keys = role
        .indexes
        .iter()
        .filter(|index| index.unique != Unique::No && role.mappable != Mappable::Shared);
    let key = |index: &Index| format!("\nUnique: ({}).\n", listed(index.columns.iter().copied()));
    format!(
        "\n## `{}`\n\n| Column | Holds | Field | Needed |\n|---|---|---|---|\n{columns}{}",
        role.name,
        keys.map(key).collect::<String>(),
    )
}

fn row(column: &Column) -> String {
    let labels = match column.kind.labels() {
        [] => String::new(),
        labels => format!(": {}", listed(labels.iter().copied())),
    };
    let needed = match (column.is_needed(), column.takes_null()) {
        (true, false) => "yes",
        (true, true) => "yes, as an `Option`",
        (false, _) if column.need == Need::Declared => "no; only an attribute maps it",
        (false, false) => "no",
        (false, true) => "no; an `Option` if present",
    };
    let types = column.kind.field_types();
    format!("| `{}` | {}{labels} | {types} | {needed} |\n", column.name, column.about)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
