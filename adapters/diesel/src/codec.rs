//! Describes a model's columns, and binds and decodes its fields through their own Diesel traits.

use std::any::{Any, TypeId};
use std::sync::Arc;

use diesel::deserialize::FromSql;
use diesel::expression::{AsExpression, TypedExpressionType};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::query_source::NamedTable;
use diesel::sql_types::{self, SqlType};
use diesel::{Column, Expression, QueryResult};
use storewright::__private::roles::Shape;
use storewright::__private::{
    AppColumn, Bind, ConversionError, Convert, Database, Filled, Filler, Mapping, ParameterType,
    Reader, TableName, Value,
};
use storewright::sql::Fill;

use crate::backend::Backend;

/// A struct with `#[derive(Table)]`, on a backend that holds all its types.
pub trait Table<DB: Backend> {
    /// Its mapping.
    fn mapping() -> Mapping;
}

/// A struct with `#[derive(Store)]`, on a backend that holds all its models.
pub trait Tables<DB: Backend> {
    /// Their mappings.
    fn mappings() -> Vec<Mapping>;
}

/// A type that can be written to the column `C`.
pub trait Binds<C, DB: Backend>: 'static {
    /// Binds it.
    fn bind(self) -> Bind;
}

/// A type that can be read from the column `C` too.
pub trait Holds<C, DB: Backend>: Binds<C, DB> + Sized {
    /// Decodes it.
    fn decode(raw: DB::RawValue<'_>) -> Option<Self>;
}

/// The Rust type for ids of this SQL type, in a parent table that has no model here.
#[diagnostic::on_unimplemented(
    message = "an owner's id cannot be of the SQL type `{Self}`",
    note = "it can be an integer, text, or with the `uuid` feature of storewright-diesel a UUID"
)]
pub trait IdType {
    /// That type.
    type Rust;
}

/// The Rust type for the ids in the column `C`.
pub type IdOf<C> = <<C as Expression>::SqlType as IdType>::Rust;
/// The primary key of the table `T`.
pub type PrimaryKey<T> = <T as diesel::Table>::PrimaryKey;

pub(crate) struct Bound<DB>(pub(crate) Box<dyn QueryFragment<DB> + Send + Sync>);
pub(crate) struct Decode<DB: Backend>(pub(crate) Box<DecodeFn<DB>>);
type DecodeFn<DB> = dyn Fn(RawValue<'_, DB>) -> Result<Value, ConversionError> + Send + Sync;
type RawValue<'a, DB> = <DB as diesel::backend::Backend>::RawValue<'a>;

/// The name of `table`.
pub fn table_name(table: impl NamedTable) -> TableName {
    TableName { schema: table.schema().map(str::to_owned), name: table.table().to_owned() }
}

/// The name of the column `C`.
pub fn column_name<C: Column>() -> String {
    C::NAME.to_owned()
}

/// A type whose values are of the SQL type `S`, on any backend.
#[diagnostic::on_unimplemented(
    message = "`table!` gives this field's column the type `{S}`, which a `{Self}` is not",
    label = "change this type, or the column's in `table!`"
)]
pub trait ValueOf<S> {}

#[diagnostic::do_not_recommend]
impl<S: SqlType + TypedExpressionType, T: AsExpression<S>> ValueOf<S> for T {}

/// Compiles only if a `T` is a value of the column `C`.
pub const fn fits<C: Expression, T: ValueOf<C::SqlType>>() {}

/// The column `C`, whose field is a `T`.
pub fn column<DB: Backend, C: Column<SqlType: 'static> + 'static, T: Holds<C, DB>>(
    convert: Convert<T>,
) -> AppColumn {
    let to_value = convert.clone();
    let decode = Decode::<DB>(Box::new(move |raw| {
        to_value.to_value(T::decode(raw).ok_or_else(ConversionError::wrong_type)?)
    }));
    AppColumn::new(column_name::<C>(), &convert, T::bind, Reader::Native(Arc::new(decode)))
        .wire(wire::<DB, C::SqlType>(convert.shape()))
}

/// PostgreSQL takes a value only as its column's type, and Diesel sends the one in `table!`.
fn wire<DB: Backend, S: 'static>(shape: Shape) -> ParameterType {
    fn is<S: 'static, T: SqlType>() -> bool {
        [TypeId::of::<T>(), TypeId::of::<sql_types::Nullable<T>>()].contains(&TypeId::of::<S>())
    }
    match shape {
        // SQLite has this one too, as a binary form.
        _ if is::<S, sql_types::Jsonb>() => ParameterType::Jsonb,
        _ if DB::DATABASE != Database::Postgres => ParameterType::Usual,
        _ if is::<S, sql_types::Json>() => ParameterType::Json,
        Shape::Text if !is::<S, sql_types::Text>() => ParameterType::Named,
        _ => ParameterType::Usual,
    }
}

/// The column `C`, which new rows get from `function`.
pub fn fill<DB: Backend, C: Column + 'static, T: Binds<C, DB>, R: Filled<T> + 'static>(
    function: fn(&Fill<'_>) -> R,
) -> (String, Filler) {
    (column_name::<C>(), Arc::new(move |record| Ok(function(record).into_result()?.bind())))
}

#[allow(dead_code, reason = "unused with no database feature")]
pub(crate) fn bind_native<'b, DB: Backend>(
    bind: &'b Bind,
    pass: AstPass<'_, 'b, DB>,
) -> QueryResult<()> {
    let bound = match bind {
        Bind::Native(native) | Bind::Uncast(native) => native.downcast_ref::<Bound<DB>>(),
        _ => None,
    };
    let foreign =
        || diesel::result::Error::QueryBuilderError("the value is for another backend".into());
    bound.ok_or_else(foreign)?.0.walk_ast(pass)
}

#[allow(dead_code, reason = "unused with no database feature")]
pub(crate) fn read_native<DB: Backend>(
    native: &dyn Any,
    raw: DB::RawValue<'_>,
) -> Result<Value, ConversionError> {
    native.downcast_ref::<Decode<DB>>().ok_or_else(ConversionError::wrong_type)?.0(raw)
}

impl<C, DB, T> Binds<C, DB> for T
where
    C: Expression<SqlType: SqlType + TypedExpressionType>,
    DB: Backend,
    T: AsExpression<C::SqlType, Expression: QueryFragment<DB> + Send + Sync + 'static> + 'static,
{
    fn bind(self) -> Bind {
        Bind::Native(Arc::new(Bound::<DB>(Box::new(self.as_expression()))))
    }
}

impl<C: Expression, DB: Backend, T: Binds<C, DB> + FromSql<C::SqlType, DB>> Holds<C, DB> for T {
    fn decode(raw: DB::RawValue<'_>) -> Option<Self> {
        Self::from_sql(raw).ok()
    }
}

macro_rules! id_types {
    ($($(#[$cfg:meta])* $sql:ty => $rust:ty,)*) => {$(
        $(#[$cfg])*
        impl IdType for $sql {
            type Rust = $rust;
        }
    )*};
}

id_types! {
    sql_types::SmallInt => i16,
    sql_types::Integer => i32,
    sql_types::BigInt => i64,
    sql_types::Text => String,
    sql_types::Binary => Vec<u8>,
    #[cfg(all(feature = "uuid", feature = "postgres"))]
    sql_types::Uuid => uuid::Uuid,
    #[cfg(any(feature = "mysql", feature = "mariadb"))]
    sql_types::Unsigned<sql_types::Integer> => u32,
    #[cfg(any(feature = "mysql", feature = "mariadb"))]
    sql_types::Unsigned<sql_types::BigInt> => u64,
}

impl<T: IdType> IdType for sql_types::Nullable<T> {
    type Rust = Option<T::Rust>;
}
