//! The functions through which an app writes and deletes its own rows.

use std::error::Error as StdError;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::runtime::{Message, MessageId};
use crate::sql::conn::Conn;
use crate::{ConversationId, Error, Json, Owner, Result};

/// A message that needs its rows, as a model's `write = function` gets it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Projection<'a> {
    /// Whose conversation it is. The store has checked that.
    pub owner: &'a Owner,
    /// The conversation.
    pub conversation: &'a ConversationId,
    /// The conversation's row as an object, if the model names a table of conversations. It leaves
    /// out columns of bytes.
    pub conversation_row: Option<&'a Json>,
    /// The message.
    pub message: &'a Message,
    /// The newest message that has a row of the app's. Its id is that row's.
    pub previous: Option<&'a Message>,
}

/// Rows to delete, as a model's `delete = function` gets them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Removal<'a> {
    /// Whose conversation it is. The store has checked that.
    pub owner: &'a Owner,
    /// The conversation.
    pub conversation: &'a ConversationId,
    /// The rows that a trim removes. An erasure has `None`, and removes all of the conversation's.
    pub ids: Option<&'a [MessageId]>,
}

/// Writes a message's rows, and returns the id of the one that the model reads it from.
pub type Writer = Arc<
    dyn for<'a> Fn(&'a mut dyn Conn, &'a Projection<'a>) -> BoxFuture<'a, Result<String>>
        + Send
        + Sync,
>;

/// Deletes rows.
pub type Deleter = Arc<
    dyn for<'a> Fn(&'a mut dyn Conn, &'a Removal<'a>) -> BoxFuture<'a, Result<()>> + Send + Sync,
>;

/// `function` as a [`Writer`]. Passing a closure here is what gives it those lifetimes.
pub fn writer<F>(function: F) -> Writer
where
    F: for<'a> Fn(&'a mut dyn Conn, &'a Projection<'a>) -> BoxFuture<'a, Result<String>>,
    F: Send + Sync + 'static,
{
    Arc::new(function)
}

/// The same for a [`Deleter`].
pub fn deleter<F>(function: F) -> Deleter
where
    F: for<'a> Fn(&'a mut dyn Conn, &'a Removal<'a>) -> BoxFuture<'a, Result<()>>,
    F: Send + Sync + 'static,
{
    Arc::new(function)
}

/// What a function of the app's failed with. An error of the store's own keeps its kind.
pub fn app_error(error: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
    error.into().downcast().map_or_else(Error::backend, |own| *own)
}
