//! Makes a lock on a row hold on every node of a Galera cluster. Elsewhere nothing here runs a statement.
//!
//! Galera's locks are local to a node. Of two transactions on different nodes it rolls one back only
//! if both have changed the same row. One that locks a row and writes others, as a step does under its
//! lease, would commit beside a takeover or an erasure that it should have kept out.
//!
//! So whoever locks or changes a row also inserts a *marker*, a row whose id is a digest of that row's
//! key, and deletes it at once. Nothing is left, and no trigger of the app's runs, but two transactions
//! with the same marker conflict, and the loser runs again. Markers go into the table of queues, which
//! is narrow and is only ever read by id.

use std::borrow::Cow;
use std::collections::BTreeSet;

use storewright_roles::{INBOUND, LEDGER, MESSAGES, OUTBOUND, WORKERS};

use super::{Context, Select};
use crate::rows::Lock;
use crate::sql::catalog::Topology;
use crate::sql::conn::{Fault, scalars};
use crate::sql::statement::{Sql, padded, sql};
use crate::sql::table::{Col, Table, TableMarker, TableRow, tables};
use crate::sql::value::Reader;
use crate::{Error, Result};

/// The extra cell with a row's digest.
const DIGEST: &str = "(digest)";
/// The rows whose markers share a statement.
const AT_ONCE: usize = 256;
const REPLICATE_NOW: &str =
    "SET STATEMENT wsrep_trx_fragment_unit = 'statements', wsrep_trx_fragment_size = 1 FOR DO 0";
/// No call locks a row of these, so a change to one has no lock to conflict with.
const NEVER_LOCKED: [&str; 5] =
    [INBOUND.name, OUTBOUND.name, MESSAGES.name, LEDGER.name, WORKERS.name];

/// The digests of some rows' keys, in hex.
#[derive(Default)]
#[must_use]
pub(super) struct Digests(BTreeSet<String>);

/// The digest of a row's key, as an expression. With a letter before it, it is as long as a queue's id.
fn digest(table: &Table) -> Sql {
    let key = table.row_key.iter().map(|name| sql!("HEX({part})", part = table.named(name).sql()));
    sql!(
        "CAST(LEFT(SHA2(CONCAT_WS(' ', {name}, {key}), 256), 31) AS CHAR)",
        name = Sql::text_value(&table.name.name),
        key = Sql::join(", ", key),
    )
}

impl Context<'_> {
    pub(super) fn needs_markers(&self, table: &Table) -> bool {
        self.layout.topology == Topology::Galera && !NEVER_LOCKED.contains(&table.role.name)
    }

    /// Runs a `statement` that changes the `rows` of `table`, and returns how many it matched. The markers
    /// come after it, since taking a row and its markers in both orders would deadlock.
    pub(super) async fn change(
        &mut self,
        table: &Table,
        rows: &Sql,
        statement: &Sql,
        refused: impl FnOnce(Fault) -> Error,
    ) -> Result<u64> {
        let digests = self.digests(table, rows).await?;
        let count = self.conn.execute(statement).await.map_err(refused)?;
        self.mark(digests, Lock::Wait).await.map(|()| count)
    }

    /// The digests of the `rows` of `table`, if those need markers.
    pub(super) async fn digests(&mut self, table: &Table, rows: &Sql) -> Result<Digests> {
        if !self.needs_markers(table) {
            return Ok(Digests::default());
        }
        self.read_digests(table, sql!("{rows}{lock}", rows, lock = self.lock_if_stale())).await
    }

    /// Locks up to `limit` of the `rows` of `table`, and returns a filter for just those.
    pub(super) async fn lock_some(
        &mut self,
        table: &Table,
        rows: Sql,
        limit: usize,
    ) -> Result<Sql> {
        if !self.needs_markers(table) {
            return Ok(rows);
        }
        let some = sql!("{rows} LIMIT {limit} FOR UPDATE", rows, limit);
        let digests = self.read_digests(table, some).await?;
        let list = Vec::from_iter(digests.0.iter().map(|digest| Sql::text_value(digest)));
        self.mark(digests, Lock::Wait).await?;
        Ok(match list.is_empty() {
            true => Sql::truth(false),
            false => rows.and(sql!(
                "{digest} IN ({list})",
                digest = digest(table),
                list = Sql::join(", ", padded(&list)),
            )),
        })
    }

    /// Settles now, and not at the commit, that no other node's transaction has the rows that this one
    /// has marked. It has Galera replicate what has been written so far, as one uncommitted fragment.
    ///
    /// The app's transaction is left alone, since it may roll back to a savepoint before the fragment.
    pub(crate) async fn secure_locks(&mut self) -> Result<()> {
        if self.layout.topology == Topology::Galera && !self.is_within {
            self.conn.script(REPLICATE_NOW).await?;
        }
        Ok(())
    }

    async fn read_digests(&mut self, table: &Table, rows: Sql) -> Result<Digests> {
        let query =
            sql!("SELECT {digest} FROM {table} WHERE {rows}", digest = digest(table), table, rows);
        let rows = scalars(self.conn, &query, &[Reader::Text]).await?;
        Ok(Digests(rows.into_iter().map(|mut row| row.next()).collect::<Result<_>>()?))
    }

    /// Writes the markers of rows that this transaction holds with `lock`.
    ///
    /// A row has two, and a shared lock takes one: in the app's transaction the first, and elsewhere
    /// the second. So a handler's open transaction still does not keep out its own steps.
    pub(super) async fn mark(&mut self, Digests(digests): Digests, lock: Lock) -> Result<()> {
        let letters = match (lock, self.is_within) {
            (Lock::Share, true) => "x",
            (Lock::Share, false) => "y",
            (Lock::Wait | Lock::Skip, _) => "xy",
        };
        // They are written into the text, which saves a prepared statement for each length.
        if !digests.iter().flat_map(|digest| digest.chars()).all(|it| it.is_ascii_hexdigit()) {
            return Err(Error::backend("the server's digest of a key is not in hex"));
        }
        for some in Vec::from_iter(digests).chunks(AT_ONCE) {
            let ids = some.iter().flat_map(|it| letters.chars().map(move |x| format!("'{x}{it}'")));
            let ids = Vec::from_iter(ids);
            let queues = self.layout.table(tables::Queues);
            let [id, direction, queue] =
                [Col::ID, Col::DIRECTION, Col::QUEUE].map(|name| &queues.col(name).quoted);
            let table = self.dialect.table(&queues.name);
            let insert = format!(
                "INSERT INTO {table} ({id}, {direction}, {queue}) VALUES ({rows}, '', '') \
                 ON DUPLICATE KEY UPDATE {id} = {id}",
                rows = ids.join(", '', ''), ("),
            );
            let delete = format!(
                "DELETE {table} FROM {table} FORCE INDEX (PRIMARY) WHERE {id} IN ({list})",
                list = ids.join(", "),
            );
            // In one script, the second could hide a rollback during the first.
            self.conn.script(&insert).await?;
            self.conn.script(&delete).await?;
        }
        Ok(())
    }
}

impl<'t, R: TableMarker> Select<'t, R> {
    /// The lock that its rows need markers for. One that is only for fresh rows needs none.
    fn marked_lock(&self, cx: &Context<'_>) -> Option<Lock> {
        self.lock.filter(|_| cx.layout.topology == Topology::Galera)
    }

    /// The same select, with each row's digest if it needs that for [`mark`](Self::mark).
    pub(super) fn with_digests(&self, cx: &Context<'_>) -> Cow<'_, Self> {
        match self.marked_lock(cx) {
            None => Cow::Borrowed(self),
            Some(_) => {
                let digest = digest(self.table.untyped());
                Cow::Owned(self.clone().extra(Col::extra(DIGEST), digest, Reader::Text))
            }
        }
    }

    /// Writes the markers of the `rows` that it has locked.
    pub(super) async fn mark(&self, cx: &mut Context<'_>, rows: &[TableRow<'t, R>]) -> Result<()> {
        let Some(lock) = self.marked_lock(cx) else { return Ok(()) };
        let digests = rows.iter().map(|row| row.get(Col::extra(DIGEST)));
        cx.mark(Digests(digests.collect::<Result<_, _>>()?), lock).await
    }
}
