//! One of the app's models as a record: what `#[storewright(records)]` implements and calls.

use std::fmt;

use jiff::Timestamp;
use storewright_roles::{Shape, TableDef};

use super::{
    Column, ColumnValue, Condition, ConversionError, Convert, Filter, Listing, Record, Row, Value,
    Values,
};
use crate::limits::{KEY_BYTES, VALUE_BYTES};
use crate::{Error, Owner, OwnerKind, Result, Scope, Unreadable};

/// A model of the app's that is marked `#[storewright(records)]`. Only that derive implements this.
///
/// See [`RecordStore`](crate::records::RecordStore) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model of records",
    note = "add the adapter's `#[derive(Table)]` and `#[storewright(records)]` to it"
)]
pub trait Model: Record {
    /// The type of its key, which is `str` for a `String`.
    type Key: ?Sized + fmt::Debug + Send + Sync;

    /// The columns that the database fills.
    #[doc(hidden)]
    const ASSIGNED: &[&str];
    /// The column that a purge compares with its cut-off.
    #[doc(hidden)]
    const PURGE_BY: Option<&str>;

    /// Whether every record has the same owner, which no field holds.
    #[doc(hidden)]
    const HAS_ONE_OWNER: bool;

    /// What tells it from its owner's other records.
    fn key(&self) -> &Self::Key;

    /// The owner that its own fields name.
    fn owner(&self) -> Result<Owner>;

    /// For each declared index, the listing that has this record.
    fn listings(&self) -> Vec<Listing<Self>>;

    #[doc(hidden)]
    fn key_value(key: &Self::Key) -> Result<Value>;

    /// Whether a field is marked `purge_by`.
    fn can_be_purged() -> bool {
        Self::PURGE_BY.is_some()
    }

    /// The time in that field, if it has one.
    fn purge_time(&self) -> Option<Timestamp> {
        Timestamp::from_value(self.to_values().ok()?.get(Self::PURGE_BY?)?.clone()).ok()
    }
}

impl Values {
    /// Gives the column `name` the value of a model's field.
    pub fn set_field<T: 'static>(
        &mut self,
        name: &'static str,
        convert: &Convert<T>,
        field: T,
    ) -> Result<()> {
        let value = convert.to_value(field).map_err(|reason| Error::invalid(name, reason))?;
        self.put(name, value);
        Ok(())
    }

    /// Refuses the values of a model that are past the limits of every store.
    pub(crate) fn check_limits(&self, table: &TableDef) -> Result<()> {
        for (name, value) in self.iter() {
            let is_indexed = table.indexes.iter().any(|index| index.columns.contains(&name));
            let most = if is_indexed { KEY_BYTES } else { VALUE_BYTES };
            match value {
                Value::Text(key) if name == "id" => crate::types::check_key("key", key, most)?,
                _ if value.bytes() > most => {
                    let reason = format!("must be at most {most} bytes, and is {}", value.bytes());
                    return Err(Error::invalid(name, reason));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads a model's fields from its row.
pub struct ModelRow<'r, R>(pub &'r Row<R>);

impl<R> ModelRow<'_, R> {
    /// The field in the column `name`.
    pub fn field<T: 'static>(
        &self,
        name: &'static str,
        convert: &Convert<T>,
    ) -> Result<T, Unreadable> {
        self.0.decode(name, |value| convert.to_field(value))
    }

    /// The field that holds the owner: its id if the model names its `kind`, and otherwise `kind:id`.
    pub fn owner<T: 'static>(
        &self,
        kind: Option<OwnerKind>,
        convert: &Convert<T>,
    ) -> Result<T, Unreadable> {
        let owner = self.0.owner()?;
        let text = if kind.is_some() { owner.id().to_owned() } else { owner.to_string() };
        let value = match convert.shape {
            Shape::Int(_) => text.parse().ok().map(Value::Int),
            Shape::Uuid => text.parse().ok().map(Value::Uuid),
            Shape::Bytes => Some(Value::Bytes(text.into_bytes())),
            _ => Some(Value::Text(text)),
        };
        let field =
            value.ok_or_else(ConversionError::wrong_type).and_then(|value| convert.to_field(value));
        field.map_err(|reason| self.0.unreadable(Column::<R, T>::new("owner"), reason))
    }
}

/// The owner that a model's `field` names. See [`ModelRow::owner`].
pub fn owner_of<T: 'static>(
    kind: Option<OwnerKind>,
    convert: &Convert<T>,
    field: T,
) -> Result<Owner> {
    let text = convert.to_value(field).and_then(Value::into_text);
    let text =
        text.map_err(|reason| Error::invalid("owner", format!("the record's field {reason}")))?;
    kind.map_or_else(|| text.parse(), |kind| Owner::new(kind, &text))
}

/// A model's `key` as a value.
pub fn key_value<T: 'static>(convert: &Convert<T>, key: T) -> Result<Value> {
    convert.to_value(key).map_err(|reason| Error::invalid("key", reason))
}

impl<R> Filter<R> {
    /// The row of `owner` in a model's `table` that has `key`.
    pub(crate) fn by_key(table: &'static TableDef, owner: &Owner, key: Value) -> Self {
        Self::on(table, &Scope::Owner(owner.clone())).and(Condition::Equal("id", key))
    }
}
