//! Deletes the app's rows of messages, or says what keeps them.

use super::Thread;
use super::app_rows::CHUNK;
use super::gate::Identity;
use crate::ErrorKind;
use crate::rows::Value;
use crate::runtime::Erasure;
use crate::sql::backend::access_now;
use crate::sql::catalog::{ForeignKey, LiveTable};
use crate::sql::query::{Context, Select, blocked};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::Messages;
use crate::sql::table::{Access, Col, Removal, Typed};
use crate::sql::value::Reader;
use crate::{ConversationId, Error, Owner, Result};

/// Removes up to an erasure's limit of the app's rows. It returns 0 only if none is left.
pub(crate) async fn erase_rows(cx: &mut Context<'_>, erasure: &Erasure) -> Result<u64> {
    let table = cx.layout.table(Messages);
    let rows = match &erasure.conversation {
        Some(conversation) => {
            Thread::of(cx, &erasure.owner, conversation).app_rows().map(|it| it.all())
        }
        None => Some(table.owned_by(&erasure.owner)).filter(|_| table.mapped),
    };
    let Some(rows) = rows else { return Ok(0) };
    erase_some(cx, &erasure.owner, &rows, erasure.limit.get()).await
}

/// The same for those of an owner's rows that match `rows`.
pub(super) async fn erase_some(
    cx: &mut Context<'_>,
    owner: &Owner,
    rows: &Sql,
    limit: usize,
) -> Result<u64> {
    let table = cx.layout.table(Messages);
    let access = access_now(cx, &table).await?;
    let identity = Identity::assume(cx, &access, owner).await?;
    // A competing erasure can take all that was picked, and 0 must mean that none is left.
    let mut erased = 0;
    while erased == 0 {
        let Some((scope, conversation, ids)) =
            pick(cx, table, owner, rows, limit.min(CHUNK)).await?
        else {
            break;
        };
        erased = match table.chat.deleter.as_ref().zip(conversation.as_ref()) {
            Some((deleter, conversation)) => {
                deleter(cx.conn, &Removal { owner, conversation, ids: None }).await?;
                refuse_if_left(cx, table, scope).await?;
                ids.len() as u64
            }
            None => delete_rows(cx, table, &scope, &ids).await?,
        };
    }
    identity.restore(cx).await?;
    match access {
        Access::ByOwner { doubt: Some(doubt), .. } if erased == 0 => {
            Err(Error::conflict(format_args!(
                "{doubt}, so the erasure is not sure to be whole; finish it as a role that bypasses them"
            )))
        }
        _ => Ok(erased),
    }
}

/// Some of `rows`, with a filter within which their ids tell them apart.
async fn pick(
    cx: &mut Context<'_>,
    table: Typed<'_, Messages>,
    owner: &Owner,
    rows: &Sql,
    limit: usize,
) -> Result<Option<(Sql, Option<ConversationId>, Vec<String>)>> {
    let some = Select::new(table, table.with_ids(rows.clone()), limit);
    let some = some.only(&[Col::ID, Col::CONVERSATION]).all(cx).await?;
    let Some(first) = some.first() else { return Ok(None) };
    let ids = some.iter().map(|row| row.get(Col::ID));
    if table.get(Col::CONVERSATION).is_none()
        || (table.has_unique_ids() && table.chat.deleter.is_none())
    {
        return Ok(Some((rows.clone(), None, ids.collect::<Result<_, _>>()?)));
    }
    let conversation: Value = first.get(Col::CONVERSATION)?;
    let ids =
        ids.zip(&some).filter(|(_, row)| row.get(Col::CONVERSATION).as_ref() == Ok(&conversation));
    let scope = match conversation {
        Value::Null => table.owned_by(owner).and(sql!("{table.conversation} IS NULL", table)),
        _ => table.in_conversation(owner, &conversation),
    };
    Ok(Some((
        scope,
        first.get(Col::CONVERSATION).ok(),
        ids.map(|(id, _)| id).collect::<Result<_, _>>()?,
    )))
}

/// Deletes the rows with `ids` within `scope`, after what refers to them.
pub(super) async fn delete_rows(
    cx: &mut Context<'_>,
    table: Typed<'_, Messages>,
    scope: &Sql,
    ids: &[String],
) -> Result<u64> {
    let id = table.col(Col::ID);
    let doomed = id.is_in(ids).and(scope);
    for key in table.around.referrers.iter().filter(|key| key.blocks) {
        let (other, quote) = (Sql::raw(cx.dialect.table(&key.table)), |name: &str| {
            Sql::raw(table.dialect.quote(name))
        });
        let refers = sql!(
            "({own}) IN (SELECT {referred} FROM {table} WHERE {doomed})",
            own = Sql::join(", ", key.columns.iter().map(|(own, _)| quote(own))),
            referred = Sql::join(", ", key.columns.iter().map(|(_, referred)| quote(referred))),
            table,
            doomed,
        );
        if let Some(pointer) = table.pointer(key) {
            let refers = match table.is_named(&key.table) {
                true if cx.dialect.checks_keys_by_row() => {
                    id.list_has(quote(pointer), ids).and(scope)
                }
                true => id
                    .list_has(quote(pointer), ids)
                    .and(scope)
                    .and(sql!("NOT ({own})", own = id.is_in(ids))),
                false => refers,
            };
            if can_clear(table, key, pointer) {
                let clear = sql!(
                    "UPDATE {other} SET {pointer} = NULL WHERE {refers}",
                    other,
                    pointer = quote(pointer),
                    refers
                );
                cx.conn.execute(&clear).await?;
            }
        } else if !table.is_blocked_by(key) {
            cx.run_delete(
                &key.table,
                &[],
                &sql!("DELETE FROM {other} WHERE {refers}", other, refers),
            )
            .await?;
        } else {
            // A deferred key would refuse only the commit, and then name no table.
            let any = sql!(
                "SELECT {one} FROM {other} WHERE {refers} LIMIT 1",
                one = cx.flag(Sql::truth(true)),
                other,
                refers
            );
            match cx.conn.query(&any, &[Reader::Int]).await {
                Ok(rows) if rows.is_empty() => {}
                Err(fault) if fault.kind() != ErrorKind::Denied => return Err(fault.into()),
                _ => return Err(blocked(&table.name, [key].into_iter())),
            }
        }
    }
    let deleted = cx.delete(table, doomed.clone()).await?;
    if deleted < ids.len() as u64 {
        refuse_if_left(cx, table, doomed).await?;
    }
    Ok(deleted)
}

fn can_clear(table: Typed<'_, Messages>, key: &ForeignKey, pointer: &str) -> bool {
    let is_nullable = |live: &LiveTable| live.column(pointer).is_some_and(|column| column.nullable);
    match table.is_named(&key.table) {
        true => table.live.as_ref().is_some_and(is_nullable),
        false => {
            table.parent.as_ref().and_then(|parent| parent.live.as_ref()).is_some_and(is_nullable)
        }
    }
}

async fn refuse_if_left(cx: &mut Context<'_>, table: Typed<'_, Messages>, rows: Sql) -> Result<()> {
    if cx.exists(&table, rows).await? {
        return Err(Error::conflict(format_args!(
            "`{}` still has rows that were deleted: a trigger, a policy or the model's `delete` function keeps them",
            table.name.name,
        )));
    }
    Ok(())
}
