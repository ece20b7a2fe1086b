//! Sandboxes.

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{Role, SANDBOXES};

use crate::Feature::Sandboxes;
use crate::operations::{
    Acquired, ExternalId, Reaping, Sandbox, SandboxClaim, SandboxLease, SandboxRequest,
    SandboxState, SandboxStore, SandboxUpdate,
};
use crate::sql::dialect::Lock;
use crate::sql::query::{BY_ID, Cx, Select, Stored, of};
use crate::sql::statement::sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{FailureText, Key, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable};

impl Textual for ExternalId {}
impl Textual for SandboxState {}

impl Stored for Sandbox {
    const ROLE: &'static Role = &SANDBOXES;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("key", &self.key)
            .set("provider", &self.provider)
            .set("state", &self.state)
            .set("external_id", &self.external_id)
            .set("metadata", &self.metadata)
            .set("token", &self.token)
            .set("lease_until", &self.lease_until)
            .set("last_used_at", &self.last_used_at)
            .set("error", &self.error)
            .set("finished_at", &self.finished_at)
            .set("idle_since", &self.idle_since())
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            key: row.get("key")?,
            provider: row.get("provider")?,
            state: row.get("state")?,
            external_id: row.get("external_id")?,
            metadata: row.get("metadata")?,
            token: row.get("token")?,
            lease_until: row.get("lease_until")?,
            last_used_at: row.get("last_used_at")?,
            error: row.get("error")?,
            finished_at: row.get("finished_at")?,
        })
    }
}

#[async_trait]
impl SandboxStore for Optional<'_> {
    async fn acquire_sandbox(&self, owner: &Owner, request: SandboxRequest) -> Result<Acquired> {
        writing!(self.with(Sandboxes)?, "acquire_sandbox", |cx, owner, request| {
            cx.decide(of(owner).with("key", &request.key), |current, now| {
                Ok(request.apply(owner, current, now))
            })
        })
    }

    async fn update_sandbox(&self, lease: &SandboxLease, update: SandboxUpdate) -> Result<Sandbox> {
        writing!(self.with(Sandboxes)?, "update_sandbox", |cx, lease, update| async {
            let place = of(&lease.owner).with("key", &lease.key);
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
                Ok(cx.decide(of(owner).with("key", key), rule).await?.is_some())
            }
        )
    }

    async fn claim_idle_sandboxes(&self, reaping: Reaping) -> Result<Vec<SandboxClaim>> {
        writing!(self.with(Sandboxes)?, "claim_idle_sandboxes", |cx, reaping| { reap(cx, reaping) })
    }

    async fn sandbox(&self, owner: &Owner, key: &Key) -> Result<Option<Sandbox>> {
        reading!(self.with(Sandboxes)?, "sandbox", |cx, owner, key| {
            cx.find(of(owner).with("key", key))
        })
    }

    async fn sandboxes(&self, owner: &Owner, page: PageRequest) -> Result<Page<Sandbox>> {
        reading!(self.with(Sandboxes)?, "sandboxes", |cx, owner, page| {
            cx.list(of(owner), BY_ID, page)
        })
    }

    async fn purge_sandboxes(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Sandboxes)?, "purge_sandboxes", |cx, purge| {
            cx.purge_old(&SANDBOXES, "finished_at", purge)
        })
    }

    async fn erase_sandboxes(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Sandboxes)?, "erase_sandboxes", |cx, owner, limit| {
            cx.erase_owner(&[&SANDBOXES], owner, *limit)
        })
    }
}

async fn reap(cx: &mut Cx<'_>, reaping: &Reaping) -> Result<Vec<SandboxClaim>> {
    let (table, now, limit) = (cx.table::<Sandbox>(), cx.now().await?, reaping.limit.get());
    let idle = table.col("idle_since").is_before("<", reaping.cut_off(now));
    let run_out = table.col("lease_until").is_before("<=", now);
    let free = sql!("({table.lease_until} IS NULL OR {run_out})", table, run_out);
    let idle = Select::new(table, table.in_scope(&reaping.scope).and(idle).and(free), limit);
    let (rows, _) = idle.order_by(&["idle_since"], "ASC").lock(Lock::Skip).up_to(cx, limit).await?;
    let mut claims = Vec::new();
    for row in &rows {
        let id: String = row.get("id")?;
        match row.owner().and_then(|owner| Ok((owner, Sandbox::read(row)?))) {
            Ok((owner, sandbox)) => {
                let place = of(&owner).with("id", &id);
                let Some(mut claim) = reaping.apply(&owner, &sandbox, now) else { continue };
                claim.sandbox = cx.replace(place, &sandbox, &claim.sandbox).await?;
                claims.push(claim);
            }
            // It leaves the line, so that it holds up no other. Its page reports it.
            Err(_) => {
                let out = Cells::new().set("idle_since", &None::<Timestamp>);
                cx.update(table, &out, table.is("id", &id)).await?;
            }
        }
    }
    Ok(claims)
}
