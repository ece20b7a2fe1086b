//! Records and their indexes, in one ordered table of text.

use std::fmt::Display;
use std::ops::Bound::Excluded;

use redb::{Database, ReadableTable, Table, TableDefinition};
use serde::Serialize;
use serde::de::DeserializeOwned;
use storewright::prelude::*;
use storewright::{ByteSize, Clock, Error, PageBuilder, Result, Unreadable};

const TABLE: TableDefinition<&str, &str> = TableDefinition::new("storewright");

// ANCHOR: record
/// A value kept as JSON under its own path. Each of its index paths points there.
pub trait Record: Serialize + DeserializeOwned {
    fn path(&self) -> Path;
    fn indexes(&self) -> Vec<Path>;
}

/// A key, or the prefix of a range of keys.
pub struct Path(String);

/// Ends each part with NUL. No id can hold one, so no id can pass for another's prefix.
pub fn path(parts: &[&dyn Display]) -> Path {
    Path(parts.iter().map(|part| format!("{part}\0")).collect())
}
// ANCHOR_END: record

/// A number as a part of a path, which sorts as the number does.
pub fn number(number: u64) -> String {
    format!("{number:020}")
}

/// An instant as a part of a path, which sorts as the instant does.
pub fn instant(at: Timestamp) -> String {
    number(at.as_microsecond().abs_diff(i64::MIN))
}

/// The part of a path that a maintenance call looks under.
pub fn scope(scope: &Scope) -> String {
    match scope {
        Scope::Owner(owner) => owner.to_string(),
        Scope::All => "all".to_owned(),
    }
}

/// Both scopes that cover `owner`'s records. An index for maintenance has a path under each.
pub fn scopes(owner: &Owner) -> [String; 2] {
    [scope(&owner.into()), scope(&Scope::All)]
}

/// One call's transaction, and the instant at which it happens.
pub struct Tx<'a> {
    pub now: Timestamp,
    table: Table<'a, &'static str, &'static str>,
    changed: bool,
}

impl Tx<'_> {
    // ANCHOR: run
    /// redb admits one writer at a time, and rolls back a transaction that is dropped.
    pub fn run<T>(
        database: &Database,
        clock: &dyn Clock,
        call: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<T> {
        let transaction = database.begin_write().map_err(Error::backend)?;
        let (answer, changed) = {
            let table = transaction.open_table(TABLE).map_err(Error::backend)?;
            let mut tx = Tx { now: clock.now(), table, changed: false };
            (call(&mut tx)?, tx.changed)
        };
        if changed {
            transaction.commit().map_err(Error::backend)?;
        }
        Ok(answer)
    }
    // ANCHOR_END: run

    pub fn get<R: DeserializeOwned>(&self, path: &Path) -> Result<Option<R>> {
        let text = self.table.get(path.0.as_str()).map_err(Error::backend)?;
        text.map(|text| serde_json::from_str(text.value()).map_err(Error::backend)).transpose()
    }

    /// Stores `record` in place of any at its path, and moves its index entries.
    pub fn put<R: Record>(&mut self, record: &R) -> Result<()> {
        let path = record.path();
        if let Some(old) = self.get::<R>(&path)? {
            self.remove(&old)?;
        }
        self.set(&path, &serde_json::to_string(record).map_err(Error::backend)?)?;
        record.indexes().iter().try_for_each(|index| self.set(index, &path.0))
    }

    pub fn remove(&mut self, record: &impl Record) -> Result<()> {
        self.changed = true;
        for path in record.indexes().into_iter().chain([record.path()]) {
            self.table.remove(path.0.as_str()).map_err(Error::backend)?;
        }
        Ok(())
    }

    /// A number above all before it, which orders events whatever the clock does.
    pub fn next_number(&mut self) -> Result<u64> {
        let counter = path(&[&"counter"]);
        let next = self.get::<u64>(&counter)?.unwrap_or(0) + 1;
        self.set(&counter, &next.to_string())?;
        Ok(next)
    }

    /// The records that the index paths under `prefix` point to, in order.
    pub fn scan<R: Record>(
        &self,
        prefix: &Path,
    ) -> Result<impl DoubleEndedIterator<Item = Result<R>> + use<'_, R>> {
        Ok(self.entries(&prefix.0, &prefix.end())?.map(|entry| self.follow(&entry?.1)))
    }

    pub fn first<R: Record>(&self, prefix: &Path) -> Result<Option<R>> {
        self.scan(prefix)?.next().transpose()
    }

    pub fn count(&self, prefix: &Path) -> Result<u64> {
        self.entries(&prefix.0, &prefix.end())?.map(|entry| entry.map(|_| 1)).sum()
    }

    /// Has `apply` take each record that `purge` reaches out of `index`, whose paths go on with a
    /// scope and an instant. Returns how many.
    pub fn purge<R: Record>(
        &mut self,
        index: &str,
        purge: &Purge,
        apply: impl Fn(&mut Self, R) -> Result<()>,
    ) -> Result<u64> {
        let start = path(&[&index, &scope(&purge.scope)]);
        let end = format!("{}{}", start.0, instant(purge.before));
        let old: Vec<_> = self.entries(&start.0, &end)?.take(purge.limit.get()).collect();
        let count = old.len() as u64;
        for entry in old {
            apply(self, self.follow(&entry?.1)?)?;
        }
        Ok(count)
    }

    // ANCHOR: page
    /// A page of what `show` makes of the records under `prefix`. A position is the rest of a path.
    pub fn page<R: Record, T: ByteSize>(
        &self,
        prefix: &Path,
        order: Order,
        request: &PageRequest,
        show: impl Fn(R) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let mut page = PageBuilder::<T, String>::new(&(&prefix.0, order), request)?;
        let last = page.after().map(|rest| format!("{}{rest}", prefix.0));
        let entries: Box<dyn Iterator<Item = _>> = match order {
            Order::OldestFirst => {
                Box::new(self.entries(last.as_ref().unwrap_or(&prefix.0), &prefix.end())?)
            }
            Order::NewestFirst => {
                Box::new(self.entries(&prefix.0, &last.unwrap_or(prefix.end()))?.rev())
            }
        };
        for entry in entries {
            let (index, target) = entry?;
            let position = index[prefix.0.len()..].to_owned();
            let text = self.table.get(target.0.as_str()).map_err(Error::backend)?;
            let record = match text.and_then(|text| serde_json::from_str(text.value()).ok()) {
                Some(record) => show(record)?.map(Ok),
                None => Some(Err(Unreadable::new(position.replace('\0', ""), "it is damaged"))),
            };
            if record.is_some_and(|record| page.offer(position, record).is_break()) {
                break;
            }
        }
        page.finish()
    }
    // ANCHOR_END: page

    /// The index paths strictly between two keys, each with the path that it points to.
    fn entries(
        &self,
        after: &str,
        before: &str,
    ) -> Result<impl DoubleEndedIterator<Item = Result<(String, Path)>> + use<'_>> {
        let range = self.table.range((Excluded(after), Excluded(before)));
        Ok(range.map_err(Error::backend)?.map(|entry| {
            let (index, target) = entry.map_err(Error::backend)?;
            Ok((index.value().to_owned(), Path(target.value().to_owned())))
        }))
    }

    fn follow<R: Record>(&self, target: &Path) -> Result<R> {
        self.get(target)?.ok_or_else(|| Error::backend("an index points at no record"))
    }

    fn set(&mut self, path: &Path, text: &str) -> Result<()> {
        self.changed = true;
        self.table.insert(path.0.as_str(), text).map(drop).map_err(Error::backend)
    }
}

impl Path {
    /// The first key past all that start with this path.
    fn end(&self) -> String {
        format!("{}\u{1}", self.0.trim_end_matches('\0'))
    }
}
