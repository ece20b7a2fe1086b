//! The part of an erasure that is in the optional stores and the app's own records.
//!
//! The runtime store calls these in order, between its own steps. Each removes up to the erasure's limit
//! from the first table that still has rows, and returns 0 once none is left.

use storewright_roles::{self as roles, Feature};

use crate::backend::{Tx, unless_done};
use crate::knowledge::EntryRow;
use crate::rows::Filter;
use crate::runtime::Erasure;
use crate::sessions::{Cascade, NewCheckpoint, NewTaskRun};
use crate::{Limit, Result};

/// Schedules, so that nothing more fires, and what only the runtime store's rows tie to a conversation.
pub(crate) async fn before_runtime(tx: &mut Tx<'_>, erasure: &Erasure) -> Result<u64> {
    let cascade = cascade(erasure);
    unless_done!(cascade.schedules(tx, erasure.conversation.as_ref()));
    let Some(id) = &erasure.conversation else { return Ok(0) };
    if tx.has_table::<EntryRow>().await?
        && tx.has_row(&Filter::<EntryRow>::of(cascade.owner)).await?
    {
        for runs in cascade.runs(tx, id).await?.chunks(Limit::MAX.get()) {
            unless_done!(cascade.remove(tx, cascade.having(EntryRow::EXECUTION, runs)));
        }
    }
    cascade.stop_streaming(tx, id).await?;
    cascade.crumbs(tx, id).await
}

/// All that the app's messages cannot depend on, children before their parents.
pub(crate) async fn after_runtime(tx: &mut Tx<'_>, erasure: &Erasure) -> Result<u64> {
    let cascade = cascade(erasure);
    if let Some(id) = &erasure.conversation {
        unless_done!(cascade.by_session(tx, NewCheckpoint::SESSION, id));
        unless_done!(cascade.by_session(tx, NewTaskRun::SESSION, id));
        unless_done!(cascade.loops(tx, id));
        return cascade.nodes(tx, id).await;
    }
    let models = tx.backend.model_tables().await?;
    unless_done!(tx.erase(&models.children, cascade.owner, cascade.limit));
    for table in roles::ALL.iter().rev() {
        if table.feature().is_some_and(|it| it != Feature::Sessions)
            && tx.backend.has_table(table).await?
        {
            unless_done!(tx.erase(&[table], cascade.owner, cascade.limit));
        }
    }
    Ok(0)
}

/// Sessions and some of the app's records come last, since its messages may take their owner from them.
pub(crate) async fn after_messages(tx: &mut Tx<'_>, erasure: &Erasure) -> Result<u64> {
    unless_done!(cascade(erasure).sessions(tx, erasure.conversation.as_ref()));
    if erasure.conversation.is_some() {
        return Ok(0);
    }
    let models = tx.backend.model_tables().await?;
    tx.erase(&models.parents, &erasure.owner, erasure.limit).await
}

fn cascade(erasure: &Erasure) -> Cascade<'_> {
    Cascade { owner: &erasure.owner, limit: erasure.limit }
}
