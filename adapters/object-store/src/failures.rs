//! Sorts `object_store`'s errors. Its `Generic` stands for a lost connection, and as well for a
//! refused request or a folder that may not be written.

use std::error::Error as StdError;
use std::io;

use storewright::{Detail, Error, Result};

/// How `object_store` words a response's status. The type that holds the number is private.
const STATUS: &str = "Server returned non-2xx status code: ";

pub(crate) fn failure(cause: object_store::Error) -> Error {
    use object_store::Error::{Generic, NotFound, PermissionDenied, Unauthenticated};

    let mut chain = std::iter::successors(Some(&cause as &dyn StdError), |&error| error.source());
    let kind = match &cause {
        PermissionDenied { .. } | Unauthenticated { .. } => FailureKind::Denied,
        NotFound { .. } => FailureKind::Missing,
        Generic { .. } => chain.find_map(classify).unwrap_or(FailureKind::Refused),
        _ => FailureKind::Refused,
    };
    let detail = |text: &'static str| Detail::new(text).caused_by(cause);
    match kind {
        FailureKind::Transient => {
            Error::Unavailable(detail("the object store failed, is full or cannot be reached"))
        }
        FailureKind::Denied => {
            Error::Backend(detail("the object store refused the credentials or rights"))
        }
        FailureKind::Missing => Error::NotFound(detail("the blob does not exist")),
        FailureKind::Refused => Error::Backend(detail("the object store refused the request")),
    }
}

/// The failure of an upload or a listing, where all that can be missing is the bucket.
pub(crate) fn failure_of_bucket(cause: object_store::Error) -> Error {
    match failure(cause) {
        Error::NotFound(cause) => Error::NotConfigured(
            Detail::new("the bucket does not exist: create it, or correct its name")
                .caused_by(cause),
        ),
        other => other,
    }
}

/// `None` if the object is missing, or its bucket is.
pub(crate) fn found<T>(answer: object_store::Result<T>) -> Result<Option<T>> {
    match answer.map_err(failure) {
        Err(Error::NotFound(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

enum FailureKind {
    Transient,
    Denied,
    Missing,
    Refused,
}

fn classify(error: &(dyn StdError + 'static)) -> Option<FailureKind> {
    #[cfg(feature = "presign")]
    if error.is::<object_store::client::HttpError>() {
        return Some(FailureKind::Transient);
    }
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return Some(match error.kind() {
            io::ErrorKind::PermissionDenied => FailureKind::Denied,
            io::ErrorKind::NotADirectory
            | io::ErrorKind::IsADirectory
            | io::ErrorKind::InvalidInput => FailureKind::Refused,
            _ => FailureKind::Transient,
        });
    }
    Some(match error.to_string().strip_prefix(STATUS)?.get(..3)?.parse().ok()? {
        408 | 429 | 500.. => FailureKind::Transient,
        401 | 403 => FailureKind::Denied,
        404u16 => FailureKind::Missing,
        _ => FailureKind::Refused,
    })
}
