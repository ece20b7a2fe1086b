//! What a conversation is waiting for.

use jiff::Timestamp;

use super::findings::{Finding, FindingKind, between, counted};
use super::search::lanes_of;
use super::status::{count, live_workers, pauses};
use super::{DIRECTIONS, Operator, directions_in, items_of};
use crate::runtime::{ApprovalState, Direction, ItemState, Pause, QueueName};
use crate::sql::query::{Context, Select};
use crate::sql::runtime::queues::{self, Lane, Tables};
use crate::sql::runtime::timers;
use crate::sql::store::operation;
use crate::sql::table::Col;
use crate::sql::table::tables::{Approvals, Joins, Timers};
use crate::{ConversationId, FailureText, Key, Owner, Result};

/// How many findings of one kind are named.
const MOST: usize = 20;

impl Operator {
    /// Why a conversation stands where it does. It is empty if the conversation waits only for its user.
    pub async fn waiting_for(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
    ) -> Result<Vec<Finding>> {
        operation!(
            self.call(self.cell_of(owner), "waiting_for", &[]).await?,
            Autocommit,
            |cx, owner, conversation| { read(cx, owner, conversation) }
        )
    }
}

async fn read(cx: &mut Context<'_>, owner: &Owner, id: &ConversationId) -> Result<Vec<Finding>> {
    let now = cx.now().await?;
    let (workers, mut found) = (live_workers(cx, now).await?, Vec::new());
    let mut could_pause = vec![Pause::Owner(owner.clone())];
    for direction in DIRECTIONS {
        let lanes = lanes_of(cx, direction, owner, id).await?;
        for lane in lanes.iter().filter(|lane| lane.has_open_item()).take(MOST) {
            let mut finding = of_head(cx, direction, lane, now).await?;
            if finding.kind != FindingKind::Running
                && !workers.contains_key(&(direction, lane.queue.clone()))
            {
                finding.text.push_str(" No worker is running for that queue.");
                if finding.kind == FindingKind::Due {
                    finding.kind = FindingKind::NoWorker;
                }
            }
            found.push(finding);
            could_pause.push(Pause::Queue(direction, lane.queue.clone()));
        }
        match directions_in(cx.layout).contains(&direction) {
            true => found.extend(dead(cx, direction, &lanes).await?),
            false => found.push(Finding::of_unseen(items_of(direction).name)),
        }
    }
    could_pause.sort();
    could_pause.dedup();
    for what in &could_pause {
        let row = queues::pauses::row_of(cx, what);
        found.splice(
            ..0,
            pauses(cx, row).await?.iter().map(|(what, since)| Finding::of_pause(what, *since, now)),
        );
    }
    found.extend(beside_the_queues(cx, owner, id, now).await?);
    Ok(found)
}

/// What the first item of a lane that has one is doing.
pub(super) async fn of_head(
    cx: &mut Context<'_>,
    direction: Direction,
    lane: &Lane,
    now: Timestamp,
) -> Result<Finding> {
    let (tables, mut item, mut error, mut behind) =
        (Tables::of(cx, direction), None, None::<FailureText>, 0);
    if directions_in(cx.layout).contains(&direction) {
        let open = tables.open_from(&lane.id, lane.head_seq, 1);
        if let Some(row) = open.only(&[Col::ID, Col::LAST_ERROR]).first(cx).await? {
            (item, error) = (row.get(Col::ID).ok(), row.get(Col::LAST_ERROR).unwrap_or_default());
        }
        let open = tables.items.is(Col::LANE, &lane.id).and(tables.is_open());
        behind = count(cx, &tables.items, open).await?.saturating_sub(1);
    }
    let what = format!(
        "{} in {}",
        if direction == Direction::Inbound { "An event" } else { "A reply" },
        lane.queue
    );
    let (due, attempts) = (lane.available_at.unwrap_or(now), lane.attempts);
    let (kind, mut text) = match (&lane.worker, lane.stopping) {
        _ if due <= now => {
            (FindingKind::Due, format!("{what} has been due for {}.", between(due, now)))
        }
        (_, Some(_)) => {
            let left = between(now, due);
            (
                FindingKind::Delayed,
                format!("{what} waits up to {left} for a cancelled handler to stop."),
            )
        }
        (Some(worker), _) => {
            (FindingKind::Running, format!("{what} is running on {worker}, in attempt {attempts}."))
        }
        _ if attempts == 0 => {
            (FindingKind::Delayed, format!("{what} was put off for {} more.", between(now, due)))
        }
        _ => {
            let (failed, left) = (counted(attempts, "time"), between(now, due));
            (
                FindingKind::Failing,
                format!("{what} has failed {failed}, and is tried again in {left}."),
            )
        }
    };
    if behind > 0 {
        text.push_str(&format!(" It holds up {}.", counted(behind, "more item")));
    }
    if let Some(error) = error {
        text.push_str(&format!(" Its last error was “{error}”."));
    }
    Ok(Finding { item, ..Finding::new(kind, text).in_lane(direction, lane) })
}

async fn dead(cx: &mut Context<'_>, direction: Direction, lanes: &[Lane]) -> Result<Vec<Finding>> {
    let tables @ Tables { items, .. } = Tables::of(cx, direction);
    let dead = items
        .col(Col::LANE)
        .is_in(lanes.iter().map(|lane| &lane.id))
        .and(tables.in_state(ItemState::Dead));
    let dead = Select::new(items, dead, MOST).only(&[Col::ID, Col::QUEUE, Col::LAST_ERROR]);
    let mut found = Vec::new();
    for row in dead.all(cx).await? {
        let (queue, error): (QueueName, Option<String>) =
            (row.get(Col::QUEUE)?, row.get(Col::LAST_ERROR)?);
        let text = format!(
            "An item in {queue} is dead until someone retries it: “{}”.",
            error.unwrap_or_default()
        );
        let finding = Finding::new(FindingKind::Dead, text).in_queue(direction, &queue);
        found.push(Finding { item: row.get(Col::ID).ok(), ..finding });
    }
    Ok(found)
}

async fn beside_the_queues(
    cx: &mut Context<'_>,
    owner: &Owner,
    id: &ConversationId,
    now: Timestamp,
) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    if let Some(approvals) = cx.layout.enabled(Approvals) {
        let pending = approvals
            .in_conversation(owner, id)
            .and(approvals.is(Col::STATE, &ApprovalState::Pending));
        for row in
            Select::new(approvals, pending, MOST).only(&[Col::ID, Col::CREATED_AT]).all(cx).await?
        {
            let (id, age) = (row.get::<String>(Col::ID)?, between(row.get(Col::CREATED_AT)?, now));
            let text = format!("Approval {id} has waited {age} for a decision.");
            let finding = Finding::new(FindingKind::Approval, text);
            found.push(Finding { approval: id.parse().ok(), ..finding });
        }
    }
    let joins = cx.layout.table(Joins);
    let open = Select::new(joins, joins.in_conversation(owner, id), MOST).only(&[
        Col::ID,
        Col::NAME,
        Col::AWAITED,
    ]);
    for row in open.all(cx).await? {
        let (name, awaited): (Key, u16) = (row.get(Col::NAME)?, row.get(Col::AWAITED)?);
        found.push(Finding::new(
            FindingKind::Children,
            format!("The join {name} waits for {awaited} of its children."),
        ));
    }
    let table = cx.layout.table(Timers);
    let set = Select::new(table, table.in_conversation(owner, id).and(timers::not_ended(cx)), MOST);
    for row in
        set.only(&[Col::ID, Col::NAME, Col::DUE_AT]).order_by(&[Col::DUE_AT], "ASC").all(cx).await?
    {
        let what = row
            .get::<Option<String>>(Col::NAME)?
            .map_or("An item for later".to_owned(), |name| format!("The timer {name}"));
        let text = match row.get::<Timestamp>(Col::DUE_AT)? {
            due if due > now => format!("{what} is due in {}.", between(now, due)),
            due => format!(
                "{what} has been due for {}, and needs a worker with upkeep.",
                between(due, now)
            ),
        };
        found.push(Finding::new(FindingKind::Timer, text));
    }
    Ok(found)
}
