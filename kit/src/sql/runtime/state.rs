//! A conversation's state: one row, which a turn replaces only at the revision that it read.

use super::history::Thread;
use crate::runtime::{ConversationState, NewState};
use crate::sql::query::{Context, Select};
use crate::sql::table::tables::States;
use crate::sql::table::{Cells, Col};
use crate::{ConversationId, Owner, Result};

pub(super) async fn read(
    cx: &mut Context<'_>,
    owner: &Owner,
    conversation: &ConversationId,
) -> Result<Option<ConversationState>> {
    let (states, id) = (cx.layout.table(States), Thread::of(cx, owner, conversation).head_id());
    let Some(row) = Select::new(states, states.is(Col::ID, &id), 1).first(cx).await? else {
        return Ok(None);
    };
    let revision = row.get::<String>(Col::REVISION)?.parse();
    let revision = revision.map_err(|_| row.unreadable(Col::REVISION, "is not a revision"))?;
    Ok(Some(ConversationState { value: row.get(Col::VALUE)?, revision }))
}

/// Compares and writes in one statement. Of two turns that read the same revision, the second waits for
/// the first one's row, and then finds that it no longer matches.
pub(super) async fn set(
    cx: &mut Context<'_>,
    owner: &Owner,
    conversation: &ConversationId,
    new: Option<&NewState>,
) -> Result<()> {
    let Some(new) = new else { return Ok(()) };
    let (states, id) = (cx.layout.table(States), Thread::of(cx, owner, conversation).head_id());
    let ConversationState { value, revision } = new.to_state();
    let cells = Cells::new().set(Col::VALUE, &value).set(Col::REVISION, &revision.to_string());
    let is_written = match new.seen {
        Some(seen) => {
            let unchanged =
                states.is(Col::ID, &id).and(states.is(Col::REVISION, &seen.to_string()));
            cx.update(states, &cells, unchanged).await? > 0
        }
        None => {
            let cells = cells.set(Col::ID, &id).set(Col::CONVERSATION, conversation);
            cx.insert_if_new(states, states.row(owner, &cells)?).await?
        }
    };
    if is_written { Ok(()) } else { Err(NewState::overtaken()) }
}

pub(super) async fn remove(
    cx: &mut Context<'_>,
    owner: &Owner,
    conversation: &ConversationId,
) -> Result<()> {
    let (states, id) = (cx.layout.table(States), Thread::of(cx, owner, conversation).head_id());
    cx.delete(states, states.is(Col::ID, &id)).await.map(drop)
}
