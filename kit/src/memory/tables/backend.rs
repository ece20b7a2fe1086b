//! The memory store as a backend. A call has all the data to itself, so it needs no locks.

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::TableDef;

use super::table::Stored;
use crate::backend::{Aggregate, Backend, ModelTables, Nearest};
use crate::memory::Data;
use crate::rows::{
    Comparison, Condition, Coordinate, ModelTable, OnConflict, Position, Query, RawRow, Value,
    Values,
};
use crate::types::Order;
use crate::{Cursor, Error, Owner, Result, Unreadable};

/// One call on the memory store, at one instant.
pub(in crate::memory) struct MemoryTx<'a> {
    pub data: &'a mut Data,
    pub now: Timestamp,
}

#[async_trait]
impl Backend for MemoryTx<'_> {
    async fn now(&mut self) -> Result<Timestamp> {
        Ok(self.now)
    }

    async fn select(&mut self, query: &Query) -> Result<(Vec<RawRow>, bool)> {
        if query.after.as_ref().is_some_and(|after| after.0.len() != query.order.len()) {
            return Err(Cursor::malformed());
        }
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for (_, row) in self.data.tables.find(query) {
            if rows.len() == query.limit {
                return Ok((rows, query.looks_ahead));
            }
            bytes += row.size(query.table, |column| query.reads(column));
            if bytes > query.bytes && !rows.is_empty() {
                return Ok((rows, true));
            }
            rows.push(read(row, query));
        }
        Ok((rows, false))
    }

    async fn aggregate(&mut self, questions: &[(Aggregate, Query)]) -> Result<Vec<Option<u64>>> {
        let answer = |(aggregate, query): &(Aggregate, Query)| match aggregate {
            Aggregate::Exists => Some(self.data.tables.has(query).into()),
            Aggregate::Count => Some(self.data.tables.find(query).count() as u64),
            Aggregate::Max(column) => self.highest(query.clone(), column)?.try_into().ok(),
        };
        Ok(questions.iter().map(answer).collect())
    }

    async fn sum(&mut self, query: &Query, column: &'static str) -> Result<u128> {
        let amounts = self.data.tables.find(query).filter_map(|(_, row)| integer(row, column));
        Ok(amounts.map(|amount| u128::from(amount.unsigned_abs())).sum())
    }

    async fn distinct(&mut self, query: &Query, column: &'static str) -> Result<Vec<i64>> {
        let (mut fixed, mut found, mut above) = (query.clone(), Vec::new(), i64::MAX);
        fixed.conditions.retain(|condition| matches!(condition, Condition::Equal(..)));
        loop {
            let (mut lower, mut here) = (fixed.clone(), query.clone());
            lower.conditions.push(Condition::Compare(
                column,
                Comparison::Below,
                Value::Int(above.into()),
            ));
            let Some(value) = self.highest(lower, column) else { return Ok(found) };
            here.conditions.push(Condition::Equal(column, Value::Int(value.into())));
            found.extend(self.data.tables.has(&here).then_some(value));
            above = value;
        }
    }

    async fn nearest(&mut self, _: &Nearest<'_>) -> Result<Option<Vec<(String, f32)>>> {
        Ok(None)
    }

    async fn insert(
        &mut self,
        table: &'static TableDef,
        rows: &[(&Owner, Values)],
        on_conflict: OnConflict,
    ) -> Result<()> {
        for (owner, values) in rows {
            if !self.put(table, Stored::new(owner, values.clone()), on_conflict)
                && on_conflict == OnConflict::Fail
            {
                return Err(Error::conflict(format_args!(
                    "`{}` has a row with this key",
                    table.name
                )));
            }
        }
        Ok(())
    }

    async fn insert_if_new(
        &mut self,
        table: &'static TableDef,
        (owner, values): (&Owner, &Values),
    ) -> Result<bool> {
        Ok(self.put(table, Stored::new(owner, values.clone()), OnConflict::Keep))
    }

    async fn update(&mut self, query: &Query, changes: &Values) -> Result<u64> {
        Ok(self.data.tables.update(query, changes))
    }

    async fn update_each(&mut self, changes: &[(Query, Values)]) -> Result<()> {
        for (query, changes) in changes {
            self.data.tables.update(query, changes);
        }
        Ok(())
    }

    async fn delete(&mut self, query: &Query) -> Result<u64> {
        let ids = Vec::from_iter(self.data.tables.find(query).take(query.limit).map(|(id, _)| id));
        ids.iter().for_each(|id| self.data.tables.set(query.table, *id, None));
        Ok(ids.len() as u64)
    }

    fn as_kept(
        &self,
        table: &'static TableDef,
        (owner, values): (&Owner, Values),
    ) -> Result<RawRow> {
        Ok(read(&Stored::new(owner, values), &Query::new(table, owner.into())))
    }

    fn mapped_name(&self, _: &'static TableDef) -> Option<String> {
        None
    }

    fn is_mapped(&self, _: &'static TableDef, _: &str) -> bool {
        false
    }

    async fn has_table(&mut self, _: &'static TableDef) -> Result<bool> {
        Ok(true)
    }

    async fn model_tables(&mut self) -> Result<ModelTables> {
        let all = self.data.tables.tables.values().map(|table| table.role);
        let mut tables = Vec::from_iter(all.filter(|role| ModelTable::made(role)));
        tables.sort_by_key(|role| role.name);
        Ok(ModelTables { children: tables, parents: Vec::new() })
    }

    async fn check_erasable(&mut self, _: &Query) -> Result<bool> {
        Ok(false)
    }
}

impl MemoryTx<'_> {
    /// Returns whether the row is new.
    fn put(&mut self, role: &'static TableDef, row: Stored, on_conflict: OnConflict) -> bool {
        let table = self.data.tables.table(role);
        let (rival, next) = (table.rival_of(&row), table.next_id());
        if rival.is_none() || on_conflict == OnConflict::Replace {
            self.data.tables.set(role, rival.unwrap_or(next), Some(row));
        }
        rival.is_none()
    }

    fn highest(&self, mut query: Query, column: &'static str) -> Option<i64> {
        (query.order, query.direction) = (vec![column], Order::NewestFirst);
        let (_, row) = self.data.tables.find(&query).next()?;
        integer(row, column)
    }
}

fn integer(row: &Stored, column: &str) -> Option<i64> {
    match row.coordinate(column)? {
        Coordinate::Int(int) => Some(int),
        Coordinate::Text(_) => None,
    }
}

fn read(row: &Stored, query: &Query) -> RawRow {
    let cells = row.values.iter().filter(|(name, _)| query.reads(name));
    let position = row.key(&query.order).into_iter().collect::<Option<_>>().map(Position);
    let id = || row.values.get("id").and_then(|id| id.clone().into_text().ok()).unwrap_or_default();
    RawRow {
        owner: Ok(row.owner.clone()),
        cells: cells.map(|(name, value)| (name, Ok(value.clone()))).collect(),
        position: position.ok_or_else(|| Unreadable::new(id(), "it has no place in the order")),
        size: row.size(query.table, |_| query.measures),
        names: Default::default(),
    }
}
