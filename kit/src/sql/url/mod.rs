//! Reads a database URL, so that it means the same on every adapter.
//!
//! Each driver's own parser knows a few spellings of a setting. It ignores the others, even those
//! that ask for TLS, or logs them with their values. So a driver is given only what it knows.

mod parameters;
mod parts;
#[cfg(test)]
mod tests;
mod tls;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use self::parameters::Settings;
use self::parts::{Host, Parts};
pub use self::tls::{Identity, Tls, TlsMode};
use crate::sql::value::Database;
use crate::{Error, Result};

/// The most connections that a pool opens, unless its URL says otherwise.
const POOL_SIZE: u32 = 10;

/// Looks up a variable of the environment.
type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What a database URL leads to. It holds a password, so it has no `Debug`.
pub enum Target {
    /// A SQLite database, with the URL as it was given.
    File(String),
    /// A server.
    Server(Box<ServerUrl>),
}

/// Where a server is, and how to connect to it.
pub struct ServerUrl {
    /// The kind of server.
    pub database: Database,
    /// How the connection is secured.
    pub tls: Tls,
    /// Whether a pooler in transaction mode stands before the server.
    pub pooler: bool,
    pool_size: Option<u32>,
    hosts: Vec<Host>,
    user: Option<String>,
    password: Option<String>,
    name: Option<String>,
    /// Parameters that only some drivers know, and that are safe to leave out for the others.
    tuning: Vec<(&'static str, String)>,
}

impl Target {
    /// Reads `url`. For PostgreSQL, libpq's variables such as `PGPASSWORD` fill in what it leaves out.
    pub fn read(url: &str) -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        Self::read_in(url, &variable)
    }

    fn read_in(url: &str, environment: Environment<'_>) -> Result<Self> {
        let url = url.trim();
        Ok(match Database::of_url(url)? {
            Database::Sqlite => Self::File(url.to_owned()),
            server => Self::Server(Box::new(ServerUrl::read(server, url, environment)?)),
        })
    }

    /// The kind of database.
    pub fn database(&self) -> Database {
        match self {
            Self::File(_) => Database::Sqlite,
            Self::Server(server) => server.database,
        }
    }

    /// The most connections to open. A database in memory belongs to one.
    pub fn pool_size(&self) -> u32 {
        match self {
            Self::File(url) if url.contains(":memory:") || url.contains("mode=memory") => 1,
            Self::File(_) => POOL_SIZE,
            Self::Server(server) => server.pool_size.unwrap_or(POOL_SIZE),
        }
    }
}

impl ServerUrl {
    fn read(database: Database, url: &str, environment: Environment<'_>) -> Result<Self> {
        let mut settings = Settings::of(database, Parts::split(url)?)?;
        if database == Database::Postgres {
            settings.fill_from(environment)?;
        }
        settings.finish(environment)
    }

    /// Whether it names several hosts, to be tried in turn.
    pub fn has_several_hosts(&self) -> bool {
        self.hosts.len() > 1
    }

    /// The value of a tuning parameter, by the name that its driver gives it.
    pub fn tuning(&self, name: &str) -> Option<&str> {
        self.tuning.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| &**value)
    }

    /// A URL that each driver's own parser reads alike, with the tuning parameters that are `known`
    /// to this one. It says nothing of TLS.
    pub fn for_driver(&self, known: &[&str]) -> String {
        let mut pairs = Vec::new();
        let start = match self.database {
            Database::Postgres => self.start_for_postgres(&mut pairs),
            _ => self.start_for_mysql(&mut pairs),
        };
        let tuning = self.tuning.iter().filter(|(name, _)| known.contains(name));
        pairs.extend(tuning.cloned());
        let pairs = pairs.iter().map(|(name, value)| format!("{name}={}", encoded(value)));
        format!("{start}?{}", Vec::from_iter(pairs).join("&"))
    }

    fn start_for_postgres(&self, pairs: &mut Vec<(&str, String)>) -> String {
        for host in &self.hosts {
            pairs.push(("host", host.name.clone()));
            pairs.extend(host.port.map(|port| ("port", port.to_string())));
        }
        let login = [("user", &self.user), ("password", &self.password), ("dbname", &self.name)];
        pairs.extend(login.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))));
        "postgres:///".to_owned()
    }

    fn start_for_mysql(&self, pairs: &mut Vec<(&str, String)>) -> String {
        let part = |value: &Option<String>| encoded(value.as_deref().unwrap_or_default());
        let address = match self.hosts.first() {
            Some(host) if !host.is_socket() => host.to_string(),
            socket => {
                pairs.extend(socket.map(|socket| ("socket", socket.name.clone())));
                "localhost".to_owned()
            }
        };
        format!(
            "mysql://{}:{}@{address}/{}",
            part(&self.user),
            part(&self.password),
            part(&self.name)
        )
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// No reason quotes a value of the URL, since any could be part of a password.
fn refused(reason: impl std::fmt::Display) -> Error {
    Error::invalid("database URL", reason)
}
