//! A column as a typed name.

use std::marker::PhantomData;

use storewright_roles::{self as roles, Kind, Shape};

use super::ColumnValue;

/// The column of the record `R` that holds a `T`.
pub struct Column<R, T> {
    pub(crate) name: &'static str,
    types: PhantomData<fn() -> (R, T)>,
}

/// The type of a column that can be compared with a `V`: that itself, or an `Option` of it.
pub(crate) trait Holds<V> {}

impl<V> Holds<V> for V {}
impl<V> Holds<V> for Option<V> {}

impl<R, T> Column<R, T> {
    /// Only the derives call this, once they have checked the name and the type.
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }

    /// The same column as another type, such as plain text for a value that may be no valid `T`.
    pub(crate) const fn cast<U>(self) -> Column<R, U> {
        Column::new(self.name)
    }
}

impl<R> Column<R, String> {
    /// Every table has an id, and every id can be written as text.
    pub(crate) const ID: Self = Self::new("id");
    /// Only for an order. A filter takes its owner from its scope.
    pub(crate) const OWNER: Self = Self::new("owner");
}

impl<R, T> Clone for Column<R, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, T> Copy for Column<R, T> {}

/// Whether `T` is the type for the values of `column`, NULL included.
pub const fn holds<T: ColumnValue>(column: &roles::Column) -> bool {
    let has_shape = match column.kind {
        Kind::Time => matches!(T::SHAPE, Shape::Instant),
        Kind::Json => matches!(T::SHAPE, Shape::Json),
        Kind::Count | Kind::Seq => T::SHAPE.is_int(),
        Kind::Vector => matches!(T::SHAPE, Shape::Bytes),
        _ => matches!(T::SHAPE, Shape::Text),
    };
    has_shape && T::OPTIONAL == matches!(column.need, roles::Need::Nullable | roles::Need::Optional)
}
