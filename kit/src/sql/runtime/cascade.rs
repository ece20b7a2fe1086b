//! What a conversation or an owner has in the optional stores, which goes with it.

use std::collections::BTreeSet;

use storewright_roles::{self as roles, Feature};

use super::queues::{self, Tables};
use super::{Present, approvals, forget_tags};
use crate::runtime::{Direction, Order};
use crate::sql::query::{Cx, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Table, TableDef, Typed, tables};
use crate::{ConversationId, Digest, Limit, Owner, Result};

/// Each call removes some of the rows, up to the limit, and says how many. 0 means that none is left.
#[derive(Clone, Copy)]
pub(crate) struct Cascade<'a> {
    pub(crate) present: &'a Present,
    pub(crate) owner: &'a Owner,
    pub(crate) limit: Limit,
}

impl Cascade<'_> {
    /// Stops all that could still write to a conversation, in the order of their locks.
    pub(crate) async fn end_work(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<()> {
        while self.schedules(cx, Some(id)).await? > 0 {}
        queues::cancel_conversation(cx, self.owner, id).await?;
        approvals::cancel_conversation(cx, self.owner, id).await?;
        // A decision that won the race for an approval has enqueued its event.
        queues::cancel_conversation(cx, self.owner, id).await
    }

    pub(crate) async fn schedules(
        self,
        cx: &mut Cx<'_>,
        id: Option<&ConversationId>,
    ) -> Result<u64> {
        let Some(table) = self.present.table(cx, tables::Schedules).await? else { return Ok(0) };
        let filter = table.narrow(table.owned_by(self.owner), Col::CONVERSATION, &id.cloned());
        cx.delete_some(&table, filter, self.limit.get()).await
    }

    /// The rows that name the conversation in their column `session`.
    pub(crate) async fn by_session<R: TableDef>(
        self,
        cx: &mut Cx<'_>,
        role: R,
        id: &ConversationId,
    ) -> Result<u64> {
        let Some(table) = self.present.table(cx, role).await? else { return Ok(0) };
        cx.delete_some(&table, self.in_session(table, id), self.limit.get()).await
    }

    /// The crumbs of a conversation's runs, and then what is known of them.
    pub(crate) async fn crumbs(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(crumbs) = self.present.table(cx, tables::Crumbs).await? else { return Ok(0) };
        let logs = self.present.table(cx, tables::CrumbLogs).await?;
        let locks = cx.layout.table(tables::CrumbRuns);
        for runs in self.runs(cx, id).await?.chunks(Limit::MAX.get()) {
            let ids = Vec::from_iter(runs.iter().map(|run| crumb_log_id(self.owner, run)));
            // Crumbs that name a session of their own go with that one.
            let theirs = crumbs.owned_by(self.owner).and(crumbs.col(Col::RUN).is_in(runs));
            let theirs = theirs.and(sql!("{crumbs.session} IS NULL", crumbs));
            let mut doomed =
                vec![(crumbs.untyped(), theirs), (locks.untyped(), locks.col(Col::ID).is_in(&ids))];
            doomed.extend(logs.map(|logs| (logs.untyped(), logs.col(Col::ID).is_in(&ids))));
            match self.first_of(cx, doomed).await? {
                0 => {}
                removed => return Ok(removed),
            }
        }
        let named = [
            (crumbs.untyped(), self.in_session(crumbs, id)),
            (locks.untyped(), self.in_session(locks, id)),
        ];
        self.first_of(cx, named).await
    }

    /// The blackboards of a conversation's runs.
    pub(crate) async fn blackboards(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(table) = self.present.table(cx, tables::Blackboard).await? else { return Ok(0) };
        if !cx.exists(&table, table.owned_by(self.owner)).await? {
            return Ok(0);
        }
        let runs = self.runs(cx, id).await?;
        let of = |runs| {
            (table.untyped(), table.owned_by(self.owner).and(table.col(Col::EXECUTION).is_in(runs)))
        };
        self.first_of(cx, Vec::from_iter(runs.chunks(Limit::MAX.get()).map(of))).await
    }

    /// A conversation's loops, each after its iterations.
    pub(crate) async fn loops(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(loops) = self.present.table(cx, tables::Loops).await? else { return Ok(0) };
        let (ids, iterations) =
            (self.lock_some(cx, loops, id).await?, cx.layout.table(tables::Iterations));
        self.first_of(
            cx,
            [self.having(iterations, Col::LOOP_ID, &ids), self.having(loops, Col::ID, &ids)],
        )
        .await
    }

    /// The nodes that were learned in a conversation, each after its edges and its vector.
    pub(crate) async fn nodes(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<u64> {
        let Some(nodes) = self.present.table(cx, tables::Nodes).await? else { return Ok(0) };
        let (edges, vectors) =
            (cx.layout.table(tables::Edges), cx.layout.table(tables::NodeVectors));
        let ids = self.lock_some(cx, nodes, id).await?;
        let doomed = [
            self.having(edges, Col::SOURCE, &ids),
            self.having(edges, Col::TARGET, &ids),
            self.having(vectors, Col::RECORD, &ids),
            self.having(nodes, Col::ID, &ids),
        ];
        self.first_of(cx, doomed).await
    }

    /// The owner's rows in every optional store but that of sessions, children before their parents.
    pub(crate) async fn everything(self, cx: &mut Cx<'_>) -> Result<u64> {
        let all = roles::ALL
            .iter()
            .rev()
            .filter(|role| role.feature().is_some_and(|it| it != Feature::Sessions));
        for role in all {
            if let Some(table) = self.present.of_role(cx, role).await?
                && let removed @ 1.. =
                    cx.delete_some(table, table.owned_by(self.owner), self.limit.get()).await?
            {
                return Ok(removed);
            }
        }
        Ok(0)
    }

    /// Sessions, and then the index of their tags.
    pub(crate) async fn sessions(
        self,
        cx: &mut Cx<'_>,
        id: Option<&ConversationId>,
    ) -> Result<u64> {
        let Some(table) = self.present.table(cx, tables::Sessions).await? else { return Ok(0) };
        let filter = table.narrow(table.owned_by(self.owner), Col::ID, &id.cloned());
        match cx.delete_some(&table, filter, self.limit.get()).await? {
            0 if self.present.table(cx, tables::SessionTags).await?.is_some() => {
                forget_tags(cx, (self.owner, id.map(ConversationId::as_str)), self.limit).await
            }
            removed => Ok(removed),
        }
    }

    /// Every run that an item, a step, an approval, a checkpoint or a crumb ties to the conversation.
    async fn runs(self, cx: &mut Cx<'_>, id: &ConversationId) -> Result<Vec<String>> {
        let (mut runs, owner) = (BTreeSet::new(), self.owner);
        let Tables { items, lanes, .. } = Tables::of(cx, Direction::Inbound);
        let mut ids = BTreeSet::new();
        gather(cx, lanes, lanes.in_conversation(owner, id), &[Col::ID], &mut ids).await?;
        for lane in &ids {
            let of_lane =
                Select::new(items, items.is(Col::LANE, lane), 1).only(&[Col::ID, Col::SEQ]);
            let mut scan = of_lane.scan((&[Col::SEQ], Order::OldestFirst), None);
            while let Some(rows) = scan.next(cx).await? {
                runs.extend(rows.iter().filter_map(|row| row.get::<String>(Col::ID).ok()));
            }
        }
        let (steps, approvals) =
            (cx.layout.table(tables::ToolSteps), cx.layout.table(tables::Approvals));
        gather(cx, steps, steps.in_conversation(owner, id), &[Col::RUN], &mut runs).await?;
        gather(cx, approvals, approvals.in_conversation(owner, id), &[Col::RUN], &mut runs).await?;
        if let Some(table) = self.present.table(cx, tables::Checkpoints).await? {
            gather(cx, table, self.in_session(table, id), &[Col::RUN], &mut runs).await?;
        }
        if let Some(table) = self.present.table(cx, tables::CrumbLogs).await? {
            gather(cx, table, self.in_session(table, id), &[Col::RUN], &mut runs).await?;
        }
        Ok(Vec::from_iter(runs))
    }

    fn in_session<R: TableDef>(self, table: Typed<'_, R>, id: &ConversationId) -> Sql {
        table.owned_by(self.owner).and(table.is(Col::SESSION, id))
    }

    fn having<'t, R: TableDef>(
        self,
        table: Typed<'t, R>,
        column: Col<R>,
        ids: &[String],
    ) -> (&'t Table, Sql) {
        (table.untyped(), table.owned_by(self.owner).and(table.col(column).is_in(ids)))
    }

    async fn lock_some<R: TableDef>(
        self,
        cx: &mut Cx<'_>,
        table: Typed<'_, R>,
        id: &ConversationId,
    ) -> Result<Vec<String>> {
        Ok(cx
            .lock_some(table, self.in_session(table, id), self.limit)
            .await?
            .remove(self.owner)
            .unwrap_or_default())
    }

    /// Removes rows from the first table that has any that match.
    async fn first_of(self, cx: &mut Cx<'_>, doomed: impl Into<Vec<(&Table, Sql)>>) -> Result<u64> {
        let doomed: Vec<_> = doomed.into();
        for (table, filter) in doomed {
            if let removed @ 1.. = cx.delete_some(table, filter, self.limit.get()).await? {
                return Ok(removed);
            }
        }
        Ok(0)
    }
}

/// The id of a run's row among the locks and the logs of crumbs.
pub(crate) fn crumb_log_id(owner: &Owner, run: &str) -> String {
    format!("{:032x}", Digest::of_parts(&[&owner.to_string(), run]).short())
}

/// Adds to `found` what the rows that match have in one column.
async fn gather<R: TableDef>(
    cx: &mut Cx<'_>,
    table: Typed<'_, R>,
    filter: Sql,
    column: &'static [Col<R>; 1],
    found: &mut BTreeSet<String>,
) -> Result<()> {
    let rows = Select::new(table, filter, usize::MAX).only(column).all(cx).await?;
    found.extend(rows.iter().filter_map(|row| row.get::<String>(column[0]).ok()));
    Ok(())
}
