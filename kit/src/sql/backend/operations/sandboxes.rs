//! Sandboxes.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Feature::Sandboxes;
use crate::operations::{
    Acquired, ExternalId, Reaping, Sandbox, SandboxClaim, SandboxLease, SandboxRequest,
    SandboxState, SandboxStore, SandboxUpdate,
};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Select, Stored, by_id, of};
use crate::sql::statement::sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{FailureText, Key, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable};

impl Textual for ExternalId {}
impl Textual for SandboxState {}

impl Stored for Sandbox {
    type Table = tables::Sandboxes;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::KEY, &self.key)
            .set(Col::PROVIDER, &self.provider)
            .set(Col::STATE, &self.state)
            .set(Col::EXTERNAL_ID, &self.external_id)
            .set(Col::METADATA, &self.metadata)
            .set(Col::TOKEN, &self.token)
            .set(Col::LEASE_UNTIL, &self.lease_until)
            .set(Col::LAST_USED_AT, &self.last_used_at)
            .set(Col::ERROR, &self.error)
            .set(Col::FINISHED_AT, &self.finished_at)
            .set(Col::IDLE_SINCE, &self.idle_since())
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            key: row.get(Col::KEY)?,
            provider: row.get(Col::PROVIDER)?,
            state: row.get(Col::STATE)?,
            external_id: row.get(Col::EXTERNAL_ID)?,
            metadata: row.get(Col::METADATA)?,
            token: row.get(Col::TOKEN)?,
            lease_until: row.get(Col::LEASE_UNTIL)?,
            last_used_at: row.get(Col::LAST_USED_AT)?,
            error: row.get(Col::ERROR)?,
            finished_at: row.get(Col::FINISHED_AT)?,
        })
    }
}

#[async_trait]
impl SandboxStore for Optional<'_> {
    async fn acquire_sandbox(&self, owner: &Owner, request: SandboxRequest) -> Result<Acquired> {
        writing!(self.with(Sandboxes)?, "acquire_sandbox", |cx, owner, request| {
            cx.decide(of(owner).with(Col::KEY, &request.key), |current, now| {
                Ok(request.apply(owner, current, now))
            })
        })
    }

    async fn update_sandbox(&self, lease: &SandboxLease, update: SandboxUpdate) -> Result<Sandbox> {
        writing!(self.with(Sandboxes)?, "update_sandbox", |cx, lease, update| async {
            let place = of(&lease.owner).with(Col::KEY, &lease.key);
            Ok(cx
                .decide(place, |current, now| lease.apply(current, update, now))
                .await?
                .into_inner())
        })
    }

    async fn abandon_sandbox(
        &self,
        owner: &Owner,
        key: &Key,
        external_id: &ExternalId,
        error: FailureText,
    ) -> Result<bool> {
        writing!(
            self.with(Sandboxes)?,
            "abandon_sandbox",
            |cx, owner, key, external_id, error| async {
                let rule = |current: Option<&_>, now| {
                    Ok(Sandbox::abandon(current, external_id, error, now))
                };
                Ok(cx.decide(of(owner).with(Col::KEY, key), rule).await?.is_some())
            }
        )
    }

    async fn claim_idle_sandboxes(&self, reaping: Reaping) -> Result<Vec<SandboxClaim>> {
        writing!(self.with(Sandboxes)?, "claim_idle_sandboxes", |cx, reaping| { reap(cx, reaping) })
    }

    async fn sandbox(&self, owner: &Owner, key: &Key) -> Result<Option<Sandbox>> {
        reading!(self.with(Sandboxes)?, "sandbox", |cx, owner, key| {
            cx.find(of(owner).with(Col::KEY, key))
        })
    }

    async fn sandboxes(&self, owner: &Owner, page: PageRequest) -> Result<Page<Sandbox>> {
        reading!(self.with(Sandboxes)?, "sandboxes", |cx, owner, page| {
            cx.list(of(owner), by_id(Order::OldestFirst), page)
        })
    }

    async fn purge_sandboxes(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Sandboxes)?, "purge_sandboxes", |cx, purge| {
            cx.purge_old(tables::Sandboxes, Col::FINISHED_AT, purge)
        })
    }

    async fn erase_sandboxes(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Sandboxes)?, "erase_sandboxes", |cx, owner, limit| {
            cx.erase_owner(&[tables::Sandboxes::ROLE], owner, *limit)
        })
    }
}

async fn reap(cx: &mut Cx<'_>, reaping: &Reaping) -> Result<Vec<SandboxClaim>> {
    let (table, now, limit) = (cx.table::<Sandbox>(), cx.now().await?, reaping.limit.get());
    let idle = table.col(Col::IDLE_SINCE).is_before("<", reaping.cut_off(now));
    let run_out = table.col(Col::LEASE_UNTIL).is_before("<=", now);
    let free = sql!("({table.lease_until} IS NULL OR {run_out})", table, run_out);
    let idle = Select::new(table, table.in_scope(&reaping.scope).and(idle).and(free), limit);
    let (rows, _) =
        idle.order_by(&[Col::IDLE_SINCE], "ASC").lock(Lock::Skip).up_to(cx, limit).await?;
    let mut claims = Vec::new();
    for row in &rows {
        let id: String = row.get(Col::ID)?;
        match row.owner().and_then(|owner| Ok((owner, Sandbox::read(row)?))) {
            Ok((owner, sandbox)) => {
                let place = of(&owner).with(Col::ID, &id);
                let Some(mut claim) = reaping.apply(&owner, &sandbox, now) else { continue };
                claim.sandbox = cx.replace(place, &sandbox, &claim.sandbox).await?;
                claims.push(claim);
            }
            // It leaves the line, so that it holds up no other. Its page reports it.
            Err(_) => {
                let out = Cells::new().set(Col::IDLE_SINCE, &None::<Timestamp>);
                cx.update(table, &out, table.is(Col::ID, &id)).await?;
            }
        }
    }
    Ok(claims)
}
