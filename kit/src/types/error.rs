use std::borrow::Cow;
use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

use super::ErrorKind;

/// The result of a store call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed, named by what the caller can do about it.
///
/// Neither `Display` nor `Debug` shows a payload, a secret or a password. A driver's own error,
/// which may, is reachable through [`source`](StdError::source).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is outside a limit. Nothing was written, and a retry will not help.
    #[error(transparent)]
    Invalid(Detail),
    /// The record does not exist, or belongs to another owner.
    #[error(transparent)]
    NotFound(Detail),
    /// The call contradicts what is stored. Nothing was written.
    #[error(transparent)]
    Conflict(Detail),
    /// The host's authorizer or policy refused the call. No store was touched.
    #[error(transparent)]
    Denied(Detail),
    /// The lease has ended. Nothing was written; stop working on its item.
    #[error("the lease has ended, so its item is no longer this worker's")]
    LeaseLost,
    /// A store or a setting that the call needs was never provided.
    #[error(transparent)]
    NotConfigured(Detail),
    /// The database's schema does not fit the store. The text says what to run.
    #[error(transparent)]
    SchemaMismatch(Detail),
    /// The database cannot serve the call now. It may have taken effect; repeating it is safe.
    #[error(transparent)]
    Unavailable(Detail),
    /// The app's transaction cannot go on. Roll it back.
    #[error(transparent)]
    TransactionAborted(Detail),
    /// The place to read on from no longer exists. Drop what was read, and start again.
    #[error(transparent)]
    Gone(Detail),
    /// The store was closed.
    #[error("the store is closed")]
    Closed,
    /// Any other failure of the database, or a stored record that cannot be read.
    #[error(transparent)]
    Backend(Detail),
}

impl Error {
    /// [`Error::Invalid`]: `field` was refused for `reason`.
    pub fn invalid(field: impl fmt::Display, reason: impl fmt::Display) -> Self {
        Self::Invalid(Detail::new(format!("invalid {field}: {reason}")))
    }

    /// [`Error::NotFound`] for a kind of record, such as `"approval"`.
    pub fn not_found(record: impl fmt::Display) -> Self {
        Self::NotFound(Detail::new(format!("no such {record}")))
    }

    /// [`Error::Conflict`], with what was contradicted.
    pub fn conflict(reason: impl fmt::Display) -> Self {
        Self::Conflict(Detail::new(format!("conflict: {reason}")))
    }

    /// [`Error::Denied`], with what was refused.
    pub fn denied(what: impl fmt::Display) -> Self {
        Self::Denied(Detail::new(format!("not allowed: {what}")))
    }

    /// [`Error::NotConfigured`], naming what is missing.
    pub fn not_configured(what: impl fmt::Display) -> Self {
        Self::NotConfigured(Detail::new(format!("{what} is not configured")))
    }

    /// [`Error::Backend`] caused by `source`, whose text stays out of this error's own.
    pub fn backend(source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Backend(Detail::new("the storage backend failed").caused_by(source))
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }

    /// What went wrong in the database, if that is where the error comes from.
    pub fn kind(&self) -> Option<ErrorKind> {
        self.detail()?.kind
    }

    /// The database's own code for it: a SQLSTATE, or on MySQL and MariaDB the error's number.
    pub fn code(&self) -> Option<&str> {
        self.detail()?.code.as_deref()
    }

    /// Says that another attempt at the same item would fail in the same way.
    pub(crate) fn into_final(self) -> Self {
        match self {
            Self::Invalid(detail) => Self::Invalid(Detail { is_final: true, ..detail }),
            Self::NotFound(detail) => Self::NotFound(Detail { is_final: true, ..detail }),
            other => other,
        }
    }

    /// Says that a turn lost a race for a record, so another attempt may well succeed.
    pub(crate) fn into_stale(self) -> Self {
        match self {
            Self::Conflict(detail) => Self::Conflict(Detail { is_stale: true, ..detail }),
            other => other,
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.detail().is_some_and(|detail| detail.is_stale)
    }

    pub(crate) fn is_final(&self) -> bool {
        self.detail().is_some_and(|detail| detail.is_final)
    }

    fn detail(&self) -> Option<&Detail> {
        match self {
            Self::LeaseLost | Self::Closed => None,
            Self::Invalid(detail)
            | Self::NotFound(detail)
            | Self::Conflict(detail)
            | Self::Denied(detail)
            | Self::NotConfigured(detail)
            | Self::SchemaMismatch(detail)
            | Self::Unavailable(detail)
            | Self::TransactionAborted(detail)
            | Self::Gone(detail)
            | Self::Backend(detail) => Some(detail),
        }
    }
}

/// The text of an [`Error`], and its cause.
#[derive(Clone)]
pub struct Detail {
    message: Cow<'static, str>,
    source: Option<Arc<dyn StdError + Send + Sync>>,
    kind: Option<ErrorKind>,
    code: Option<Box<str>>,
    is_final: bool,
    is_stale: bool,
}

impl Detail {
    /// A detail with this text, which must hold no payload or secret.
    pub fn new(message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            message: message.into(),
            source: None,
            kind: None,
            code: None,
            is_final: false,
            is_stale: false,
        }
    }

    /// Says what went wrong in the database, and its `code` for that.
    #[must_use]
    pub fn of_kind(self, kind: ErrorKind, code: Option<&str>) -> Self {
        Self { kind: Some(kind), code: code.map(Into::into), ..self }
    }

    /// Keeps `source` as the cause.
    #[must_use]
    pub fn caused_by(mut self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        self.source = Some(Arc::from(source.into()));
        self
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// Leaves the source out: databases quote the offending row in their errors.
impl fmt::Debug for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.message, f)
    }
}

impl StdError for Detail {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_reachable_but_never_printed() {
        let error = Error::backend("row (hunter2) is bad");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
        assert_eq!(error.source().unwrap().to_string(), "row (hunter2) is bad");
    }
}
