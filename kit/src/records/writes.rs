//! Applies writes to the app's own records, in a call of their own or as parts of a turn.
//!
//! Each reads its row back, since the app's defaults and triggers may have a say in what is stored.

use crate::backend::Tx;
use crate::rows::{Action, Changes, Filter, Lock, RawRow, RecordWrite, Values};
use crate::{Error, Owner, Result};

/// Says whether the write took effect, and returns the row that its key has afterwards. An update
/// that `is_known` to see the stored record is not compared with it.
pub(super) async fn apply(
    tx: &mut Tx<'_>,
    owner: &Owner,
    write: &RecordWrite,
    is_known: bool,
) -> Result<(bool, Option<RawRow>)> {
    write.check_owner(owner)?;
    let key = Filter::<()>::by_key(write.table, owner, write.key.clone());
    match &write.action {
        Action::Create(values) => {
            // A second try is for a row that was met, and deleted before it could be read.
            for _ in 0..2 {
                let is_new = tx.backend.insert_if_new(write.table, (owner, values)).await?;
                if let Some(row) = tx.first(&key.clone().lock(Lock::Share)).await? {
                    return Ok((is_new, Some(row.0)));
                }
            }
            Err(tx.key_is_taken(write.table))
        }
        Action::Update { seen, next } => {
            let Some(row) = tx.first(&key.clone().lock(Lock::Wait)).await? else {
                return Ok((false, None));
            };
            if !is_known && !holds(tx, (owner, write), &row.0, seen)? {
                return Ok((false, Some(row.0)));
            }
            let Some(changes) = write.written(next).changed_from(seen) else {
                return Ok((true, Some(row.0)));
            };
            tx.update(&key, Changes::of(changes)).await?;
            Ok((true, tx.first(&key).await?.map(|row| row.0)))
        }
        Action::Delete => Ok((tx.delete(&key).await? > 0, None)),
    }
}

/// Applies a turn's writes in order, and refuses the turn if one would be dropped.
pub(crate) async fn apply_in_turn(
    tx: &mut Tx<'_>,
    owner: &Owner,
    writes: &[RecordWrite],
) -> Result<()> {
    for (place, write) in writes.iter().enumerate() {
        // The table may have rounded what this turn wrote, and nobody else can have changed it since.
        let earlier = writes[..place]
            .iter()
            .rfind(|it| it.table.name == write.table.name && it.key == write.key);
        let is_known = earlier.is_some_and(|earlier| write.follows(earlier));
        let reason = match (&write.action, apply(tx, owner, write, is_known).await?) {
            (Action::Create(values), (false, Some(row)))
                if !holds(tx, (owner, write), &row, values)? =>
            {
                "has another record with the key of one that the turn creates"
            }
            (Action::Update { .. }, (false, _)) => "has changed a record since the turn read it",
            _ => continue,
        };
        let table = tx.backend.mapped_name(write.table);
        let table = table.as_deref().unwrap_or(write.table.name);
        return Err(Error::conflict(format_args!("`{table}` {reason}")).into_stale());
    }
    Ok(())
}

/// Whether `row` holds `values`, as far as its table can keep them.
fn holds(
    tx: &Tx<'_>,
    (owner, write): (&Owner, &RecordWrite),
    row: &RawRow,
    values: &Values,
) -> Result<bool> {
    let expected = tx.backend.as_kept(write.table, (owner, values.clone()))?;
    Ok(write.written_in(row.clone())? == write.written_in(expected)?)
}
