//! The query by which an app shows a conversation.

use anyhow::{Context, Result};
use sea_orm::{ConnectionTrait, Statement};
use storewright::sql::Database;

use super::Live;
use super::ddl::{Token, TokenKind, tokens, words};
use crate::args::misuse;

/// One SELECT, around the places where the conversation's id goes.
pub struct ReadQuery {
    pieces: Vec<String>,
    /// Its words, names, numbers and texts, in lower case.
    pub words: Vec<String>,
}

/// What such a query yields.
pub struct Shown {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    /// The query, made to yield each row as a JSON array of texts.
    pub as_json: String,
}

impl ReadQuery {
    /// The first statement of `sql`. The conversation is `$1`, `?`, `:name` or one of the app's ids.
    pub fn parse(sql: &str, database: Database) -> Result<Self> {
        let sql = sql.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let all = tokens(&sql, database);
        let first = all.split(|token| token.is(";")).find(|it| !it.is_empty()).unwrap_or_default();
        let is_query = |token: &&Token| token.is_any(&["select", "with", "("]);
        let Some((start, end)) = first.first().filter(is_query).zip(first.last()) else {
            misuse!("--read-query needs a SELECT, or a file that starts with one");
        };
        let (mut pieces, mut from, mut names) = (Vec::new(), start.at.start, Vec::new());
        for (at, token) in
            first.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::Bare)
        {
            let joined =
                |other: &&Token| other.at.start == token.at.end && other.kind == TokenKind::Bare;
            let next = first
                .get(at + 1)
                .filter(joined)
                .filter(|it| it.text.starts_with(char::is_alphanumeric));
            let follows_colon = at > 0 && first[at - 1].is(":");
            let end = match token.text.as_str() {
                ":" if !follows_colon => next.map(|name| name.at.end),
                "?" if database != Database::Postgres => Some(next.unwrap_or(token).at.end),
                text => text
                    .strip_prefix('$')
                    .filter(|it| it.parse::<u8>().is_ok())
                    .map(|_| token.at.end),
            };
            if let Some(end) = end {
                pieces.push(sql[from..token.at.start].to_owned());
                names.push(&sql[token.at.start..end]);
                from = end;
            }
        }
        if names.iter().any(|name| *name != names[0]) || (names.len() > 1 && names[0] == "?") {
            misuse!(
                "the read query can have one parameter, the conversation; write the values of the others into it"
            );
        }
        pieces.push(sql[from..end.at.end].to_owned());
        Ok(Self { words: words(&pieces.join(" "), database), pieces })
    }

    pub fn has_parameter(&self) -> bool {
        self.pieces.len() > 1
    }

    /// The query for the conversation that is `id` in SQL.
    pub fn of(&self, id: &str) -> String {
        self.pieces.join(id)
    }
}

impl Live {
    pub async fn run(&self, query: &str) -> Result<Shown> {
        let (backend, database) = (self.db.get_database_backend(), self.target.database);
        // This has a row, and so the names of the columns, even if the query has none.
        let any =
            format!("SELECT q.* FROM (SELECT 1) one LEFT JOIN (\n{query}\n) q ON 1 = 1 LIMIT 1");
        let any = self.db.query_one_raw(Statement::from_string(backend, any)).await;
        let columns =
            any.context("the read query fails")?.map(|row| row.column_names()).unwrap_or_default();
        let names = Vec::from_iter((1..=columns.len()).map(|number| format!("c{number}")));
        let kind = if self.target.is_mysql() { "CHAR" } else { "TEXT" };
        let cells =
            Vec::from_iter(names.iter().map(|name| format!("CAST({name} AS {kind})"))).join(", ");
        let array = if database == Database::Postgres {
            format!("to_json(ARRAY[{cells}])")
        } else {
            format!("json_array({cells})")
        };
        // MariaDB drops the order of a subquery that has no limit.
        let is_limited = words(query, database).iter().rev().take(4).any(|word| word == "limit");
        let limit = if self.target.is_mysql() && !is_limited { " LIMIT 1000" } else { "" };
        let as_json = format!(
            "WITH shown ({}) AS (\n{query}\n{limit})\nSELECT CAST({array} AS {kind}) AS cells FROM shown",
            names.join(", "),
        );
        let rows = self
            .texts(&format!("{as_json} LIMIT 1000"), &[])
            .await
            .context("the read query fails")?;
        let rows = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?;
        Ok(Shown { columns, rows, as_json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_parameter_gives_way_to_the_conversation() {
        for (database, sql, expected) in [
            (
                Database::Postgres,
                "\u{feff}-- a;\r\nSELECT a::text ? 'b' WHERE c = $1; SELECT 2",
                "SELECT a::text ? 'b' WHERE c = 7",
            ),
            (
                Database::Sqlite,
                "select ':x;?' where c = :chat or d = :chat -- end",
                "select ':x;?' where c = 7 or d = 7",
            ),
            (Database::MySql, ";SELECT `?` WHERE c = ?;", "SELECT `?` WHERE c = 7"),
        ] {
            assert_eq!(ReadQuery::parse(sql, database).unwrap().of("7"), expected);
        }
        for refused in ["", "DELETE FROM m", "SELECT ?, ?", "SELECT $1, $2", "SELECT :a, :b"] {
            assert!(ReadQuery::parse(refused, Database::Sqlite).is_err(), "{refused}");
        }
    }
}
