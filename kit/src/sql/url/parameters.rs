//! What each parameter of a server's URL means. One that is not known here is refused.

use std::path::Path;

use super::parts::{Host, Parts};
use super::tls::TlsRequest;
use super::{Environment, ServerUrl, refused};
use crate::Result;
use crate::sql::conn::malformed_url;
use crate::sql::value::Database;

/// The parameters that one driver or another takes as they are.
const TUNING: &[&str] = &[
    "application_name",
    "collation",
    "compression",
    "connect_timeout",
    "enable_cleartext_plugin",
    "hostaddr",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "load_balance_hosts",
    "max_allowed_packet",
    "prefer_socket",
    "secure_auth",
    "statement-cache-capacity",
    "target_session_attrs",
    "tcp_keepalive",
    "tcp_nodelay",
    "tcp_user_timeout",
    "timezone",
    "tls-sni-servername",
    "wait_timeout",
];

/// The parameters of other clients and their pools, folded. None changes where the data goes or how
/// it is protected.
const IGNORED: &str = "absconnttl absconnttljitter allowpublickeyretrieval autoreconnect \
    clientfoundrows connttl fallbackapplicationname inactiveconnectionttl interpolateparams \
    keepalivescount loc maxconnectionlifetime maxidleconnectionlifetime multistatements parsetime \
    pool poolmax poolmin pooltimeout preparedstatements preparethreshold reconnect resetconnection \
    servertimezone sockettimeout sslcompression sslsni statementcachesize stmtcachesize supa \
    ttlcheckinterval uselibpqcompat useunicode workaround";

/// libpq's variables, and the parameter that each stands in for.
const VARIABLES: &[(&str, &str)] = &[
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGDATABASE", "dbname"),
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
];

/// Where a PostgreSQL on this machine keeps its socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const POSTGRES_PORT: u16 = 5432;

/// A URL as far as it has been read.
pub(super) struct Settings {
    database: Database,
    parts: Parts,
    /// One port for each host, or one for all.
    ports: Vec<u16>,
    /// PostgreSQL's command-line options for the session.
    options: Vec<String>,
    schema: Option<String>,
    pooler: bool,
    pool_size: Option<u32>,
    tuning: Vec<(&'static str, String)>,
    tls: TlsRequest,
}

impl Settings {
    pub(super) fn of(database: Database, mut parts: Parts) -> Result<Self> {
        let parameters = std::mem::take(&mut parts.parameters);
        let may_hide_password = parts.may_hide_password;
        let mut settings = Self {
            database,
            parts,
            ports: Vec::new(),
            options: Vec::new(),
            schema: None,
            pooler: false,
            pool_size: None,
            tuning: Vec::new(),
            tls: TlsRequest::default(),
        };
        for (name, value) in parameters {
            if settings.tls.take(&name, &value)? || settings.take(&name, value)? {
                continue;
            }
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            return Err(match is_plain && !may_hide_password {
                true => refused(format_args!("its parameter `{name}` is not supported")),
                false => malformed_url(),
            });
        }
        Ok(settings)
    }

    /// Returns whether it knows the parameter.
    fn take(&mut self, name: &str, value: String) -> Result<bool> {
        let is_postgres = self.database == Database::Postgres;
        match folded(name).as_str() {
            "host" | "socket" | "unixsocket" | "socketpath" => {
                let port = self.parts.hosts.first().and_then(|host| host.port);
                let host = |name| Host { port, ..Host::named(name) };
                self.parts.hosts =
                    value.split(',').filter(|name| !name.is_empty()).map(host).collect();
            }
            "port" => {
                let ports = value.split(',').map(str::parse).collect::<Result<_, _>>();
                self.ports = ports.map_err(|_| unusable(name, "a port's number"))?;
            }
            "user" => self.parts.user = Some(value),
            "password" => self.parts.password = Some(value),
            "dbname" => self.parts.name = Some(value),
            "options" if is_postgres => self.options.push(value),
            "searchpath" if is_postgres => self.options.push(setting("search_path", &value)),
            "schema" | "currentschema" if is_postgres => self.schema = Some(value),
            "pgbouncer" => self.pooler = flag(name, &value)?,
            "connectionlimit" => {
                let size = value.parse().ok().filter(|size| *size > 0);
                self.pool_size = Some(size.ok_or_else(|| unusable(name, "a number above 0"))?);
            }
            "charset" | "clientencoding" | "characterencoding" | "encoding" => {
                if !matches!(folded(&value).as_str(), "utf8" | "utf8mb4" | "unicode") {
                    return Err(unusable(name, "UTF-8, since no other encoding holds all text"));
                }
            }
            key => {
                let option = name.strip_prefix("options[").and_then(|rest| rest.strip_suffix(']'));
                match (option, TUNING.iter().find(|known| folded(known) == key)) {
                    (Some(option), _) if is_postgres => self.options.push(setting(option, &value)),
                    (_, Some(known)) => self.tuning.push((known, value)),
                    _ => return Ok(IGNORED.split_whitespace().any(|ignored| ignored == key)),
                }
            }
        }
        Ok(true)
    }

    /// Takes from libpq's variables what the URL has left out.
    pub(super) fn fill_from(&mut self, environment: Environment<'_>) -> Result<()> {
        for (variable, name) in VARIABLES {
            if let Some(value) = environment(variable).filter(|_| !self.has(name)) {
                self.take(name, value)?;
            }
        }
        self.tls.fill_from(environment)
    }

    fn has(&self, name: &str) -> bool {
        match name {
            "host" => !self.parts.hosts.is_empty(),
            "port" => {
                !self.ports.is_empty() || self.parts.hosts.iter().any(|host| host.port.is_some())
            }
            "user" => self.parts.user.is_some(),
            "password" => self.parts.password.is_some(),
            "dbname" => self.parts.name.is_some(),
            "options" => !self.options.is_empty(),
            _ => self.tuning.iter().any(|(known, _)| *known == name),
        }
    }

    pub(super) fn finish(mut self, environment: Environment<'_>) -> Result<ServerUrl> {
        let hosts = self.hosts()?;
        if let Some(schema) = self.schema.take().filter(|schema| schema != "public") {
            if self.pooler {
                return Err(refused(
                    "its `schema` would not survive the pooler; use `Options::schema`",
                ));
            }
            self.options
                .push(setting("search_path", &format!("\"{}\"", schema.replace('"', "\"\""))));
        }
        if !self.options.is_empty() {
            self.tuning.push(("options", self.options.join(" ")));
        }
        let is_local = hosts.iter().all(Host::is_socket);
        Ok(ServerUrl {
            database: self.database,
            tls: self.tls.settle(is_local, environment)?,
            pooler: self.pooler,
            pool_size: self.pool_size,
            hosts,
            user: self.parts.user,
            password: self.parts.password,
            name: self.parts.name,
            tuning: self.tuning,
        })
    }

    /// At least one host. On PostgreSQL each has its port.
    fn hosts(&self) -> Result<Vec<Host>> {
        let is_postgres = self.database == Database::Postgres;
        let mut hosts = self.parts.hosts.clone();
        if hosts.is_empty() {
            let socket = format!(".s.PGSQL.{}", self.ports.first().unwrap_or(&POSTGRES_PORT));
            let listens = |folder: &&str| is_postgres && Path::new(folder).join(&socket).exists();
            hosts
                .push(Host::named(SOCKET_FOLDERS.into_iter().find(listens).unwrap_or("localhost")));
        }
        if !hosts.iter().all(Host::is_valid) {
            return Err(unusable("host", "a name, an address or the path of a socket"));
        }
        if hosts.len() > 1 && !is_postgres {
            return Err(refused("it has several hosts, which only PostgreSQL's may have"));
        }
        if self.ports.len() > 1 && self.ports.len() != hosts.len() {
            return Err(unusable("port", "one port, or one for each host"));
        }
        for (at, host) in hosts.iter_mut().enumerate() {
            let given = self.ports.get(at).or(self.ports.first()).copied();
            host.port = given.or(host.port).or(is_postgres.then_some(POSTGRES_PORT));
        }
        Ok(hosts)
    }
}

/// A setting of the session, as PostgreSQL's `options` spells it.
fn setting(name: &str, value: &str) -> String {
    let escape = |c: char| (c == '\\' || c.is_whitespace()).then_some('\\').into_iter().chain([c]);
    format!("-c {}", String::from_iter(format!("{name}={value}").chars().flat_map(escape)))
}

/// libpq, MySQL's client, JDBC, Prisma and the Rust drivers each spell the same words their own way.
pub(super) fn folded(word: &str) -> String {
    word.replace(['-', '_'], "").to_ascii_lowercase()
}

pub(super) fn flag(name: &str, value: &str) -> Result<bool> {
    match folded(value).as_str() {
        "" | "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(unusable(name, "`true` or `false`")),
    }
}

/// `name` is that of a known parameter, so it is no part of a password.
pub(super) fn unusable(name: &str, expected: &str) -> crate::Error {
    refused(format_args!("its `{name}` must be {expected}"))
}
