//! A statement as a Diesel query. Unlike `sql_query`, it gets a cached prepared statement.

use diesel::QueryResult;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::row::{Field as _, Row as DieselRow};
use diesel::sql_types::Untyped;
use storewright::__private::{ConversionError, Part, Reader, Row, Sql, Value};

use crate::backend::Backend;

pub(crate) struct Statement<'a>(pub(crate) &'a Sql);

impl QueryId for Statement<'_> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl Query for Statement<'_> {
    type SqlType = Untyped;
}

impl<DB: Backend> QueryFragment<DB> for Statement<'_> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        for part in self.0.parts() {
            match part {
                Part::Text(text) => pass.push_sql(text),
                Part::Bind(bind) => DB::bind(bind, pass.reborrow())?,
            }
        }
        Ok(())
    }
}

pub(crate) fn decode<'a, DB: Backend>(row: &impl DieselRow<'a, DB>, readers: &[Reader]) -> Row {
    let cell = |(index, reader): (usize, &Reader)| {
        let field = row.get(index).ok_or(ConversionError::new("is missing"))?;
        field.value().map_or(Ok(Value::Null), |raw| DB::read(reader, raw))
    };
    readers.iter().enumerate().map(cell).collect()
}
