//! Whether work can still come back to a conversation or a run. Nothing purges what it would need.

use super::Present;
use super::queues::{self, Tables};
use crate::runtime::{ApprovalState, Direction, ItemId, ItemState, LeaseToken};
use crate::sql::query::{Cx, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Table, Typed, tables};
use crate::sql::value::{Datum, Reader};
use crate::{ConversationId, Owner, Result, RunId};

#[derive(Clone, Copy)]
pub(crate) struct Liveness<'t> {
    checkpoints: Option<Typed<'t, tables::Checkpoints>>,
}

impl<'t> Liveness<'t> {
    pub(crate) async fn read(cx: &mut Cx<'t>) -> Result<Self> {
        let checkpoints = match cx.layout.enabled(tables::Checkpoints) {
            None => Present::read(cx).await?.table(cx, tables::Checkpoints).await?,
            enabled => enabled,
        };
        Ok(Self { checkpoints })
    }

    /// Whether it has an open or dead item, a pending approval or a checkpoint.
    pub(crate) async fn conversation(
        self,
        cx: &mut Cx<'_>,
        owner: &Owner,
        id: &(impl Datum + Sync),
    ) -> Result<bool> {
        let approvals = cx.layout.table(tables::Approvals);
        let pending = approvals
            .in_conversation(owner, id)
            .and(approvals.is(Col::STATE, &ApprovalState::Pending));
        let mut tests = vec![any(cx, &approvals, pending)];
        for direction in [Direction::Inbound, Direction::Outbound] {
            let tables @ Tables { items, lanes, .. } = Tables::of(cx, direction);
            let open = sql!("{lanes.available_at} IS NOT NULL", lanes);
            tests.push(any(cx, &lanes, lanes.in_conversation(owner, id).and(open)));
            tests.push(any(
                cx,
                &items,
                items.in_conversation(owner, id).and(tables.in_state(ItemState::Dead)),
            ));
        }
        tests.extend(
            self.checkpoints
                .map(|it| any(cx, &it, it.owned_by(owner).and(it.is(Col::SESSION, id)))),
        );
        holds_any(cx, tests).await
    }

    /// The same for a run. The event that resumes one is known by the approval that made it.
    pub(crate) async fn run(self, cx: &mut Cx<'_>, owner: &Owner, run: &RunId) -> Result<bool> {
        let (items, approvals) =
            (Tables::of(cx, Direction::Inbound).items, cx.layout.table(tables::Approvals));
        let unfinished =
            items.owned_by(owner).and(sql!("{items.state} IN ('open', 'dead')", items));
        let resumes = Select::new(
            items,
            unfinished.clone().and(sql!("{items.key} IS NULL", items)),
            usize::MAX,
        );
        let resumes = resumes.only(&[Col::ID, Col::CONVERSATION]);
        let of_run = approvals.owned_by(owner).and(approvals.is(Col::RUN, run));

        let mut tests = vec![any(
            cx,
            &approvals,
            of_run.clone().and(approvals.is(Col::STATE, &ApprovalState::Pending)),
        )];
        if let Ok(id) = run.as_str().parse::<ItemId>() {
            tests.push(any(cx, &items, unfinished.and(items.is(Col::ID, &id))));
        }
        tests.extend(
            self.checkpoints.map(|it| any(cx, &it, it.owned_by(owner).and(it.is(Col::RUN, run)))),
        );
        if holds_any(cx, tests.clone()).await? {
            return Ok(true);
        }
        for event in resumes.all(cx).await? {
            let Ok(conversation) = event.get::<String>(Col::CONVERSATION) else { continue };
            if cx
                .exists(
                    &approvals,
                    of_run.clone().and(approvals.is(Col::CONVERSATION, &conversation)),
                )
                .await?
            {
                return Ok(true);
            }
        }
        // A resumed turn may have asked again since the first look.
        holds_any(cx, tests).await
    }
}

/// The conversation of `run`, by the item that started it or by one of its steps.
pub(crate) async fn conversation_of(
    cx: &mut Cx<'_>,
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
    cx: &mut Cx<'_>,
    (owner, conversation): (&Owner, &ConversationId),
    run: &RunId,
) -> Result<Option<(ItemId, LeaseToken)>> {
    let lanes = Tables::of(cx, Direction::Inbound).lanes;
    let leased =
        lanes.in_conversation(owner, conversation).and(sql!("{lanes.token} IS NOT NULL", lanes));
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

fn any(cx: &Cx<'_>, table: &Table, rows: Sql) -> Sql {
    sql!(
        "EXISTS (SELECT 1 FROM {table} WHERE {rows}{lock})",
        table,
        rows,
        lock = cx.lock_if_stale()
    )
}

/// One statement, since a turn or a decision moves work from one table to another.
async fn holds_any(cx: &mut Cx<'_>, tests: Vec<Sql>) -> Result<bool> {
    let query = sql!("SELECT {any}", any = cx.flag(Sql::join(" OR ", tests)));
    cx.row(&query, &[Reader::Int]).await?.next()
}
