use anyhow::Result;
use storewright::__private::TableName;
use storewright::sql::Database;

use super::{Facts, Live, Reference, ddl};

pub const TABLES: &str = "SELECT '', name, 'yes' FROM sqlite_master \
                          WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name";

const PRIMARY_KEY: &str = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";

/// A foreign key may leave out the primary key that it refers to.
const REFERENCES: &str = "\
    SELECT f.\"from\", f.\"table\", \
           COALESCE(f.\"to\", (SELECT name FROM pragma_table_info(f.\"table\") WHERE pk = 1)) \
    FROM pragma_foreign_key_list(?) f GROUP BY f.id HAVING count(*) = 1";

const OBJECTS: &str = "SELECT type, sql FROM sqlite_master \
                       WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL ORDER BY type <> 'table', name";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<Facts> {
    let name = [table.name.as_str()];
    let mut facts =
        Facts { primary_key: live.texts(PRIMARY_KEY, &name).await?, ..Facts::default() };
    for [column, parent, key] in live.rows(REFERENCES, &name).await? {
        // SQLite lets a foreign key name a table that is not there.
        facts.references.extend(live.find(&parent).ok().map(|table| Reference {
            column,
            table,
            key,
        }));
    }
    for [kind, sql] in live.rows(OBJECTS, &name).await? {
        match kind.as_str() {
            "trigger" => facts.has_triggers = true,
            _ => facts.ddl.push(ddl::without_foreign_keys(&sql, Database::Sqlite)),
        }
    }
    Ok(facts)
}
