use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Digest, Error, Result};

/// Where a walk over pages stands. It is opaque, safe in a URL, and fits only its own query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Cursor(Arc<str>);

const MAX_BYTES: usize = 16 << 10;

/// Ties a cursor to a query, so that using it on another is an error and not a wrong page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct QueryTag(u64);

impl QueryTag {
    pub(super) fn of(query: &impl Serialize) -> Result<Self> {
        let query = serde_json::to_value(query).map_err(Error::backend)?;
        Ok(Self(Digest::of(query).short() as u64))
    }
}

impl Cursor {
    /// Takes back the text of a cursor. The call that uses it checks the rest.
    pub fn new(text: impl AsRef<str>) -> Result<Self> {
        let text = text.as_ref();
        super::keys::check("cursor", text, MAX_BYTES)?;
        Ok(Self(text.into()))
    }

    /// The text to hand to a client.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn encode(query: QueryTag, position: Option<&impl Serialize>) -> Result<Self> {
        let bytes = serde_json::to_vec(&(query, position)).map_err(Error::backend)?;
        Ok(Self(URL_SAFE_NO_PAD.encode(bytes).into()))
    }

    pub(super) fn decode<P: DeserializeOwned>(&self, query: QueryTag) -> Result<Option<P>> {
        let bytes = URL_SAFE_NO_PAD.decode(self.as_str()).map_err(|_| Self::malformed())?;
        match serde_json::from_slice::<(QueryTag, Option<P>)>(&bytes) {
            Ok((tag, position)) if tag == query => Ok(position),
            _ => Err(Self::malformed()),
        }
    }

    pub(crate) fn malformed() -> Error {
        Error::invalid("cursor", "it did not come from a page of this query")
    }
}

impl FromStr for Cursor {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

impl TryFrom<String> for Cursor {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        Self::new(text)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
