//! A write to one of the app's own records, checked and free of its model's type, so that a turn can
//! carry it.

use std::fmt;

use storewright_roles::TableDef;

use super::{Model, RawRow, Value, Values};
use crate::{ByteSize, Error, Owner, Result};

#[derive(Clone)]
pub(crate) struct RecordWrite {
    pub table: &'static TableDef,
    pub key: Value,
    pub action: Action,
    /// The owner that the record's own fields name.
    named_owner: Option<Owner>,
    /// The columns that the database fills.
    assigned: &'static [&'static str],
    /// Takes a row through the model and back, so that it compares with values that came from one.
    reread: fn(RawRow) -> Result<Values>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Action {
    Create(Values),
    Update { seen: Values, next: Values },
    Delete,
}

impl RecordWrite {
    pub(crate) fn create<T: Model>(record: &T) -> Result<Self> {
        let values = record.to_values()?;
        values.check_limits(T::table())?;
        Self::new::<T>(record.key(), Action::Create(values), Some(record.owner()?))
    }

    pub(crate) fn update<T: Model>(seen: &T, next: &T) -> Result<Self> {
        if T::key_value(seen.key())? != T::key_value(next.key())?
            || seen.owner()? != next.owner()?
        {
            return Err(Error::invalid("record", "an update cannot change its key or its owner"));
        }
        let (seen, values) = (seen.to_values()?, next.to_values()?);
        // The app may have stored more than the limits allow in a field that stays as it is.
        values
            .clone()
            .changed_from(&seen)
            .map_or(Ok(()), |changed| changed.check_limits(T::table()))?;
        let action = Action::Update { seen, next: values };
        Self::new::<T>(next.key(), action, Some(next.owner()?))
    }

    pub(crate) fn delete<T: Model>(key: &T::Key) -> Result<Self> {
        Self::new::<T>(key, Action::Delete, None)
    }

    fn new<T: Model>(key: &T::Key, action: Action, named_owner: Option<Owner>) -> Result<Self> {
        let (table, key, assigned) = (T::table(), T::key_value(key)?, T::ASSIGNED);
        let reread = |row: RawRow| T::read(&row.into())?.to_values();
        Ok(Self { table, key, action, named_owner, assigned, reread })
    }

    /// Refuses a record whose own fields give it to someone other than `owner`.
    pub(crate) fn check_owner(&self, owner: &Owner) -> Result<()> {
        match self.named_owner.as_ref().is_none_or(|named| named == owner) {
            true => Ok(()),
            false => Err(Error::invalid("owner", "the record's own field names another owner")),
        }
    }

    /// Whether this is an update of the very values that `earlier` wrote.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        let (
            Action::Update { seen, .. },
            Action::Create(wrote) | Action::Update { next: wrote, .. },
        ) = (&self.action, &earlier.action)
        else {
            return false;
        };
        seen == wrote
    }

    /// Those of `values` that the store writes.
    pub(crate) fn written(&self, values: &Values) -> Values {
        values.clone().without(self.assigned)
    }

    /// The same for a row.
    pub(crate) fn written_in(&self, row: RawRow) -> Result<Values> {
        Ok((self.reread)(row)?.without(self.assigned))
    }
}

impl ByteSize for RecordWrite {
    fn byte_size(&self) -> usize {
        match &self.action {
            Action::Create(values) | Action::Update { next: values, .. } => values.bytes(),
            Action::Delete => 0,
        }
    }
}

impl PartialEq for RecordWrite {
    fn eq(&self, other: &Self) -> bool {
        (self.table.name, &self.key, &self.action, &self.named_owner)
            == (other.table.name, &other.key, &other.action, &other.named_owner)
    }
}

impl Eq for RecordWrite {}

/// It leaves the values out, since they are users' data.
impl fmt::Debug for RecordWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.action {
            Action::Create(_) => "Create",
            Action::Update { .. } => "Update",
            Action::Delete => "Delete",
        };
        f.debug_tuple(verb).field(&self.table.name).field(&self.key).finish()
    }
}
