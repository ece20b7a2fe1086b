//! Whether work can still come back to a conversation or a run. Nothing purges what it would need.

use super::queues::{self, Tables};
use crate::rows::ColumnValue;
use crate::runtime::{ApprovalState, Direction, ItemId, ItemState, LeaseToken, Order};
use crate::sql::backend::StoredTables;
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, TableMarker, Typed, tables};
use crate::{ConversationId, Owner, Result, RunId};

#[derive(Clone, Copy)]
pub(crate) struct Liveness<'t> {
    checkpoints: Option<Typed<'t, tables::Checkpoints>>,
}

impl<'t> Liveness<'t> {
    pub(crate) async fn read(cx: &mut Context<'t>) -> Result<Self> {
        let checkpoints = match cx.layout.enabled(tables::Checkpoints) {
            None => StoredTables::read(cx).await?.table(cx, tables::Checkpoints).await?,
            enabled => enabled,
        };
        Ok(Self { checkpoints })
    }

    /// Whether it has an open or dead item, a timer, a join, a pending approval or a checkpoint. It is one
    /// condition, since a turn or a decision moves work from one table to another.
    pub(crate) fn conversation(
        self,
        cx: &Context<'_>,
        owner: &Owner,
        id: &impl ColumnValue,
    ) -> Sql {
        let approvals = cx.layout.table(tables::Approvals);
        let pending = approvals
            .in_conversation(owner, id)
            .and(approvals.is(Col::STATE, &ApprovalState::Pending));
        let (timers, joins) = (cx.layout.table(tables::Timers), cx.layout.table(tables::Joins));
        let mut tests = vec![
            cx.any(&approvals, pending),
            cx.any(&timers, timers.in_conversation(owner, id).and(super::timers::not_ended(cx))),
            cx.any(&joins, joins.in_conversation(owner, id)),
        ];
        for direction in [Direction::Inbound, Direction::Outbound] {
            let tables @ Tables { items, lanes, .. } = Tables::of(cx, direction);
            let open = sql!(
                "{lanes.available_at} IS NOT NULL AND {lanes.head_seq} <= {lanes.tail_seq}",
                lanes
            );
            tests.push(cx.any(&lanes, lanes.in_conversation(owner, id).and(open)));
            tests.push(cx.any(
                &items,
                items.in_conversation(owner, id).and(tables.in_state(ItemState::Dead)),
            ));
        }
        tests.extend(
            self.checkpoints.map(|it| cx.any(&it, it.owned_by(owner).and(it.is(Col::SESSION, id)))),
        );
        Sql::join(" OR ", tests)
    }

    /// The same for each of `runs`.
    pub(crate) async fn runs(
        self,
        cx: &mut Context<'_>,
        runs: &[(Owner, RunId)],
    ) -> Result<Vec<bool>> {
        let items = Tables::of(cx, Direction::Inbound).items;
        let state = |(owner, run): &(Owner, RunId)| {
            sql!(
                "CASE WHEN {live} THEN 1 WHEN {may_resume} THEN NULL ELSE 0 END",
                live = self.run_itself(cx, owner, run),
                may_resume = cx.any(&items, resumes(items, owner)),
            )
        };
        let states = Vec::from_iter(runs.iter().map(state));
        let mut live = Vec::with_capacity(runs.len());
        for ((owner, run), state) in runs.iter().zip(cx.numbers(states).await?) {
            live.push(match state {
                Some(state) => state == 1,
                None => self.is_resumed(cx, owner, run).await?,
            });
        }
        Ok(live)
    }

    fn run_itself(self, cx: &Context<'_>, owner: &Owner, run: &RunId) -> Sql {
        let (items, approvals) =
            (Tables::of(cx, Direction::Inbound).items, cx.layout.table(tables::Approvals));
        let of_run = approvals.owned_by(owner).and(approvals.is(Col::RUN, run));
        let mut tests =
            vec![cx.any(&approvals, of_run.and(approvals.is(Col::STATE, &ApprovalState::Pending)))];
        if let Ok(id) = run.as_str().parse::<ItemId>() {
            tests.push(cx.any(&items, unfinished(items, owner).and(items.is(Col::ID, &id))));
        }
        tests.extend(
            self.checkpoints.map(|it| cx.any(&it, it.owned_by(owner).and(it.is(Col::RUN, run)))),
        );
        Sql::join(" OR ", tests)
    }

    /// The event that resumes a run is known by the approval that made it.
    async fn is_resumed(self, cx: &mut Context<'_>, owner: &Owner, run: &RunId) -> Result<bool> {
        let (items, approvals) =
            (Tables::of(cx, Direction::Inbound).items, cx.layout.table(tables::Approvals));
        let events = Select::new(items, resumes(items, owner), usize::MAX);
        let events = events.only(&[Col::ID, Col::CONVERSATION]).all(cx).await?;
        let asked = |conversation: String| {
            cx.any(
                &approvals,
                approvals.in_conversation(owner, &conversation).and(approvals.is(Col::RUN, run)),
            )
        };
        let mut tests = Vec::from_iter(
            events.iter().filter_map(|it| it.get(Col::CONVERSATION).ok()).map(asked),
        );
        // A resumed turn may have asked again since the first look.
        tests.push(self.run_itself(cx, owner, run));
        Ok(cx.flags(tests).await?.contains(&true))
    }
}

fn unfinished(items: Typed<'_, tables::Items>, owner: &Owner) -> Sql {
    items.owned_by(owner).and(sql!("{items.state} IN ('open', 'dead')", items))
}

/// The unfinished events that approvals have made.
fn resumes(items: Typed<'_, tables::Items>, owner: &Owner) -> Sql {
    unfinished(items, owner).and(sql!("{items.key} IS NULL", items))
}

/// The conversation of `run`, by the item that started it or by one of its steps.
pub(crate) async fn conversation_of(
    cx: &mut Context<'_>,
    owner: &Owner,
    run: &RunId,
) -> Result<Option<ConversationId>> {
    let (items, steps) =
        (Tables::of(cx, Direction::Inbound).items, cx.layout.table(tables::ToolSteps));
    if let Ok(id) = run.as_str().parse::<ItemId>()
        && let Some(item) =
            items.one(owner, &id).only(&[Col::ID, Col::CONVERSATION]).first(cx).await?
    {
        return Ok(item.get(Col::CONVERSATION).ok());
    }
    let step = Select::new(steps, steps.owned_by(owner).and(steps.is(Col::RUN, run)), 1);
    let step = step.only(&[Col::ID, Col::CONVERSATION]).first(cx).await?;
    Ok(step.and_then(|step| step.get(Col::CONVERSATION).ok()))
}

/// The inbound item of `run` that is leased in `conversation`, with its lease's token.
pub(crate) async fn attempt_at(
    cx: &mut Context<'_>,
    (owner, conversation): (&Owner, &ConversationId),
    run: &RunId,
) -> Result<Option<(ItemId, LeaseToken)>> {
    let lanes = Tables::of(cx, Direction::Inbound).lanes;
    let leased =
        lanes.in_conversation(owner, conversation).and(sql!("{lanes.item} IS NOT NULL", lanes));
    for lane in Select::new(lanes, leased, usize::MAX)
        .only(&[Col::ID, Col::ITEM, Col::TOKEN])
        .all(cx)
        .await?
    {
        let id: ItemId = lane.get(Col::ITEM)?;
        if RunId::from(id) == *run
            || queues::item(cx, Direction::Inbound, owner, id)
                .await?
                .is_some_and(|item| item.run() == *run)
        {
            return Ok(Some((id, lane.get(Col::TOKEN)?)));
        }
    }
    Ok(None)
}

/// Every run that an item, a step or an approval ties to a conversation.
pub(crate) async fn runs_in(
    cx: &mut Context<'_>,
    (owner, id): (&Owner, &ConversationId),
) -> Result<Vec<String>> {
    let (Tables { items, lanes, .. }, mut runs) = (Tables::of(cx, Direction::Inbound), Vec::new());
    for lane in texts(cx, lanes, lanes.in_conversation(owner, id), &[Col::ID]).await? {
        let of_lane = Select::new(items, items.is(Col::LANE, &lane), 1).only(&[Col::ID, Col::SEQ]);
        let mut scan = of_lane.scan((&[Col::SEQ], Order::OldestFirst), None);
        while let Some(rows) = scan.next(cx).await? {
            runs.extend(rows.iter().filter_map(|row| row.get::<String>(Col::ID).ok()));
        }
    }
    let (steps, approvals) =
        (cx.layout.table(tables::ToolSteps), cx.layout.table(tables::Approvals));
    runs.extend(texts(cx, steps, steps.in_conversation(owner, id), &[Col::RUN]).await?);
    runs.extend(texts(cx, approvals, approvals.in_conversation(owner, id), &[Col::RUN]).await?);
    Ok(runs)
}

/// What the rows that match have in one column.
async fn texts<R: TableMarker>(
    cx: &mut Context<'_>,
    table: Typed<'_, R>,
    filter: Sql,
    column: &'static [Col<R>; 1],
) -> Result<Vec<String>> {
    let rows = Select::new(table, filter, usize::MAX).only(column).all(cx).await?;
    Ok(rows.iter().filter_map(|row| row.get(column[0]).ok()).collect())
}
