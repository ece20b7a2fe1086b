//! A script that makes an empty copy of some tables, with all that they depend on.

use anyhow::Result;
use storewright::__private::TableName;
use storewright::sql::Database;

use super::{Live, ddl, mysql, postgres, sqlite};

/// A table, a view or a routine, and the statements that make it, each with its stage.
pub(super) struct Object {
    pub(super) name: String,
    pub(super) statements: Vec<(u8, String)>,
}

impl Live {
    /// The copy has `tables`, those that they refer to, and whatever their triggers, their policies
    /// and the app's `query` name.
    pub async fn copy(&self, tables: &[TableName], query: &str) -> Result<String> {
        let statements = match self.target.database {
            Database::Postgres => postgres::copy(self, tables, query).await?,
            Database::Sqlite => self.named(sqlite::objects(self).await?, tables, query),
            _ => {
                let statements = self.named(mysql::objects(self).await?, tables, query);
                let checks = |on| vec![format!("SET foreign_key_checks = {on}")];
                [checks(0), statements, checks(1)].concat()
            }
        };
        // MySQL keeps the semicolon that a trigger was created with, and refuses a second one.
        let ended = |sql: &String| format!("{};\n", sql.trim_end().trim_end_matches(';'));
        Ok(statements.iter().map(ended).collect())
    }

    /// The statements of `tables`, and of every object that the query or another of them names.
    fn named(&self, mut objects: Vec<Object>, tables: &[TableName], query: &str) -> Vec<String> {
        let database = self.target.database;
        let mut names = ddl::words(query, database);
        names.extend(tables.iter().map(|table| table.name.to_lowercase()));
        let mut statements = Vec::new();
        while let Some(name) = names.pop() {
            for object in objects.extract_if(.., |object| object.name.to_lowercase() == name) {
                names.extend(
                    object.statements.iter().flat_map(|(_, sql)| ddl::words(sql, database)),
                );
                statements.extend(object.statements);
            }
        }
        // A view is found before those that it reads.
        statements.reverse();
        statements.sort_by_key(|(stage, _)| *stage);
        statements.into_iter().map(|(_, sql)| sql).collect()
    }
}
