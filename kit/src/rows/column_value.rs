//! The kit's own types as the values of columns.

use std::num::NonZeroU16;
use std::time::Duration;

use jiff::Timestamp;
use serde::de::IntoDeserializer as _;
use storewright_roles::Shape;

use super::{ConversionError, Value};
use crate::Json;
use crate::types::{Embedding, Textual};

/// What a store reads from a column or writes to one.
pub trait ColumnValue: Sized {
    /// What its values are.
    const SHAPE: Shape;
    /// Whether one of them is NULL.
    const OPTIONAL: bool = false;

    /// The value to write.
    fn to_value(&self) -> Value;

    /// Reads back [`to_value`](Self::to_value).
    fn from_value(value: Value) -> Result<Self, ConversionError>;
}

impl<T: Textual> ColumnValue for T {
    const SHAPE: Shape = Shape::Text;

    fn to_value(&self) -> Value {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::String(text)) => Value::Text(text),
            _ => Value::Null,
        }
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        let text = serde_json::Value::String(value.into_text()?);
        T::deserialize(text.into_deserializer())
            .map_err(|_| ConversionError::new("holds an invalid value"))
    }
}

impl<T: ColumnValue> ColumnValue for Option<T> {
    const SHAPE: Shape = T::SHAPE;
    const OPTIONAL: bool = true;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        if matches!(value, Value::Null) { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl ColumnValue for Value {
    const SHAPE: Shape = Shape::Bytes;

    fn to_value(&self) -> Value {
        self.clone()
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        Ok(value)
    }
}

impl ColumnValue for Json {
    const SHAPE: Shape = Shape::Json;

    fn to_value(&self) -> Value {
        Value::Json(self.clone())
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        match value {
            Value::Json(json) => Ok(json),
            other => Err(unexpected(&other)),
        }
    }
}

impl ColumnValue for Timestamp {
    const SHAPE: Shape = Shape::Instant;

    fn to_value(&self) -> Value {
        Value::Time(*self)
    }

    /// An integer is an expression's microseconds.
    fn from_value(value: Value) -> Result<Self, ConversionError> {
        match value {
            Value::Time(time) => Ok(time),
            other => Self::from_microsecond(int(other)?).map_err(|_| out_of_range()),
        }
    }
}

impl ColumnValue for bool {
    const SHAPE: Shape = Shape::Int(1);

    fn to_value(&self) -> Value {
        Value::Int((*self).into())
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        int::<i64>(value).map(|flag| flag != 0)
    }
}

impl ColumnValue for NonZeroU16 {
    const SHAPE: Shape = Shape::Int(16);

    fn to_value(&self) -> Value {
        self.get().to_value()
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        Self::new(int(value)?).ok_or_else(out_of_range)
    }
}

/// A length of time is kept in whole microseconds.
impl ColumnValue for Duration {
    const SHAPE: Shape = Shape::Int(64);

    fn to_value(&self) -> Value {
        Value::Int(self.as_micros().try_into().unwrap_or(i128::MAX))
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        int(value).map(Self::from_micros)
    }
}

/// A float is kept as text, which every database returns exactly.
impl ColumnValue for f64 {
    const SHAPE: Shape = Shape::Text;

    fn to_value(&self) -> Value {
        Value::Text(format!("{self:e}"))
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        let number = value.into_text()?.parse().ok().filter(|it: &Self| it.is_finite());
        number.ok_or(ConversionError::new("does not hold a finite number"))
    }
}

impl ColumnValue for Embedding {
    const SHAPE: Shape = Shape::Bytes;

    fn to_value(&self) -> Value {
        Value::Bytes(self.as_slice().iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        let Value::Bytes(bytes) = value else { return Err(unexpected(&value)) };
        Ok(Self(bytes.as_chunks().0.iter().map(|x| f32::from_le_bytes(*x)).collect()))
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl ColumnValue for $type {
            const SHAPE: Shape = Shape::Int(<$type>::BITS);

            fn to_value(&self) -> Value {
                Value::Int((*self).into())
            }

            fn from_value(value: Value) -> Result<Self, ConversionError> {
                int(value)
            }
        }
    )*};
}

integers!(i64, u8, u16, u32, u64);

fn int<T: TryFrom<i128>>(value: Value) -> Result<T, ConversionError> {
    match value {
        Value::Int(int) => T::try_from(int).map_err(|_| out_of_range()),
        other => Err(unexpected(&other)),
    }
}

fn unexpected(value: &Value) -> ConversionError {
    if matches!(value, Value::Null) {
        ConversionError::new("is NULL")
    } else {
        ConversionError::wrong_type()
    }
}

fn out_of_range() -> ConversionError {
    ConversionError::new("holds a number out of range")
}
