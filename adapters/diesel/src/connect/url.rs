//! Takes the TLS settings out of a URL. Neither async driver reads the usual ones.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use storewright::{Error, Result};

pub(super) struct ServerUrl<'a> {
    base: &'a str,
    pairs: Vec<&'a str>,
    pub(super) tls: Option<Tls>,
}

/// An encrypted connection, to a server whose certificate and name are verified.
pub(super) struct Tls {
    /// The authorities to trust, in place of the public ones.
    roots: Option<PathBuf>,
}

impl<'a> ServerUrl<'a> {
    pub(super) fn parse(url: &'a str) -> Result<Self> {
        let (base, query) = url.rsplit_once('?').unwrap_or((url, ""));
        let (mut pairs, mut wanted, mut roots) = (Vec::new(), None, None);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy();
            match folded(name).as_str() {
                "sslmode" | "requiressl" => wanted = wanted.max(Some(requires_tls(&value)?)),
                "sslrootcert" | "sslca" => roots = Some(PathBuf::from(&*value)),
                _ => pairs.push(pair),
            }
        }
        let tls = wanted.flatten().unwrap_or(roots.is_some()).then_some(Tls { roots });
        Ok(Self { base, pairs, tls })
    }

    /// Adds `pair`, such as `name=value`, unless the URL sets that name.
    pub(super) fn or_default(mut self, pair: &'a str) -> Self {
        let name = |pair: &'a str| pair.split('=').next();
        if !self.pairs.iter().any(|given| name(given) == name(pair)) {
            self.pairs.push(pair);
        }
        self
    }

    /// What is left for the driver.
    pub(super) fn rest(&self) -> String {
        match self.pairs.is_empty() {
            true => self.base.to_owned(),
            false => format!("{}?{}", self.base, self.pairs.join("&")),
        }
    }
}

impl Tls {
    /// The content of the authorities' file, if the URL names one.
    pub(super) fn roots(&self) -> Result<Option<Vec<u8>>> {
        let unreadable = |error| {
            Error::invalid("database URL", format_args!("its CA file cannot be read: {error}"))
        };
        self.roots.as_ref().map(std::fs::read).transpose().map_err(unreadable)
    }
}

/// libpq, MySQL's client, sqlx and Diesel each spell the same words their own way.
fn folded(word: &str) -> String {
    word.replace(['-', '_'], "").to_ascii_lowercase()
}

/// `None` for a mode that leaves it open.
fn requires_tls(mode: &str) -> Result<Option<bool>> {
    match folded(mode).as_str() {
        "allow" | "prefer" | "preferred" => Ok(None),
        "disable" | "disabled" | "false" => Ok(Some(false)),
        "require" | "required" | "true" | "verifyca" | "verifyfull" | "verifyidentity" => {
            Ok(Some(true))
        }
        _ => Err(Error::invalid("database URL", "its TLS mode is unknown")),
    }
}
