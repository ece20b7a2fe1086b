//! The Rust types that a mapped field can have.

use std::any::Any;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::Offset;
use storewright_roles::Shape;

use super::value::Opaque;
use super::{ConversionError, Value};
use crate::Json;

/// A type that a mapped field can have.
#[diagnostic::on_unimplemented(
    message = "Storewright does not know how to keep a value in `{Self}`",
    label = "not a type that a mapped field can have",
    note = "for an enum or a newtype, add `#[derive(Field)]` from the adapter crate",
    note = "for a `chrono` or `time` type, turn on the adapter's feature of that name",
    note = "for any other, add `#[storewright(with = module)]` to the field"
)]
pub trait Field: Sized + 'static {
    /// What it holds.
    const SHAPE: Shape;
    /// Whether it holds NULL too.
    const OPTIONAL: bool = false;

    /// The field for `value`, which has this type's shape.
    fn from_value(value: Value) -> Result<Self, ConversionError>;

    /// The field's value.
    fn into_value(self) -> Result<Value, ConversionError>;
}

/// The way between values and a field of type `T`.
pub struct Convert<T> {
    pub(crate) shape: Shape,
    pub(crate) optional: bool,
    pub(crate) converted: bool,
    to_field: Arc<dyn Fn(Value) -> Result<T, ConversionError> + Send + Sync>,
    to_value: Arc<dyn Fn(T) -> Result<Value, ConversionError> + Send + Sync>,
}

/// The shape of `T`, and whether it is optional.
pub const fn shape<T: Field>() -> (Shape, bool) {
    (T::SHAPE, T::OPTIONAL)
}

/// The shape of what a `with = module`'s `load` returns, and whether it is optional.
pub const fn shape_of<T, U: Field>(_load: fn(T) -> Option<U>) -> (Shape, bool) {
    (U::SHAPE, U::OPTIONAL)
}

impl<T: 'static> Convert<T> {
    /// Through `T`'s own [`Field`].
    pub fn field() -> Self
    where
        T: Field,
    {
        let (to_field, to_value) = (Arc::new(T::from_value), Arc::new(T::into_value));
        Self { shape: T::SHAPE, optional: T::OPTIONAL, converted: false, to_field, to_value }
    }

    /// Through the functions of a `with = module`.
    pub fn with<U: Field>(load: fn(T) -> Option<U>, store: fn(U) -> Option<T>) -> Self {
        let refused = || ConversionError::new("has a `with` module that refused the value");
        Self {
            shape: U::SHAPE,
            optional: U::OPTIONAL,
            converted: true,
            to_field: Arc::new(move |value| store(U::from_value(value)?).ok_or_else(refused)),
            to_value: Arc::new(move |field| load(field).ok_or_else(refused)?.into_value()),
        }
    }

    /// For a field of any type. Text, bytes and JSON are measured and checked against their column.
    /// Any other value goes to the ORM as it is.
    pub fn any() -> Self
    where
        T: Clone + PartialEq + Send + Sync,
    {
        fn known<T: 'static, K: Field>() -> Option<Convert<T>> {
            (&Convert::<K>::field() as &dyn Any).downcast_ref().cloned()
        }
        let to_field = |value| match value {
            Value::Opaque(value) => value.get().cloned().ok_or_else(ConversionError::wrong_type),
            Value::Null => Err(ConversionError::new("is NULL")),
            _ => Err(ConversionError::wrong_type()),
        };
        let known = known::<T, String>()
            .or_else(known::<T, Vec<u8>>)
            .or_else(known::<T, serde_json::Value>);
        known.unwrap_or_else(|| Self {
            shape: Shape::Bytes,
            optional: false,
            converted: true,
            to_field: Arc::new(to_field),
            to_value: Arc::new(|field| Ok(Value::Opaque(Opaque::new(field)))),
        })
    }

    /// The same for an `Option<T>`, whose `None` is NULL.
    pub fn optional(self) -> Convert<Option<T>> {
        let Self { shape, converted, to_field, to_value, .. } = self;
        Convert {
            shape,
            optional: true,
            converted,
            to_field: Arc::new(move |value| match value {
                Value::Null => Ok(None),
                value => to_field(value).map(Some),
            }),
            to_value: Arc::new(move |field| field.map_or(Ok(Value::Null), &*to_value)),
        }
    }

    /// What the store sees in the field.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub(crate) fn to_field(&self, value: Value) -> Result<T, ConversionError> {
        (self.to_field)(value)
    }

    /// The value of a field that the ORM decoded.
    pub fn to_value(&self, field: T) -> Result<Value, ConversionError> {
        (self.to_value)(field)
    }
}

impl<T> Clone for Convert<T> {
    fn clone(&self) -> Self {
        Self { to_field: self.to_field.clone(), to_value: self.to_value.clone(), ..*self }
    }
}

impl<T: Field> Field for Option<T> {
    const SHAPE: Shape = T::SHAPE;
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self, ConversionError> {
        if matches!(value, Value::Null) { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn into_value(self) -> Result<Value, ConversionError> {
        self.map_or(Ok(Value::Null), T::into_value)
    }
}

/// Implements [`Field`] from two conversions, each `None` for what is out of range.
macro_rules! field {
    ($type:ty, $shape:expr, $variant:ident, $to_field:expr, $to_value:expr) => {
        #[diagnostic::do_not_recommend]
        impl Field for $type {
            const SHAPE: Shape = $shape;

            fn from_value(value: Value) -> Result<Self, ConversionError> {
                let Value::$variant(value) = value else {
                    return Err(ConversionError::wrong_type());
                };
                $to_field(value).ok_or_else(out_of_range)
            }

            fn into_value(self) -> Result<Value, ConversionError> {
                $to_value(self).map(Value::$variant).ok_or_else(out_of_range)
            }
        }
    };
}

fn out_of_range() -> ConversionError {
    ConversionError::new("cannot hold a value in that range")
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        field!(
            $type,
            Shape::Int(<$type>::BITS),
            Int,
            |int| <$type>::try_from(int).ok(),
            |int| Some(i128::from(int))
        );
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
field!(bool, Shape::Bool, Bool, Some, Some);
field!(String, Shape::Text, Text, Some, Some);
field!(Vec<u8>, Shape::Bytes, Bytes, Some, Some);
field!(uuid::Uuid, Shape::Uuid, Uuid, Some, Some);
field!(serde_json::Value, Shape::Json, Json, |json: Json| json.decode().ok(), |value| {
    Some(Json::unchecked(value))
});
field!(Timestamp, Shape::Instant, Time, Some, Some);
field!(
    jiff::civil::DateTime,
    Shape::Naive,
    Time,
    |time| Some(Offset::UTC.to_datetime(time)),
    |civil| Offset::UTC.to_timestamp(civil).ok()
);

#[cfg(feature = "chrono")]
mod with_chrono {
    use chrono::{DateTime, FixedOffset, Local, NaiveDateTime, TimeZone, Utc};

    use super::*;

    fn utc(time: Timestamp) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_micros(time.as_microsecond())
    }

    fn instant<Z: TimeZone>(time: DateTime<Z>) -> Option<Timestamp> {
        Timestamp::from_microsecond(time.timestamp_micros()).ok()
    }

    field!(DateTime<Utc>, Shape::Instant, Time, utc, instant);
    field!(DateTime<FixedOffset>, Shape::Instant, Time, |time| utc(time).map(Into::into), instant);
    field!(DateTime<Local>, Shape::Instant, Time, |time| utc(time).map(Into::into), instant);
    field!(
        NaiveDateTime,
        Shape::Naive,
        Time,
        |time| utc(time).map(|time| time.naive_utc()),
        |naive: NaiveDateTime| instant(naive.and_utc())
    );
}

#[cfg(feature = "time")]
mod with_time {
    use time::{OffsetDateTime, PrimitiveDateTime};

    use super::*;

    fn utc(time: Timestamp) -> Option<OffsetDateTime> {
        OffsetDateTime::from_unix_timestamp_nanos(time.as_nanosecond()).ok()
    }

    fn instant(time: OffsetDateTime) -> Option<Timestamp> {
        let micros = i64::try_from(time.unix_timestamp_nanos().div_euclid(1_000)).ok()?;
        Timestamp::from_microsecond(micros).ok()
    }

    field!(OffsetDateTime, Shape::Instant, Time, utc, instant);
    field!(
        PrimitiveDateTime,
        Shape::Naive,
        Time,
        |time| utc(time).map(|time| PrimitiveDateTime::new(time.date(), time.time())),
        |naive: PrimitiveDateTime| instant(naive.assume_utc())
    );
}
