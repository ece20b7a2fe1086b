//! Values as a driver binds and decodes them.

use std::any::Any;
use std::sync::Arc;

/// A value to bind.
#[derive(Clone, Debug)]
pub enum Bind {
    /// A 64-bit integer.
    Int(Option<i64>),
    /// Text.
    Text(Option<Arc<str>>),
    /// Bytes.
    Bytes(Option<Arc<[u8]>>),
    /// A PostgreSQL array of 64-bit integers.
    Ints(Arc<Vec<i64>>),
    /// A PostgreSQL array of text.
    Texts(Arc<Vec<String>>),
    /// What the adapter's own codec made of an app's field.
    Native(Arc<dyn Any + Send + Sync>),
    /// The same, without any cast that the ORM would add.
    Uncast(Arc<dyn Any + Send + Sync>),
}

/// How to decode a result column.
#[derive(Clone, Debug)]
pub enum Reader {
    /// As a 64-bit integer.
    Int,
    /// As text.
    Text,
    /// As bytes.
    Bytes,
    /// With the adapter's own codec for an app's field.
    Native(Arc<dyn Any + Send + Sync>),
}
