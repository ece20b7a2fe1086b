//! A table whose columns are named by [`Col`].

use std::marker::PhantomData;
use std::ops::Deref;

use storewright_roles::TableDef;

use super::{Col, Column, Table, TableMarker};
use crate::rows::ColumnValue;
use crate::sql::statement::{Fragment, Members, Sql};

/// The table that `R` stands for.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'t, R>(&'t Table, PhantomData<R>);

impl<'t, R: TableMarker> Typed<'t, R> {
    /// `table` must have the columns of `R`.
    pub(crate) fn new(table: &'t Table) -> Self {
        Self(table, PhantomData)
    }

    pub(crate) fn untyped(self) -> &'t Table {
        self.0
    }

    /// A column that a model may do without.
    pub(crate) fn get(self, column: Col<R>) -> Option<&'t Column> {
        self.0.find(column.name)
    }

    /// A column that every table of the role has.
    pub(crate) fn col(self, column: Col<R>) -> &'t Column {
        self.0.named(column.name)
    }

    /// Rows whose `column` is exactly `value`.
    pub(crate) fn is(self, column: Col<R>, value: &impl ColumnValue) -> Sql {
        self.col(column).is(value.to_value())
    }
}

impl<R> Deref for Typed<'_, R> {
    type Target = Table;
    fn deref(&self) -> &Table {
        self.0
    }
}

impl<R> Fragment for Typed<'_, R> {
    fn write(&self, out: &mut Sql) {
        self.0.write(out);
    }

    fn write_member(&self, member: &str, out: &mut Sql) {
        self.0.named(member).write(out);
    }
}

impl<R: TableMarker> Members for Typed<'_, R> {
    const ROLE: Option<&'static TableDef> = Some(R::ROLE);
}

impl Members for Table {}
impl Members for Column {}
