//! What names a database and a table.

use std::fmt;

use crate::{Error, Result};

/// A database that the SQL store runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Database {
    /// PostgreSQL 13 or later.
    Postgres,
    /// SQLite 3.37 or later.
    Sqlite,
    /// MySQL 8 or later.
    MySql,
    /// MariaDB 10.6 or later. SeaORM reaches it as [`MySql`](Self::MySql), with the same SQL.
    MariaDb,
}

impl Database {
    /// The database that a connection URL names by its scheme.
    pub fn of_url(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once(':').unzip();
        // SQLite would give each connection a temporary database of its own.
        let nameless = |rest: &str| matches!(rest.split('?').next(), Some("" | "//"));
        match scheme {
            Some("sqlite") if rest.is_some_and(nameless) => Err(Error::invalid(
                "database URL",
                "must name a file, or `:memory:`, after `sqlite:`",
            )),
            Some("postgres" | "postgresql") => Ok(Self::Postgres),
            Some("sqlite") => Ok(Self::Sqlite),
            Some("mysql") => Ok(Self::MySql),
            Some("mariadb") => Ok(Self::MariaDb),
            _ => Err(Error::invalid(
                "database URL",
                "must start with `postgres://`, `mysql://`, `mariadb://` or `sqlite:`",
            )),
        }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Postgres => "PostgreSQL",
            Self::Sqlite => "SQLite",
            Self::MySql => "MySQL",
            Self::MariaDb => "MariaDB",
        })
    }
}

/// A table as its ORM names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    /// Its schema, if it is not the connection's.
    pub schema: Option<String>,
    /// Its name.
    pub name: String,
}
