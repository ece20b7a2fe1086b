//! The SQL store as the backend of the optional stores, and of the app's own records.

mod distinct;
mod erasing;
mod stored_tables;

use std::collections::HashMap;

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{Feature, TableDef};

pub(super) use self::erasing::access_now;
pub(crate) use self::stored_tables::StoredTables;
use crate::backend::{Aggregate, Backend, ModelTables, Nearest};
use crate::rows::{Lock, OnConflict, Position, Query, RawRow, Values};
use crate::sql::query::{Context, pgvector};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::not_enabled;
use crate::sql::table::tables::AnyTable;
use crate::sql::table::{Cells, Col, TableRow, Typed};
use crate::sql::value::Reader;
use crate::{Error, Owner, Result, Scope};

/// A claim's values come with their rows up to this share of a page, which any server can send.
const INLINE_SHARE: usize = 64;

/// One operation's connection and tables.
pub(crate) struct SqlTx<'a, 't> {
    pub(crate) cx: &'a mut Context<'t>,
    /// An owner with more vectors than this is searched by their index.
    pub(crate) index_above: Option<usize>,
    stored_tables: Option<StoredTables>,
    /// Whether the database has each table that was asked about, of a store that is turned off here.
    reached: HashMap<&'static str, (Option<Feature>, bool)>,
}

impl<'a, 't> SqlTx<'a, 't> {
    pub(crate) fn new(cx: &'a mut Context<'t>) -> Self {
        Self { cx, index_above: None, stored_tables: None, reached: HashMap::new() }
    }

    fn table(&self, role: &TableDef) -> Result<Typed<'t, AnyTable>> {
        let layout = self.cx.layout;
        let reached = || {
            layout
                .disabled(role)
                .filter(|_| self.reached.values().any(|it| *it == (role.feature(), true)))
        };
        // Another model of the same table may have another owner or key.
        let listed = layout
            .holding(role)
            .filter(|table| !table.is_model() || std::ptr::eq(table.role, role));
        listed.or_else(reached).map(Typed::new).ok_or_else(|| not_enabled(role))
    }

    async fn stored_tables(&mut self) -> Result<StoredTables> {
        match self.stored_tables.take() {
            Some(stored_tables) => Ok(stored_tables),
            None => StoredTables::read(self.cx).await,
        }
    }
}

#[async_trait]
impl Backend for SqlTx<'_, '_> {
    async fn now(&mut self) -> Result<Timestamp> {
        self.cx.now().await
    }

    async fn select(&mut self, query: &Query) -> Result<(Vec<RawRow>, bool)> {
        let (table, dialect) = (self.table(query.table)?, self.cx.dialect);
        // An app's table that serves one owner has no column for it.
        let keys = query.order.iter().filter(|name| table.find(name).is_some());
        let keys = Vec::from_iter(keys.map(|name| Col::extra(name)));
        if let Some(column) = keys.iter().map(|key| table.col(*key)).find(|column| column.is_enum())
        {
            let reason = format!(
                "{column} is an enum, which sorts one way and compares another, so no page can follow it"
            );
            return Err(Error::invalid("listing", reason));
        }
        let mut select = table
            .untyped()
            .select(query)
            .limit(query.limit.saturating_add(query.looks_ahead.into()));
        if query.lock == Some(Lock::Skip) {
            select = select.sized(query.limit.max(INLINE_SHARE));
        }
        if query.lock.is_some() && !keys.is_empty() {
            select = select.unsteered();
        }
        if !keys.is_empty() {
            select = select.past(dialect, &keys, query.direction, query.after.as_ref())?;
        }
        if query.measures {
            select = select.measured(dialect);
        }
        let (rows, more) = select.up_to(self.cx, query.limit).await?;
        let raw = |row: TableRow<'_, AnyTable>| {
            let owner = if let Scope::Owner(owner) = &query.scope {
                Ok(owner.clone())
            } else {
                row.owner()
            };
            let (position, size) = (Position::of(&row, &keys), row.measured_size());
            row.into_raw(owner, position, size)
        };
        Ok((rows.into_iter().map(raw).collect(), more))
    }

    async fn aggregate(&mut self, questions: &[(Aggregate, Query)]) -> Result<Vec<Option<u64>>> {
        let mut expressions = Vec::with_capacity(questions.len());
        for (aggregate, query) in questions {
            let table = self.table(query.table)?;
            let (rows, lock) = (table.matching(query), self.cx.lock_if_stale());
            expressions.push(match aggregate {
                Aggregate::Exists => {
                    sql!("CASE WHEN {any} THEN 1 ELSE 0 END", any = self.cx.any(&table, rows))
                }
                Aggregate::Count => {
                    sql!("(SELECT COUNT(*) FROM {table} WHERE {rows}{lock})", table, rows, lock)
                }
                Aggregate::Max(name) => {
                    sql!(
                        "(SELECT MAX({column}) FROM {table} WHERE {rows}{lock})",
                        column = table.named(name),
                        table,
                        rows,
                        lock
                    )
                }
            });
        }
        self.cx.numbers(expressions).await
    }

    /// The halves of each amount are summed apart, so that no database overflows.
    async fn sum(&mut self, query: &Query, column: &'static str) -> Result<u128> {
        let table = self.table(query.table)?;
        let (column, dialect) = (table.untyped().named(column), self.cx.dialect);
        let sum = |half: Sql| dialect.to_int(sql!("COALESCE(SUM({half}), 0)", half));
        let sums = sql!(
            "SELECT {high}, {low} FROM {table} WHERE {rows}{lock}",
            high = sum(sql!("{column} >> 32", column)),
            low = sum(sql!("{column} & 4294967295", column)),
            table,
            rows = table.matching(query),
            lock = self.cx.lock_if_stale(),
        );
        let mut sums = self.cx.row(&sums, &[Reader::Int, Reader::Int]).await?;
        Ok((u128::from(sums.next::<u64>()?) << 32) + u128::from(sums.next::<u64>()?))
    }

    async fn distinct(&mut self, query: &Query, column: &'static str) -> Result<Vec<i64>> {
        let table = self.table(query.table)?;
        distinct::values(self.cx, table, query, column).await
    }

    async fn nearest(&mut self, wanted: &Nearest<'_>) -> Result<Option<Vec<(String, f32)>>> {
        let table = Typed::new(self.table(wanted.table)?.untyped());
        match self.cx.dialect.has_pgvector() {
            true => pgvector::nearest(self.cx, (table, wanted), self.index_above).await.map(Some),
            false => Ok(None),
        }
    }

    async fn insert(
        &mut self,
        table: &'static TableDef,
        rows: &[(&Owner, Values)],
        on_conflict: OnConflict,
    ) -> Result<()> {
        let table = self.table(table)?;
        let rows = rows.iter().map(|(owner, values)| table.row(owner, &Cells::of(values.clone())));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        self.cx.insert(table, &rows, on_conflict).await
    }

    async fn insert_if_new(
        &mut self,
        table: &'static TableDef,
        (owner, values): (&Owner, &Values),
    ) -> Result<bool> {
        let table = self.table(table)?;
        self.cx.insert_if_new(table, table.row(owner, &Cells::of(values.clone()))?).await
    }

    async fn update(&mut self, query: &Query, changes: &Values) -> Result<u64> {
        let table = self.table(query.table)?;
        self.cx.update(table, &Cells::of(changes.clone()), table.matching(query)).await
    }

    async fn update_each(&mut self, changes: &[(Query, Values)]) -> Result<()> {
        let Some((first, _)) = changes.first() else { return Ok(()) };
        let table = self.table(first.table)?;
        let changes = Vec::from_iter(
            changes.iter().map(|(row, values)| (table.matching(row), Cells::of(values.clone()))),
        );
        self.cx.update_each(table, &changes).await
    }

    async fn delete(&mut self, query: &Query) -> Result<u64> {
        let table = self.table(query.table)?;
        match query.limit {
            usize::MAX => self.cx.delete(table, table.matching(query)).await,
            limit => self.cx.delete_some(&table, table.matching(query), limit).await,
        }
    }

    fn as_kept(
        &self,
        table: &'static TableDef,
        (owner, values): (&Owner, Values),
    ) -> Result<RawRow> {
        self.cx.layout.admit_row(values.bytes())?;
        let row = self.table(table)?.as_kept(&Cells::of(values));
        Ok(row.into_raw(Ok(owner.clone()), Ok(Position::default()), 0))
    }

    fn mapped_name(&self, table: &'static TableDef) -> Option<String> {
        self.table(table).ok().filter(|table| table.mapped).map(|table| table.name.name.clone())
    }

    fn is_mapped(&self, table: &'static TableDef, column: &str) -> bool {
        self.table(table).is_ok_and(|table| table.mapped && table.find(column).is_some())
    }

    async fn has_table(&mut self, table: &'static TableDef) -> Result<bool> {
        if self.cx.layout.holding(table).is_some() {
            return Ok(true);
        }
        if let Some((_, is_there)) = self.reached.get(table.name) {
            return Ok(*is_there);
        }
        let stored_tables = self.stored_tables().await?;
        let is_there =
            self.stored_tables.insert(stored_tables).of_role(self.cx, table).await?.is_some();
        self.reached.insert(table.name, (table.feature(), is_there));
        Ok(is_there)
    }

    async fn model_tables(&mut self) -> Result<ModelTables> {
        let stored_tables = self.stored_tables().await?;
        self.stored_tables.insert(stored_tables).check_models(self.cx.layout)?;
        Ok(erasing::models_in_order(self.cx.layout))
    }

    async fn check_erasable(&mut self, query: &Query) -> Result<bool> {
        let table = self.table(query.table)?;
        if table.mapped {
            erasing::check_policies(self.cx, &table).await?;
        }
        Ok(table.mapped)
    }
}
