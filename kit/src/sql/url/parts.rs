//! Splits a server's URL. It is looser than a web address: it may list several hosts or none, and
//! people paste passwords into it without encoding them.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::Result;
use crate::sql::conn::malformed_url;

/// A URL's parts, decoded.
pub(super) struct Parts {
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    pub(super) hosts: Vec<Host>,
    pub(super) name: Option<String>,
    pub(super) parameters: Vec<(String, String)>,
    /// Whether the parameters could be the rest of a password, so that no message may name them.
    pub(super) may_hide_password: bool,
}

/// A host's name or address, or the path of a socket.
#[derive(Clone)]
pub(super) struct Host {
    pub(super) name: String,
    pub(super) port: Option<u16>,
}

impl Parts {
    pub(super) fn split(url: &str) -> Result<Self> {
        let (_, rest) = url.split_once("://").ok_or_else(malformed_url)?;
        let (login, rest) = split_login(rest);
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, password),
            None => (login, ""),
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, name) = rest.split_once('/').unwrap_or((rest, ""));
        if name.contains(['/', '@']) {
            return Err(malformed_url());
        }
        let parameter = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Ok((decoded(name)?, decoded(value)?))
        };
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        Ok(Self {
            user: optional(user)?,
            password: optional(password)?,
            hosts: Host::list(hosts).ok_or_else(malformed_url)?,
            name: optional(name)?,
            parameters: pairs.map(parameter).collect::<Result<_>>()?,
            may_hide_password: query.contains('@'),
        })
    }
}

/// The login ends at the last `@` before the path. If what comes first cannot be a host, then its
/// `/` or `?` belongs to the password, and the path is looked for after the first `@`.
fn split_login(text: &str) -> (&str, &str) {
    let authority_end =
        |from: usize| text[from..].find(['/', '?']).map_or(text.len(), |at| from + at);
    let mut end = authority_end(0);
    if !text[..end].contains('@') && Host::list(&text[..end]).is_none() {
        end = text.find('@').map_or(end, authority_end);
    }
    text[..end].rfind('@').map_or(("", text), |at| (&text[..at], &text[at + 1..]))
}

impl Host {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), port: None }
    }

    pub(super) fn is_socket(&self) -> bool {
        self.name.starts_with('/')
    }

    fn list(text: &str) -> Option<Vec<Self>> {
        text.split(',').filter(|host| !host.is_empty()).map(Self::parse).collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let (name, port) = match text.strip_prefix('[') {
            Some(address) => {
                let (address, rest) = address.split_once(']')?;
                (address, if rest.is_empty() { rest } else { rest.strip_prefix(':')? })
            }
            None => text.split_once(':').unwrap_or((text, "")),
        };
        let port = if port.is_empty() { None } else { Some(port.parse().ok()?) };
        let name = if name.is_empty() { "localhost".to_owned() } else { decoded(name).ok()? };
        Some(Self { name, port }).filter(Self::is_valid)
    }

    pub(super) fn is_valid(&self) -> bool {
        self.is_socket() || self.name.chars().all(|c| c.is_alphanumeric() || ".-_:".contains(c))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.contains(':') {
            true => write!(f, "[{}]", self.name)?,
            false => f.write_str(&self.name)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

fn decoded(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| malformed_url())?.into_owned())
}

fn optional(text: &str) -> Result<Option<String>> {
    (!text.is_empty()).then(|| decoded(text)).transpose()
}
