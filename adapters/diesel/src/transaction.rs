//! The transaction that a model's `write` and `delete` functions get.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, mpsc};

use diesel::deserialize::FromSql;
use diesel::query_builder::{Query, QueryFragment};
use storewright::__private::{Bind, Conn, ConversionError, Reader, Sql, Value};
use storewright::{Error, Result};

use crate::backend::Backend;
use crate::codec::{Bound, Decode};

/// Runs Diesel's queries in the store's transaction, on whichever connection that is: sync or
/// async, of a pool or of the app's. A query owns its values, so give it `text.to_owned()`.
pub struct Transaction<'c, DB> {
    conn: &'c mut dyn Conn,
    backend: PhantomData<fn(DB)>,
}

impl<'c, DB: Backend> Transaction<'c, DB> {
    #[doc(hidden)]
    pub fn new(conn: &'c mut dyn Conn) -> Self {
        Self { conn, backend: PhantomData }
    }

    /// Runs a statement, and returns how many rows it changed.
    pub async fn execute<Q>(&mut self, statement: Q) -> Result<u64>
    where
        Q: QueryFragment<DB> + Send + Sync + 'static,
    {
        Ok(self.conn.execute(&sql(statement)).await?)
    }

    /// Runs a query of one column, such as an insert that returns its id. NULLs are left out.
    pub async fn load<T, Q>(&mut self, query: Q) -> Result<Vec<T>>
    where
        Q: Query + QueryFragment<DB> + Send + Sync + 'static,
        T: FromSql<Q::SqlType, DB> + Send + 'static,
    {
        // A reader can return only the store's own kinds of value.
        let (sender, values) = mpsc::channel();
        let decode = Decode::<DB>(Box::new(move |raw| {
            let value = T::from_sql(raw).ok().and_then(|value| sender.send(value).ok());
            value.map(|()| Value::Null).ok_or_else(ConversionError::wrong_type)
        }));
        let rows = self.conn.query(&sql(query), &[Reader::Native(Arc::new(decode))]).await?;
        match rows.into_iter().flatten().find_map(Result::err) {
            Some(mismatch) => Err(Error::invalid("query", format_args!("its column {mismatch}"))),
            None => Ok(values.try_iter().collect()),
        }
    }
}

impl<DB> fmt::Debug for Transaction<'_, DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}

fn sql<DB: Backend>(query: impl QueryFragment<DB> + Send + Sync + 'static) -> Sql {
    Sql::bind(Bind::Native(Arc::new(Bound::<DB>(Box::new(query)))))
}
