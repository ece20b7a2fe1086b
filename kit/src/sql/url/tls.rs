//! What a URL asks of TLS. Where it asks for several things, the strictest holds.

use serde::Deserialize;

use super::parameters::{flag, folded, unusable};
use super::{Environment, refused};
use crate::Result;

/// How far a connection is protected, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsMode {
    /// It is in plain text.
    Off,
    /// It is encrypted if the server offers that. The certificate is not checked.
    Prefer,
    /// It is encrypted. The certificate is not checked.
    Require,
    /// It is encrypted, and the server's certificate and name are verified.
    Verify,
}

/// How a connection is secured.
pub struct Tls {
    /// How far.
    pub mode: TlsMode,
    /// The authorities to trust, as PEM. Without any, the public ones are trusted.
    pub authorities: Option<Vec<u8>>,
    /// What the client logs in with.
    pub identity: Option<Identity>,
}

/// A client's certificate and key.
pub struct Identity {
    /// The certificate and its chain, as PEM.
    pub certificate: Vec<u8>,
    /// The key, as PEM.
    pub key: Vec<u8>,
}

/// A value, and the name of the parameter that gave it.
type Named<T> = (T, String);

/// The parameters on TLS, as far as they have been read.
#[derive(Default)]
pub(super) struct TlsRequest {
    modes: Vec<Named<TlsMode>>,
    binds_channel: Option<Named<bool>>,
    authorities: Option<Named<String>>,
    certificate: Option<Named<String>>,
    key: Option<Named<String>>,
}

/// The value of `ssl` in the URLs of Node's clients.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NodeOptions {
    reject_unauthorized: Option<bool>,
}

impl TlsRequest {
    /// Returns whether it knows the parameter.
    pub(super) fn take(&mut self, name: &str, value: &str) -> Result<bool> {
        let file = || (!value.is_empty()).then(|| (value.to_owned(), name.to_owned()));
        match folded(name).as_str() {
            "sslrootcert" | "sslca" => self.authorities = file(),
            "sslcert" => self.certificate = file(),
            "sslkey" => self.key = file(),
            "channelbinding" => {
                let is_required = word_mode(name, value)? >= TlsMode::Require;
                self.binds_channel = Some((is_required, name.to_owned()));
            }
            "sslpassword" | "sslidentity" => {
                let reason = format_args!(
                    "its `{name}` is not supported; give `sslcert`, and `sslkey` with no passphrase"
                );
                return Err(refused(reason));
            }
            _ => match asked_by(name, value)? {
                Asked::Unknown => return Ok(false),
                Asked::Nothing => {}
                Asked::Mode(mode) => self.modes.push((mode, name.to_owned())),
            },
        }
        Ok(true)
    }

    /// Takes from libpq's variables what the URL has left out.
    pub(super) fn fill_from(&mut self, environment: Environment<'_>) -> Result<()> {
        let named =
            |variable: &str| environment(variable).map(|value| (value, variable.to_owned()));
        if self.modes.is_empty() {
            if let Some((mode, name)) = named("PGSSLMODE") {
                self.modes.push((word_mode(&name, &mode)?, name));
            } else if let Some((_, name)) = named("PGREQUIRESSL").filter(|(value, _)| value == "1")
            {
                self.modes.push((TlsMode::Require, name));
            }
        }
        if let (None, Some((mode, name))) = (&self.binds_channel, named("PGCHANNELBINDING")) {
            self.binds_channel = Some((word_mode(&name, &mode)? >= TlsMode::Require, name));
        }
        self.authorities = self.authorities.take().or_else(|| named("PGSSLROOTCERT"));
        self.certificate = self.certificate.take().or_else(|| named("PGSSLCERT"));
        self.key = self.key.take().or_else(|| named("PGSSLKEY"));
        Ok(())
    }

    /// As in libpq, a connection by a socket of this machine uses no TLS.
    pub(super) fn settle(mut self, is_local: bool, environment: Environment<'_>) -> Result<Tls> {
        // sqlx cannot bind a login to its channel. A verified server rules out the same attack.
        if let Some((true, name)) = self.binds_channel.take() {
            self.modes.push((TlsMode::Verify, name));
        }
        let (weakest, strictest) = (self.modes.iter().min(), self.modes.iter().max());
        if let (Some((TlsMode::Off, off)), Some((TlsMode::Require | TlsMode::Verify, on))) =
            (weakest, strictest)
        {
            return Err(refused(format_args!(
                "its `{on}` asks for TLS, and its `{off}` turns it off"
            )));
        }
        let mut mode = strictest.map_or(TlsMode::Prefer, |(mode, _)| *mode);
        if is_local || mode == TlsMode::Off {
            return Ok(Tls { mode: TlsMode::Off, authorities: None, identity: None });
        }
        let identity = match (self.certificate, self.key) {
            (Some(certificate), Some(key)) => {
                mode = mode.max(TlsMode::Require);
                let (certificate, key) =
                    (pem(&certificate, "CERTIFICATE")?, pem(&key, "PRIVATE KEY")?);
                Some(Identity { certificate, key })
            }
            // Prisma names the authority this way.
            (Some(authority), None) if self.authorities.is_none() => {
                self.authorities = Some(authority);
                None
            }
            (None, None) => None,
            _ => return Err(refused("its `sslcert` and `sslkey` must come together")),
        };
        if self.authorities.is_some() {
            mode = TlsMode::Verify;
        }
        let file = match self.authorities {
            Some((path, _)) if path == "system" => {
                environment("SSL_CERT_FILE").map(|path| (path, "SSL_CERT_FILE".to_owned()))
            }
            file => file,
        };
        let authorities = file.map(|file| pem(&file, "CERTIFICATE")).transpose()?;
        Ok(Tls { mode, authorities, identity })
    }
}

enum Asked {
    /// The parameter is not about TLS.
    Unknown,
    Nothing,
    Mode(TlsMode),
}

fn asked_by(name: &str, value: &str) -> Result<Asked> {
    let when = |holds, mode| if holds { Asked::Mode(mode) } else { Asked::Nothing };
    Ok(match (folded(name).as_str(), folded(value).as_str()) {
        ("ssl", _) if value.starts_with('{') => {
            let options: NodeOptions = serde_json::from_str(value).map_err(|_| {
                unusable(name, "a mode, or an object with only `rejectUnauthorized`")
            })?;
            let verifies = options.reject_unauthorized.unwrap_or(true);
            Asked::Mode(if verifies { TlsMode::Verify } else { TlsMode::Require })
        }
        // Go's driver and mysql_async verify when they are given these.
        ("tls", "true") => Asked::Mode(TlsMode::Verify),
        (_, "true") if name == "require_ssl" => Asked::Mode(TlsMode::Verify),
        ("sslmode" | "ssl" | "tls" | "usessl", _) => Asked::Mode(word_mode(name, value)?),
        ("requiressl", _) => when(flag(name, value)?, TlsMode::Require),
        (
            "verifyservercertificate"
            | "verifyca"
            | "verifyidentity"
            | "sslverifycert"
            | "sslverifyidentity",
            _,
        ) => when(flag(name, value)?, TlsMode::Verify),
        ("sslaccept", "strict") => Asked::Mode(TlsMode::Verify),
        ("sslaccept", "acceptinvalidcerts") | ("sslnegotiation", "direct") => {
            Asked::Mode(TlsMode::Require)
        }
        ("sslnegotiation", "postgres")
        | ("gssencmode", "disable" | "prefer")
        | ("sslminprotocolversion", "tlsv1" | "tlsv1.1" | "tlsv1.2") => Asked::Nothing,
        _ => Asked::Unknown,
    })
}

fn word_mode(name: &str, word: &str) -> Result<TlsMode> {
    Ok(match folded(word).as_str() {
        "disable" | "disabled" | "false" | "0" | "no" | "off" => TlsMode::Off,
        "allow" | "prefer" | "preferred" => TlsMode::Prefer,
        "require" | "required" | "true" | "1" | "yes" | "on" | "" | "noverify" | "skipverify" => {
            TlsMode::Require
        }
        "verifyca" | "verifyfull" | "verifyidentity" => TlsMode::Verify,
        _ => return Err(unusable(name, "a TLS mode, such as `require` or `verify-full`")),
    })
}

/// The content of a file that must hold a PEM section of the kind `label`.
fn pem((path, name): &Named<String>, label: &str) -> Result<Vec<u8>> {
    let content = std::fs::read(path).map_err(|error| {
        refused(format_args!("the file of its `{name}` cannot be read: {error}"))
    })?;
    let text = String::from_utf8_lossy(&content);
    if !text.contains(&format!("{label}-----")) || text.contains("ENCRYPTED") {
        let label = label.to_lowercase();
        return Err(refused(format_args!(
            "the file of its `{name}` holds no unencrypted {label} as PEM"
        )));
    }
    Ok(content)
}
