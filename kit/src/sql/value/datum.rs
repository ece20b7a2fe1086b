//! The contract's types as values.

use std::num::NonZeroU16;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer as _};

use super::{Misfit, Value};
use crate::runtime::{
    ApprovalId, ApprovalState, DeliveryStatus, ItemId, LeaseToken, MessageId, Provider,
    ProviderMessageId, QueueName, Role, StepId, StepName, ToolName, WorkerName,
};
use crate::{Actor, ConversationId, Digest, FailureText, Json, Key, Owner, RunId, Text};

/// What a store reads from a column or writes to one.
pub(crate) trait Datum: Sized {
    const OPTIONAL: bool = false;

    fn to_value(&self) -> Value;
    fn from_value(value: Value) -> Result<Self, Misfit>;
}

/// A type whose serde form is a string, and is its stored form.
pub(crate) trait Textual: Serialize + DeserializeOwned {}

impl Textual for Actor {}
impl Textual for ApprovalId {}
impl Textual for ApprovalState {}
impl Textual for ConversationId {}
impl Textual for DeliveryStatus {}
impl Textual for Digest {}
impl Textual for FailureText {}
impl Textual for ItemId {}
impl Textual for Key {}
impl Textual for crate::runtime::LeaseMark {}
impl Textual for LeaseToken {}
impl Textual for MessageId {}
impl Textual for Owner {}
impl Textual for Provider {}
impl Textual for ProviderMessageId {}
impl Textual for QueueName {}
impl Textual for Role {}
impl Textual for RunId {}
impl Textual for StepId {}
impl Textual for StepName {}
impl Textual for String {}
impl Textual for Text {}
impl Textual for ToolName {}
impl Textual for WorkerName {}

impl<T: Textual> Datum for T {
    fn to_value(&self) -> Value {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::String(text)) => Value::Text(text),
            _ => Value::Null,
        }
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        let text = serde_json::Value::String(value.into_text()?);
        T::deserialize(text.into_deserializer()).map_err(|_| Misfit::new("holds an invalid value"))
    }
}

impl<T: Datum> Datum for Option<T> {
    const OPTIONAL: bool = true;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        if matches!(value, Value::Null) { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl Datum for Value {
    fn to_value(&self) -> Value {
        self.clone()
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        Ok(value)
    }
}

impl Datum for Json {
    fn to_value(&self) -> Value {
        Value::Json(self.clone())
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        match value {
            Value::Json(json) => Ok(json),
            other => Err(unexpected(&other)),
        }
    }
}

impl Datum for Timestamp {
    fn to_value(&self) -> Value {
        Value::Time(*self)
    }

    /// An integer is an expression's microseconds.
    fn from_value(value: Value) -> Result<Self, Misfit> {
        match value {
            Value::Time(time) => Ok(time),
            other => Self::from_microsecond(int(other)?).map_err(|_| out_of_range()),
        }
    }
}

impl Datum for bool {
    fn to_value(&self) -> Value {
        Value::Int((*self).into())
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        int::<i64>(value).map(|flag| flag != 0)
    }
}

impl Datum for NonZeroU16 {
    fn to_value(&self) -> Value {
        self.get().to_value()
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        Self::new(int(value)?).ok_or_else(out_of_range)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Datum for $type {
            fn to_value(&self) -> Value {
                Value::Int((*self).into())
            }

            fn from_value(value: Value) -> Result<Self, Misfit> {
                int(value)
            }
        }
    )*};
}

integers!(i64, u8, u16, u32, u64);

fn int<T: TryFrom<i128>>(value: Value) -> Result<T, Misfit> {
    match value {
        Value::Int(int) => T::try_from(int).map_err(|_| out_of_range()),
        other => Err(unexpected(&other)),
    }
}

fn unexpected(value: &Value) -> Misfit {
    if matches!(value, Value::Null) { Misfit::new("is NULL") } else { Misfit::wrong_type() }
}

fn out_of_range() -> Misfit {
    Misfit::new("holds a number out of range")
}
