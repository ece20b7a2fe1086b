//! Describes a model's columns, and binds and decodes its fields as SeaORM itself does.

use std::sync::Arc;

use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ColumnTrait, DbBackend, EntityTrait, Iterable, PrimaryKeyToColumn, QueryResult, TryGetError,
    TryGetable,
};
use storewright::__private::{
    AppColumn, Bind, ConversionError, Convert, Database, Field, Filled, Filler, Mapping, Reader,
    TableName, Value,
};
use storewright::sql::Fill;

/// A struct with `#[derive(Table)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not mapped to a role",
    note = "add `#[derive(storewright_seaorm::Table)]` to it"
)]
pub trait Table {
    /// Its mapping.
    fn mapping(database: Database) -> Mapping;
}

/// The enum of an entity's columns.
pub type Column<E> = <E as EntityTrait>::Column;

/// The SQL that SeaORM puts before and after an expression.
type Cast = Arc<(String, String)>;

/// A field's value, and the cast that its column needs.
pub(crate) struct Bound(pub(crate) sea_orm::Value, pub(crate) Cast);

pub(crate) struct Decode(pub(crate) Box<DecodeFn>);
type DecodeFn = dyn Fn(&QueryResult, usize) -> Result<Value, ConversionError> + Send + Sync;

/// The name of `E`'s table.
pub fn table_name<E: EntityTrait>() -> TableName {
    let entity = E::default();
    TableName {
        schema: entity.schema_name().map(str::to_owned),
        name: entity.table_name().to_owned(),
    }
}

/// The name of `column`.
pub fn column_name(column: impl ColumnTrait) -> String {
    column.as_str().to_owned()
}

/// The name of `E`'s primary key. A composite one gives a name that `check` reports as missing.
pub fn primary_key<E: EntityTrait>() -> String {
    let names: Vec<_> = E::PrimaryKey::iter().map(|key| column_name(key.into_column())).collect();
    names.join(", ")
}

/// The conversion for the field of `E`'s model that `pick` takes.
pub fn convert_of<E: EntityTrait, T: Field>(_pick: fn(E::Model) -> T) -> Convert<T> {
    Convert::field()
}

/// `column`, whose field is a `T`.
pub fn column<T>(database: Database, column: impl ColumnTrait, convert: Convert<T>) -> AppColumn
where
    T: Into<sea_orm::Value> + TryGetable + 'static,
{
    let to_value = convert.clone();
    let decode = Decode(Box::new(move |row, index| {
        cell::<T>(row, index)?.map_or(Ok(Value::Null), |field| to_value.to_value(field))
    }));
    let save_as = cast(database, |value| column.save_as(value));
    let bind = move |field: T| bound(field.into(), &save_as);
    let described =
        AppColumn::new(column_name(column), &convert, bind, Reader::Native(Arc::new(decode)));
    match Arc::unwrap_or_clone(cast(database, |value| column.select_as(value))) {
        (before, _) if before.is_empty() => described,
        (before, after) => described.select_as(before, after),
    }
}

/// `column`, which new rows get from `function`.
pub fn fill<C: ColumnTrait, T: Into<sea_orm::Value>, R: Filled<T> + 'static>(
    database: Database,
    column: C,
    function: fn(&Fill<'_>) -> R,
) -> (String, Filler) {
    let save_as = cast(database, |value| column.save_as(value));
    let bind = move |record: &Fill<'_>| Ok(bound(function(record).into_result()?.into(), &save_as));
    (column_name(column), Arc::new(bind))
}

/// The cell at `index`, or `None` if it is NULL.
pub(crate) fn cell<T: TryGetable>(
    row: &QueryResult,
    index: usize,
) -> Result<Option<T>, ConversionError> {
    match T::try_get_by_index(row, index) {
        Ok(value) => Ok(Some(value)),
        Err(TryGetError::Null(_)) => Ok(None),
        Err(TryGetError::DbErr(_)) => Err(ConversionError::wrong_type()),
    }
}

fn bound(value: sea_orm::Value, cast: &Cast) -> Bind {
    Bind::Native(Arc::new(Bound(value, cast.clone())))
}

/// Renders what `wrap` does around a marker, to learn an enum's cast or a `save_as`.
fn cast(database: Database, wrap: impl Fn(Expr) -> Expr) -> Cast {
    const MARKER: &str = "storewright_marker";
    let backend = match database {
        Database::Postgres => DbBackend::Postgres,
        Database::Sqlite => DbBackend::Sqlite,
        _ => DbBackend::MySql,
    };
    let sql = backend.build(Query::select().expr(wrap(Expr::cust(MARKER)))).to_string();
    let (before, after) = sql.trim_start_matches("SELECT ").split_once(MARKER).unwrap_or_default();
    // SeaORM parenthesizes a custom expression even where it adds nothing else.
    let plain = before.chars().all(|c| c == '(');
    Arc::new(if plain { Default::default() } else { (before.to_owned(), after.to_owned()) })
}
