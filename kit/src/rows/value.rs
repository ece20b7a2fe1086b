//! Values on their way between records, the fields of models, and drivers.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use crate::Json;

/// A value on its way between a record and a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// SQL's NULL.
    Null,
    /// True or false.
    Bool(bool),
    /// Any signed or unsigned integer.
    Int(i128),
    /// A UUID.
    Uuid(Uuid),
    /// Text, or the name of an enum's variant.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// A JSON value.
    Json(Json),
    /// An instant.
    Time(Timestamp),
    /// A field of an app's own record that only its ORM knows how to store.
    Opaque(Opaque),
}

/// A Rust value that the store passes along and compares, but never looks into.
#[derive(Clone)]
pub struct Opaque {
    value: Arc<dyn Any + Send + Sync>,
    equals: fn(&dyn Any, &dyn Any) -> bool,
}

/// The values of one row, by the names of their columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(Vec<(&'static str, Value)>);

/// Why a value does not fit a column or a field. It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConversionError(Cow<'static, str>);

impl Value {
    /// The canonical text of a value that can be an id.
    pub(crate) fn into_text(self) -> Result<String, ConversionError> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Int(int) => Ok(int.to_string()),
            Self::Bool(bool) => Ok(bool.to_string()),
            Self::Uuid(uuid) => Ok(uuid.to_string()),
            Self::Bytes(bytes) => {
                String::from_utf8(bytes).map_err(|_| ConversionError::new("is not UTF-8"))
            }
            Self::Null => Err(ConversionError::new("is NULL")),
            Self::Json(_) | Self::Time(_) | Self::Opaque(_) => Err(ConversionError::wrong_type()),
        }
    }

    /// About how many bytes it takes to send.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Json(json) => json.as_text().len(),
            Self::Null => 0,
            _ => 8,
        }
    }
}

impl Opaque {
    pub(super) fn new<T: PartialEq + Send + Sync + 'static>(value: T) -> Self {
        let equals = |one: &dyn Any, other: &dyn Any| {
            let both = one.downcast_ref::<T>().zip(other.downcast_ref::<T>());
            // NaN equals nothing, so a record that holds one could otherwise never be updated.
            let is_nan = |value: &T| T::ne(value, value);
            both.is_some_and(|(one, other)| one == other || (is_nan(one) && is_nan(other)))
        };
        Self { value: Arc::new(value), equals }
    }

    pub(super) fn get<T: 'static>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }
}

impl PartialEq for Opaque {
    fn eq(&self, other: &Self) -> bool {
        (self.equals)(&*self.value, &*other.value)
    }
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Values {
    /// Gives the column `name` a value, in place of any that it had.
    pub fn put(&mut self, name: &'static str, value: Value) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, slot)) => *slot = value,
            None => self.0.push((name, value)),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.iter().map(|(_, value)| value.bytes()).sum()
    }

    /// Those that `before` does not have, if there are any.
    pub(crate) fn changed_from(mut self, before: &Self) -> Option<Self> {
        self.0.retain(|(name, value)| before.get(name) != Some(value));
        (!self.0.is_empty()).then_some(self)
    }

    /// Those that are in none of the columns `names`.
    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| !names.contains(name));
        self
    }
}

impl ConversionError {
    /// `reason` completes a sentence that starts with the column's name.
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(reason.into())
    }

    /// The value is not of the field's type.
    pub fn wrong_type() -> Self {
        Self::new("does not hold a value of its field's type")
    }
}

impl fmt::Display for ConversionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
