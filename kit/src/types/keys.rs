//! Validated identifiers. Each is its own type, so two of them cannot be swapped in a call.

use super::limits::KEY_BYTES;
use super::{Error, Result};

/// A type whose serde form is a string, which is also how a column holds it.
pub trait Textual: serde::Serialize + serde::de::DeserializeOwned {}

impl Textual for String {}
impl Textual for uuid::Uuid {}
impl Textual for super::Digest {}
impl Textual for super::FailureText {}
impl Textual for super::Owner {}
impl Textual for super::Text {}

pub(crate) fn check(field: &str, text: &str, max: usize) -> Result<()> {
    if text.is_empty() || text.len() > max {
        let reason = format_args!("must be 1 to {max} bytes, and is {}", text.len());
        return Err(Error::invalid(field, reason));
    }
    if text.contains('\0') {
        return Err(Error::invalid(field, "must not contain NUL"));
    }
    Ok(())
}

/// Declares a text identifier of 1 to `$max` bytes, called `$field` in errors.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $field:literal, $max:expr) => {
        $crate::types::keys::text_id!($(#[$doc])* $name, $field, $max, $crate::types::keys::check);
    };
    ($(#[$doc:meta])* $name:ident, $field:literal, $max:expr, $check:path) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            /// Checks `text` against the limits. None may hold NUL.
            pub fn new(text: impl AsRef<str>) -> $crate::Result<Self> {
                let text = text.as_ref();
                $check($field, text, $max)?;
                Ok(Self(text.into()))
            }

            /// The text, as it was given.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl $crate::types::Textual for $name {}

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;
            fn from_str(text: &str) -> $crate::Result<Self> {
                Self::new(text)
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;
            fn try_from(text: String) -> $crate::Result<Self> {
                Self::new(text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}

/// Declares a UUID that a store makes with `$make`, called `$field` in errors.
macro_rules! uuid_id {
    ($(#[$doc:meta])* $name:ident, $field:literal, $make:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(uuid::Uuid);

        impl $name {
            /// A new one, never seen before.
            pub fn generate() -> Self {
                Self(uuid::Uuid::$make())
            }
        }

        impl $crate::types::Textual for $name {}

        impl From<uuid::Uuid> for $name {
            fn from(uuid: uuid::Uuid) -> Self {
                Self(uuid)
            }
        }

        impl From<$name> for uuid::Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;
            fn from_str(text: &str) -> $crate::Result<Self> {
                text.parse().map(Self).map_err(|_| $crate::Error::invalid($field, "must be a UUID"))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }
    };
}

/// Gives types that print and parse the conversions that their serde form needs, and `Debug`.
macro_rules! as_text {
    ($($name:ident),*) => {$(
        impl TryFrom<String> for $name {
            type Error = $crate::Error;

            fn try_from(text: String) -> $crate::Result<Self> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

pub(crate) use {as_text, text_id, uuid_id};

text_id!(
    /// A provider's name for a model. 1 to 512 bytes.
    ModelName, "model", KEY_BYTES
);
text_id!(
    /// The caller's name for a write, which makes repeating it harmless. 1 to 512 bytes.
    Key, "key", KEY_BYTES
);
text_id!(
    /// A thread of one owner's work, such as a chat or a ticket. 1 to 512 bytes.
    ConversationId, "conversation", KEY_BYTES
);
text_id!(
    /// One piece of agent work, named so that it survives retries and resumes. 1 to 512 bytes.
    RunId, "run", KEY_BYTES
);
text_id!(
    /// A person or system that acts, such as the decider of an approval. 1 to 512 bytes.
    Actor, "actor", KEY_BYTES
);

impl RunId {
    pub(crate) fn of_uuid(uuid: uuid::Uuid) -> Self {
        Self(uuid.to_string().into())
    }
}

impl ConversationId {
    /// A new UUIDv7.
    pub fn generate() -> Self {
        Self(uuid::Uuid::now_v7().to_string().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_counts_bytes_and_the_refusal_names_the_field() {
        assert!(Key::new("é".repeat(256)).is_ok());
        let error = ConversationId::new("é".repeat(256) + "a").unwrap_err();
        assert_eq!(error.to_string(), "invalid conversation: must be 1 to 512 bytes, and is 513");
    }

    #[test]
    fn empty_and_nul_are_refused_also_by_serde() {
        assert!(Key::new("").is_err());
        assert!(Key::new("a\0b").is_err());
        assert!(serde_json::from_str::<Key>(r#""""#).is_err());
    }
}
