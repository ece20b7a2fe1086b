//! The items that a single statement leases: how it finds them, and how its answer is read.

use jiff::Timestamp;

use crate::Result;
use crate::limits::BATCH_BYTES;
use crate::runtime::{Claim, ClaimRequest, Item, Lease};
use crate::sql::conn::{Row, Scalars};
use crate::sql::query::{Context, SelectList};
use crate::sql::runtime::queues::claim::Leased;
use crate::sql::runtime::queues::{Tables, items, notes};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::child_of_lane;
use crate::sql::table::tables;
use crate::sql::value::Reader;

/// What an update of the lanes `l` returns for each lease.
pub(super) const LEASED: &str =
    "head.*, l.owner, l.conversation, l.attempts, l.vanished, l.available_at, l.id AS \"(lane)\"";

/// The columns of [`LEASED`] after the item's own.
const AFTER_ITEM: [Reader; 14] = {
    use Reader::{Int, Text};
    [Text, Int, Int, Int, Int, Int, Text, Text, Text, Text, Int, Int, Int, Text]
};

pub(super) struct Heads<'a> {
    tables: Tables<'a>,
    request: &'a ClaimRequest,
    columns: SelectList<'a, tables::Items>,
}

impl<'a> Heads<'a> {
    pub fn new(cx: &Context<'_>, tables: Tables<'a>, request: &'a ClaimRequest) -> Self {
        Self { tables, request, columns: tables.open_from("", 0, 1).projection(cx.dialect, None) }
    }

    /// The query `head`: the first open item of each lane of the query `due`, with a new token for its
    /// lease. One is not `(usual)` if it is large or out of attempts.
    pub fn query(&self, cx: &Context<'_>) -> Sql {
        let tables = self.tables;
        sql!(
            "head AS MATERIALIZED ( \
               SELECT h.*, CAST(gen_random_uuid() AS text) AS \"(token)\" FROM due, LATERAL ( \
                 SELECT {columns}, CAST(due.version AS text) AS \"(version)\", due.available_at, \
                        CAST({items.seq} AS bigint) AS \"(seq)\", \
                        CAST({items.max_attempts} AS bigint) AS \"(cap)\", \
                        CAST(CASE WHEN {items.settled_by} LIKE '{noted}%' \
                                  THEN 1 ELSE 0 END AS bigint) AS \"(noted)\", \
                        CAST(CASE WHEN due.attempts < {items.max_attempts} AND {size} <= {inline} \
                                   AND {items.id} IS NOT NULL \
                                   AND ({items.seq} = due.head_seq OR due.attempts = 0) \
                                  THEN 1 ELSE 0 END AS bigint) AS \"(usual)\", \
                        CAST({items.id} AS text) AS \"(id)\" \
                 FROM {items} WHERE {in_lane} AND {items.seq} >= due.head_seq AND {open} \
                 ORDER BY {items.seq} LIMIT 1) h)",
            items = tables.items,
            columns = self.columns.list,
            noted = notes::EFFECTS_UNKNOWN,
            size = tables.open_from("", 0, 1).size(cx.dialect),
            inline = BATCH_BYTES.saturating_sub(tables.share.bytes) / self.request.limit.get(),
            in_lane = tables.in_lane(cx.dialect, Sql::raw("due.id")),
            open = tables.is_open(),
        )
    }

    /// Runs a `statement` whose rows are [`LEASED`], which may be all NULL, and then `others`. Returns
    /// the leases, longest waiting first, and each row's other cells.
    pub async fn lease(
        &self,
        cx: &mut Context<'_>,
        statement: &Sql,
        others: &[Reader],
    ) -> Result<(Vec<Leased>, Vec<Scalars>)> {
        let readers = [&self.columns.readers[..], &AFTER_ITEM, others].concat();
        let (mut leased, mut rest) = (Vec::new(), Vec::new());
        for mut row in cx.conn.query(statement, &readers).await? {
            rest.push(Scalars::from(row.split_off(row.len().saturating_sub(others.len()))));
            leased.extend(self.read(row)?);
        }
        leased.sort_by_key(|(since, _)| *since);
        Ok((leased.into_iter().map(|(_, leased)| leased).collect(), rest))
    }

    fn read(&self, mut row: Row) -> Result<Option<(Timestamp, Leased)>> {
        let mut rest = Scalars::from(row.split_off(self.columns.readers.len().min(row.len())));
        let Some(_version) = rest.next::<Option<String>>()? else { return Ok(None) };
        let since: Timestamp = rest.next()?;
        let mut rest = rest.skip(2);
        let is_noted: bool = rest.next()?;
        let mut rest = rest.skip(1);
        let (id, token, owner, conversation) =
            (rest.next(), rest.next()?, rest.next()?, rest.next()?);
        let (attempts, vanished, expires_at): (_, _, Timestamp) =
            (rest.next()?, rest.next()?, rest.next()?);
        // An item whose very id is corrupt is left to a later claim, which finds it out of attempts.
        let Ok(item) = id else { return Ok(None) };
        let (direction, queue) = (self.tables.direction, self.request.queue.clone());
        let is_child = child_of_lane(&rest.next::<String>()?).is_some();
        let lease = Lease { direction, owner, queue, conversation, item, token, is_child };
        let Ok(item) = items::read(&self.columns.decode(row)) else {
            return Ok(Some((since, Leased::Unreadable(lease))));
        };
        let item = Item { attempts, ..items::under(&lease, item) };
        let claim = Claim::new(lease, item, expires_at, vanished || is_noted);
        let claim = claim.vanished(vanished).due_since(Some(since));
        Ok(Some((since, Leased::Claim(Box::new(claim)))))
    }
}
