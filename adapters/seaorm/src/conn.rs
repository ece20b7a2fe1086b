//! Runs statements on a SeaORM connection or transaction.

use std::any::Any;
use std::fmt::Write as _;
use std::time::Instant;

use sea_orm::{ConnectionTrait, DbBackend, QueryResult, Statement, Value as SeaValue};
use storewright::__private::{
    Bind, Conn, ConversionError, Database, ErrorKind, Fault, Part, Reader, Row, Sql, Value,
};
use storewright::async_trait;
use storewright::runtime::AppWrite;

use crate::codec::{Bound, Decode, cell};
use crate::fault::fault;

pub(crate) struct SeaConn<'c, C> {
    pub(crate) conn: &'c C,
    pub(crate) database: Database,
}

#[async_trait]
impl<C: ConnectionTrait + Send + 'static> Conn for SeaConn<'_, C> {
    async fn execute(&mut self, sql: &Sql) -> Result<u64, Fault> {
        let done = self.conn.execute_raw(statement(self.conn.get_database_backend(), sql)?).await;
        Ok(done.map_err(|error| fault(self.database, error))?.rows_affected())
    }

    async fn query(&mut self, sql: &Sql, readers: &[Reader]) -> Result<Vec<Row>, Fault> {
        let rows = self.conn.query_all_raw(statement(self.conn.get_database_backend(), sql)?).await;
        let rows = rows.map_err(|error| fault(self.database, error))?;
        let decode = |row: QueryResult| {
            readers.iter().enumerate().map(|(index, reader)| read(&row, index, reader)).collect()
        };
        Ok(rows.into_iter().map(decode).collect())
    }

    async fn script(&mut self, sql: &str) -> Result<(), Fault> {
        self.conn
            .execute_unprepared(sql)
            .await
            .map(drop)
            .map_err(|error| fault(self.database, error))
    }

    async fn run_app_write(&mut self, write: &AppWrite, _: Instant) -> Result<(), Fault> {
        crate::app_write::run(write, self.conn, self.database).await
    }

    fn native(&self) -> Option<&dyn Any> {
        Some(self.conn)
    }

    fn shared_address(&self) -> Option<usize> {
        Some(std::ptr::from_ref(self.conn).addr())
    }
}

fn statement(backend: DbBackend, sql: &Sql) -> Result<Statement, Fault> {
    let (mut text, mut values) = (String::with_capacity(512), Vec::new());
    for part in sql.parts() {
        match part {
            Part::Text(sql) => text.push_str(sql),
            Part::Bind(bind) => {
                let (value, before, after) = value(bind)?;
                values.push(if backend == DbBackend::MySql { without_zone(value) } else { value });
                // Writing to a string cannot fail.
                let _ = match backend {
                    DbBackend::Postgres => write!(text, "{before}${}{after}", values.len()),
                    _ => write!(text, "{before}?{after}"),
                };
            }
        }
    }
    Ok(Statement::from_sql_and_values(backend, text, values))
}

/// An instant as a date and time in UTC. sqlx sends the same bytes for both, but marks an instant as a
/// `TIMESTAMP`, which MariaDB takes for NULL outside that type's range.
fn without_zone(value: SeaValue) -> SeaValue {
    match value {
        #[cfg(feature = "chrono")]
        SeaValue::ChronoDateTimeUtc(Some(time)) => time.naive_utc().into(),
        #[cfg(feature = "chrono")]
        SeaValue::ChronoDateTimeLocal(Some(time)) => time.naive_utc().into(),
        #[cfg(feature = "time")]
        SeaValue::TimeDateTimeWithTimeZone(Some(time)) if let Some(utc) = time.checked_to_utc() => {
            sea_orm::prelude::TimeDateTime::new(utc.date(), utc.time()).into()
        }
        other => other,
    }
}

/// The value to bind, and the SQL around its placeholder.
fn value(bind: &Bind) -> Result<(SeaValue, &str, &str), Fault> {
    let value = match bind {
        Bind::Int(int) => SeaValue::from(*int),
        Bind::Text(text) => text.as_deref().map(str::to_owned).into(),
        Bind::Bytes(bytes) => bytes.as_deref().map(<[u8]>::to_vec).into(),
        Bind::Ints(ints) => ints.to_vec().into(),
        Bind::Texts(texts) => texts.to_vec().into(),
        Bind::Native(native) => {
            let Bound(value, cast) = bound(&**native)?;
            return Ok((value.clone(), &cast.0, &cast.1));
        }
        Bind::Uncast(native) => bound(&**native)?.0.clone(),
    };
    Ok((value, "", ""))
}

fn bound(native: &(dyn Any + Send + Sync)) -> Result<&Bound, Fault> {
    let foreign = || Fault::new(ErrorKind::Other, "the value was bound for another ORM");
    native.downcast_ref().ok_or_else(foreign)
}

fn read(row: &QueryResult, index: usize, reader: &Reader) -> Result<Value, ConversionError> {
    let value = match reader {
        Reader::Int => cell::<i64>(row, index)?.map(|int| Value::Int(int.into())),
        Reader::Text => cell(row, index)?.map(Value::Text),
        Reader::Bytes => cell(row, index)?.map(Value::Bytes),
        Reader::Native(native) => {
            let Decode(decode) = native.downcast_ref().ok_or_else(ConversionError::wrong_type)?;
            return decode(row, index);
        }
    };
    Ok(value.unwrap_or(Value::Null))
}
