//! One claim of tasks over all the cells of a store.
//!
//! Priority and age order the tasks of all owners together. So a claim first looks at what each cell would
//! give, and then takes from each its part of the first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::task_storage::{Part, claim_in, of_kind};
use super::{Task, TaskClaims, TaskRequest};
use crate::backend::{Storage, Tx};
use crate::cells::{CellId, unless_all_failed};
use crate::limits::BATCH_BYTES;
use crate::rows::Position;
use crate::{ByteSize as _, Result, Scope, Timestamp};

/// A task that is due. These sort as a claim takes them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Due {
    priority: Reverse<i64>,
    position: Option<Position>,
    id: String,
    bytes: usize,
    /// The time by its cell's clock when it was found.
    found_at: Timestamp,
}

/// It fails only if every cell does.
pub(super) async fn claim(storage: &dyn Storage, request: &TaskRequest) -> Result<TaskClaims> {
    let (router, limit) = (storage.router(), request.limit.get());
    let ask = |cell| {
        let request = request.clone();
        storage.reading::<Task>(cell).run(async move |tx| first_due(tx, &request).await)
    };
    let answers = router
        .ask_each(&Scope::All, ask)
        .await
        .into_iter()
        .map(|(cell, due)| Ok(Vec::from_iter(due?.into_iter().map(|task| (task, cell)))));
    let mut due = unless_all_failed(answers.collect(), Vec::new)?.concat();
    due.sort();
    // No small task overtakes a large one that has no room.
    let mut bytes = 0;
    let fitting = due.iter().take_while(|(task, _)| {
        bytes += task.bytes;
        bytes <= BATCH_BYTES
    });
    due.truncate(fitting.count().max(1));

    // A racing claim may take the same ones first, and then the next in the order make up for them.
    let (mut claims, mut rest, mut failure) = (TaskClaims::default(), &due[..], None);
    while let Some(wanted @ 1..) = limit.checked_sub(claims.claimed.len() + claims.failed.len())
        && !rest.is_empty()
    {
        let next;
        (next, rest) = rest.split_at(wanted.min(rest.len()));
        let mut shares = BTreeMap::<(CellId, Timestamp), usize>::new();
        for (task, cell) in next {
            *shares.entry((*cell, task.found_at)).or_default() += 1;
        }
        for ((cell, found_at), count) in shares {
            let share = TaskRequest { limit: request.limit.at_most(count), ..request.clone() };
            let spent = claims.claimed.iter().map(|claim| claim.task.byte_size()).sum();
            let part = Part { spent, due_by: Some(found_at) };
            match router.visit(cell, claim_in(storage, cell, share, part)).await {
                Ok(part) => {
                    claims.claimed.extend(part.claimed);
                    claims.failed.extend(part.failed);
                }
                Err(error) => failure = Some(error),
            }
        }
        // If the clock has not moved, a second visit would take a lease of no length again.
        if request.lease.is_zero() {
            break;
        }
    }
    if let Some(error) = failure.filter(|_| claims.claimed.is_empty() && claims.failed.is_empty()) {
        return Err(error);
    }
    let places = due.iter().enumerate().map(|(place, (task, _))| (task.id.as_str(), place));
    let places = HashMap::<_, _>::from_iter(places);
    let place = |task: &Task| places.get(&*task.id.to_string()).copied().unwrap_or(usize::MAX);
    claims.claimed.sort_by_cached_key(|claim| place(&claim.task));
    Ok(claims)
}

/// What a claim in this cell would take. It locks nothing.
async fn first_due(tx: &mut Tx<'_>, request: &TaskRequest) -> Result<Vec<Due>> {
    let found_at = tx.now().await?;
    let due = of_kind(&request.kind).at_most(Task::AVAILABLE_AT, &found_at);
    let mut found = Vec::new();
    for priority in tx.distinct(&due, Task::PRIORITY).await? {
        let Some(left @ 1..) = request.limit.get().checked_sub(found.len()) else { break };
        let these = due.clone().eq(Task::PRIORITY.cast::<i64>(), &priority);
        let mut these = these.order_by(Task::AVAILABLE_AT).by_id().select_id().limit(left);
        these.query.measures = true;
        for row in tx.up_to(&these).await?.0 {
            let (position, id) = (row.position().ok(), row.id().unwrap_or_default());
            found.push(Due {
                priority: Reverse(priority),
                position,
                id,
                bytes: row.0.size,
                found_at,
            });
        }
    }
    Ok(found)
}
