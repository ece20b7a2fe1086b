//! What a conversation has in the optional stores, which goes with it. It reaches every store that the
//! database has, whether or not this process has turned it on.

use std::collections::BTreeSet;

use super::crumb_storage::{CrumbRow, LockRow, LogRow, log_id};
use super::loop_storage::IterationRow;
use super::streams::Stream;
use super::tag_index::TagRow;
use super::vectors::Vector;
use super::{Crumb, Edge, Loop, NewCheckpoint, Node, Session};
use crate::backend::{Tx, unless_done};
use crate::operations::Schedule;
use crate::rows::{Column, Filter, Holds, Record};
use crate::{ConversationId, Limit, Owner, Result};

/// Each call removes some of the rows, up to the limit, and says how many. 0 means that none is left.
#[derive(Clone, Copy)]
pub(crate) struct Cascade<'a> {
    pub owner: &'a Owner,
    pub limit: Limit,
}

impl Cascade<'_> {
    /// The schedules of a conversation, or of them all.
    pub(crate) async fn schedules(
        self,
        tx: &mut Tx<'_>,
        id: Option<&ConversationId>,
    ) -> Result<u64> {
        self.remove(tx, Filter::of(self.owner).eq_if_some(Schedule::CONVERSATION, &id.cloned()))
            .await
    }

    /// The rows that name the conversation in `column`.
    pub(crate) async fn by_session<R: Record, T: Holds<ConversationId>>(
        self,
        tx: &mut Tx<'_>,
        column: Column<R, T>,
        id: &ConversationId,
    ) -> Result<u64> {
        self.remove(tx, Filter::of(self.owner).eq(column, id)).await
    }

    /// Ends a conversation's work if a turn is streaming, since that would write its rows back as fast
    /// as they are removed.
    pub(crate) async fn stop_streaming(self, tx: &mut Tx<'_>, id: &ConversationId) -> Result<()> {
        if tx.has_table::<CrumbRow>().await? && Stream::of(self.owner, id).has_open_turn(tx).await?
        {
            tx.conversations().end_work((self.owner, id)).await?;
        }
        Ok(())
    }

    /// The crumbs of a conversation's runs, and then what is known of them.
    pub(crate) async fn crumbs(self, tx: &mut Tx<'_>, id: &ConversationId) -> Result<u64> {
        if !tx.has_table::<CrumbRow>().await? {
            return Ok(0);
        }
        for runs in self.runs(tx, id).await?.chunks(Limit::MAX.get()) {
            let ids = Vec::from_iter(runs.iter().map(|run| log_id(self.owner, run)));
            // Crumbs that name a session of their own go with that one.
            unless_done!(self.remove(tx, self.having(CrumbRow::RUN, runs).null(Crumb::SESSION)));
            unless_done!(self.remove(tx, self.having(LockRow::ID, &ids)));
            unless_done!(self.remove(tx, self.having(LogRow::ID, &ids)));
        }
        unless_done!(self.by_session(tx, Crumb::SESSION, id));
        self.by_session(tx, LockRow::SESSION, id).await
    }

    /// A conversation's loops, each after its iterations.
    pub(crate) async fn loops(self, tx: &mut Tx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(ids) = self.lock_some(tx, Filter::of(self.owner).eq(Loop::SESSION, id)).await?
        else {
            return Ok(0);
        };
        unless_done!(self.remove(tx, self.having(IterationRow::LOOP_ID, &ids)));
        self.remove(tx, self.having(Loop::ID, &ids)).await
    }

    /// The nodes that were learned in a conversation, each after its edges and its vector.
    pub(crate) async fn nodes(self, tx: &mut Tx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(ids) = self.lock_some(tx, Filter::of(self.owner).eq(Node::SESSION, id)).await?
        else {
            return Ok(0);
        };
        unless_done!(self.remove(tx, self.having(Edge::SOURCE, &ids)));
        unless_done!(self.remove(tx, self.having(Edge::TARGET, &ids)));
        unless_done!(self.remove(tx, self.having(Vector::<Node>::RECORD, &ids)));
        self.remove(tx, self.having(Node::ID, &ids)).await
    }

    /// A session or all of them, and then the index of their tags.
    pub(crate) async fn sessions(
        self,
        tx: &mut Tx<'_>,
        id: Option<&ConversationId>,
    ) -> Result<u64> {
        let id = id.cloned();
        unless_done!(self.remove(tx, Filter::of(self.owner).eq_if_some(Session::ID, &id)));
        self.remove(tx, Filter::of(self.owner).eq_if_some(TagRow::SESSION, &id)).await
    }

    /// Every run that an item, a step, an approval, a checkpoint or a crumb ties to the conversation.
    pub(crate) async fn runs(self, tx: &mut Tx<'_>, id: &ConversationId) -> Result<Vec<String>> {
        let mut runs = BTreeSet::from_iter(tx.conversations().runs_in((self.owner, id)).await?);
        runs.extend(
            texts(tx, Filter::of(self.owner).eq(NewCheckpoint::SESSION, id), NewCheckpoint::RUN)
                .await?,
        );
        runs.extend(texts(tx, Filter::of(self.owner).eq(LogRow::SESSION, id), LogRow::RUN).await?);
        Ok(Vec::from_iter(runs))
    }

    /// The owner's rows that have one of `values` in `column`.
    pub(crate) fn having<R: Record, T>(self, column: Column<R, T>, values: &[String]) -> Filter<R> {
        Filter::of(self.owner).one_of(column.cast::<String>(), values)
    }

    /// Removes some of `rows`, if the database has their table.
    pub(crate) async fn remove<R: Record>(self, tx: &mut Tx<'_>, rows: Filter<R>) -> Result<u64> {
        match tx.has_table::<R>().await? {
            true => tx.erase_rows(rows.limit(self.limit.get())).await,
            false => Ok(0),
        }
    }

    async fn lock_some<R: Record>(
        self,
        tx: &mut Tx<'_>,
        rows: Filter<R>,
    ) -> Result<Option<Vec<String>>> {
        match tx.has_table::<R>().await? {
            true => Ok(tx.lock_to_erase(&rows.limit(self.limit.get())).await?.remove(self.owner)),
            false => Ok(None),
        }
    }
}

/// What `rows` have in `column`, if the database has their table.
async fn texts<R: Record, T>(
    tx: &mut Tx<'_>,
    rows: Filter<R>,
    column: Column<R, T>,
) -> Result<Vec<String>> {
    if !tx.has_table::<R>().await? {
        return Ok(Vec::new());
    }
    Ok(tx
        .all(&rows.select(column))
        .await?
        .iter()
        .filter_map(|row| row.get(column.cast()).ok())
        .collect())
}
