//! Fires the schedules that are due, so that none waits behind a conversation that is locked.

use async_trait::async_trait;

use super::Due;
use crate::backend::Tx;
use crate::operations::{Schedule, fire, pause_refused};
use crate::rows::{Filter, Lock};
use crate::sql::backend::SqlTx;
use crate::sql::query::{Context, Select};
use crate::sql::table::{Col, tables};
use crate::{Error, Result, Scope};

#[async_trait]
impl Due for Schedule {
    type Table = tables::Schedules;
    const CALL: &'static str = "fire_due";
    const CONVERSATION: Col<tables::Schedules> = Col::CONVERSATION;

    async fn due<'t>(cx: &mut Context<'t>, scope: &Scope) -> Result<Select<'t, tables::Schedules>> {
        let (table, now) = (cx.layout.table(tables::Schedules), cx.now().await?);
        let due = Select::new(
            table,
            table.in_scope(scope).and(table.col(Col::NEXT_AT).is_before("<=", now)),
            1,
        );
        Ok(due.only(&[Col::ID, Col::OWNER, Col::CONVERSATION]).order_by(&[Col::NEXT_AT], "ASC"))
    }

    async fn advance(cx: &mut Context<'_>, ids: &[String], lock: Lock) -> Result<usize> {
        fire(&mut Tx::new(&mut SqlTx::new(cx)), Filter::with_ids_in(ids), lock).await
    }

    async fn on_refused(cx: &mut Context<'_>, id: &str, error: &Error) -> Result<bool> {
        pause_refused(&mut Tx::new(&mut SqlTx::new(cx)), id, error).await
    }
}
