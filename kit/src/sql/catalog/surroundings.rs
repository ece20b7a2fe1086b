//! What ties a table to the rest of its database: foreign keys, triggers and policies.

use crate::Result;
use crate::sql::conn::{Conn, scalars};
use crate::sql::statement::Sql;
use crate::sql::value::{Reader, TableName};

#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Surroundings {
    /// The table's own foreign keys.
    pub references: Vec<ForeignKey>,
    /// The foreign keys that refer to it, its own among them.
    pub referrers: Vec<ForeignKey>,
    /// The source of its triggers, and of the functions that they run.
    pub triggers: String,
    /// Whether row-level security applies to the connection's role.
    pub is_restricted: bool,
    pub policies: Vec<Policy>,
    pub is_view: bool,
    /// Whether its rows have a place in storage that a query can ask for.
    pub(crate) has_row_places: bool,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct ForeignKey {
    pub name: String,
    /// The table at its other end.
    pub table: TableName,
    /// Each column that refers, with the one that it refers to.
    pub columns: Vec<(String, String)>,
    /// Whether it refuses the deletion of a row that is referred to.
    pub blocks: bool,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Policy {
    pub name: String,
    /// Whether it is for the connection's role.
    pub(crate) applies: bool,
    pub(crate) permissive: bool,
    pub(crate) reads: bool,
    pub(crate) deletes: bool,
    /// Whether its condition is `true`.
    pub(crate) is_open: bool,
    /// The names of the columns that it looks at, in any table.
    pub(crate) columns: Vec<String>,
    /// Its condition, and the source of the functions that it calls.
    pub source: String,
}

impl Surroundings {
    /// The foreign keys that `query` lists. It yields each column of each key in order: whether the
    /// key refers to the table, its name, the other table's schema and name, whether it blocks
    /// deletes, the column that refers and the one referred to.
    pub(crate) async fn of_keys(conn: &mut dyn Conn, query: &Sql) -> Result<Self> {
        use Reader::{Int, Text};
        let mut found = Self::default();
        for mut row in scalars(conn, query, &[Int, Text, Text, Text, Int, Text, Text]).await? {
            let keys = if row.next()? { &mut found.referrers } else { &mut found.references };
            let (name, table) = (row.next()?, TableName { schema: row.next()?, name: row.next()? });
            let blocks = row.next()?;
            // SQLite lets a key refer to a table that is not there.
            let pair = (row.next()?, row.next::<Option<String>>()?.unwrap_or_default());
            match keys.last_mut().filter(|key| key.name == name && key.table == table) {
                Some(key) => key.columns.push(pair),
                None => keys.push(ForeignKey { name, table, columns: vec![pair], blocks }),
            }
        }
        Ok(found)
    }

    /// Whether a trigger gives `column` a value in the row that is being written.
    pub fn trigger_fills(&self, column: &str) -> bool {
        let source = self.triggers.to_lowercase().replace(['"', '`'], "");
        let column = column.to_lowercase();
        let target = format!("new.{column}");
        let assigned = source.match_indices(&target).any(|(at, _)| {
            let (before, after) = (source[..at].trim_end(), &source[at + target.len()..]);
            let is_whole = !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            // After `IF` or `WHERE`, a `=` compares.
            let starts =
                [";", ",", "set", "begin", "then", "else"].iter().any(|it| before.ends_with(it));
            let after = after.trim_start();
            let assigns = after.starts_with(":=") || (starts && after.starts_with('='));
            is_whole && (assigns || before.ends_with("into"))
        });
        // PostgreSQL's ready-made triggers take their column as the first argument.
        assigned || source.contains(&format!("_trigger('{column}'"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trigger_fills_only_what_it_assigns() {
        for (triggers, fills) in [
            ("BEGIN NEW.\"Rank\" := 1; END", true),
            ("SET NEW.`rank` = 1", true),
            ("BEGIN SELECT 1 INTO NEW.rank; END", true),
            ("EXECUTE FUNCTION tsvector_update_trigger('rank', 'english', 'body')", true),
            ("BEGIN IF NEW.rank = 1 THEN NEW.ranking := NEW.rank; END IF; END", false),
        ] {
            let around = Surroundings { triggers: triggers.to_owned(), ..Default::default() };
            assert_eq!(around.trigger_fills("rank"), fills, "{triggers}");
        }
    }
}
