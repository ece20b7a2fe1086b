//! A generated crate's name, and where it gets Storewright.

use std::path::{self, Path};

use anyhow::{Context, Result};
use heck::ToKebabCase;
use serde_json::{Value, json};

use super::names::is_taken;
use crate::args::{self, misuse};
use crate::shown::without_passwords;

/// Each crate that generated code uses, and its folder in a checkout.
const CRATES: [(&str, &str); 4] = [
    ("kit", "kit"),
    ("conformance", "conformance"),
    ("seaorm", "adapters/seaorm"),
    ("diesel", "adapters/diesel"),
];

/// The crate's dependencies and its test, and the folders that Cargo keeps beside a binary.
const TAKEN: &str = "build deps diesel-async diesel-migrations examples incremental sea-orm-migration \
                     storewright-conformance storewright-diesel storewright-seaorm suite tempfile";

pub struct Package {
    name: String,
    /// The TOML that says where each of [`CRATES`] comes from.
    sources: Vec<String>,
}

impl Package {
    pub fn new(args: &args::Package, folder: &Path) -> Result<Self> {
        let name = match &args.name {
            Some(name) if is_valid(name) => name.clone(),
            Some(name) => misuse!("`{name}` cannot name this crate"),
            None => name_of(&path::absolute(folder)?),
        };
        let sources =
            CRATES.iter().map(|(_, folder)| source(args, folder)).collect::<Result<_>>()?;
        Ok(Self { name, sources })
    }

    pub fn context(&self) -> Value {
        let sources = CRATES.iter().zip(&self.sources);
        let sources: Value = sources.map(|((name, _), source)| (*name, source.as_str())).collect();
        json!({"name": self.name, "ident": self.name.replace('-', "_"), "sources": sources})
    }
}

fn is_valid(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'))
        && !is_taken(&name.replace('-', "_"))
        && TAKEN.split_whitespace().all(|taken| taken != name.replace('_', "-"))
}

fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_kebab_case();
    if is_valid(&name) { name } else { format!("app-{name}").trim_end_matches('-').to_owned() }
}

/// A JSON string is a TOML string too.
fn source(args: &args::Package, folder: &str) -> Result<String> {
    match (&args.kit_path, &args.kit_git) {
        (Some(checkout), _) => {
            let root = checkout.canonicalize().ok();
            let Some(path) =
                root.map(|root| root.join(folder)).filter(|it| it.join("Cargo.toml").is_file())
            else {
                misuse!(
                    "`{}` is not a checkout of Storewright: it has no `{folder}`",
                    checkout.display()
                );
            };
            Ok(format!("path = {}", json!(path.to_str().context("--kit-path is not UTF-8")?)))
        }
        (_, Some(url)) if has_credentials(url) => {
            misuse!(
                "--kit-git has a password or a token, which Cargo.toml must not; let Git's credential helper give it"
            )
        }
        (_, Some(url)) => Ok(format!("git = {}", json!(url))),
        _ => Ok(format!("version = {}", json!(env!("CARGO_PKG_VERSION")))),
    }
}

/// Over HTTP a user's name is often a token, and so is a parameter. Over SSH the name is `git`.
fn has_credentials(url: &str) -> bool {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
    let is_http = scheme.to_ascii_lowercase().contains("http");
    let has_user = rest.split('/').next().is_some_and(|authority| authority.contains('@'));
    without_passwords(url) != url || (is_http && (has_user || rest.contains('?')))
}
