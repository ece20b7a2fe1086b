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
    let verdict = match &cause {
        PermissionDenied { .. } | Unauthenticated { .. } => Verdict::Denied,
        NotFound { .. } => Verdict::Missing,
        Generic { .. } => chain.find_map(verdict).unwrap_or(Verdict::Refused),
        _ => Verdict::Refused,
    };
    let detail = |text: &'static str| Detail::new(text).caused_by(cause);
    match verdict {
        Verdict::Passing => {
            Error::Unavailable(detail("the object store failed, is full or cannot be reached"))
        }
        Verdict::Denied => {
            Error::Backend(detail("the object store refused the credentials or rights"))
        }
        Verdict::Missing => Error::NotFound(detail("the blob does not exist")),
        Verdict::Refused => Error::Backend(detail("the object store refused the request")),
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

enum Verdict {
    Passing,
    Denied,
    Missing,
    Refused,
}

fn verdict(error: &(dyn StdError + 'static)) -> Option<Verdict> {
    #[cfg(feature = "presign")]
    if error.is::<object_store::client::HttpError>() {
        return Some(Verdict::Passing);
    }
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return Some(match error.kind() {
            io::ErrorKind::PermissionDenied => Verdict::Denied,
            io::ErrorKind::NotADirectory
            | io::ErrorKind::IsADirectory
            | io::ErrorKind::InvalidInput => Verdict::Refused,
            _ => Verdict::Passing,
        });
    }
    Some(match error.to_string().strip_prefix(STATUS)?.get(..3)?.parse().ok()? {
        408 | 429 | 500.. => Verdict::Passing,
        401 | 403 => Verdict::Denied,
        404u16 => Verdict::Missing,
        _ => Verdict::Refused,
    })
}
