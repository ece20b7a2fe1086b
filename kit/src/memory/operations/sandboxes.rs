use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use crate::memory::MemoryStore;
use crate::memory::cabinet::Filed;
use crate::operations::{
    Acquired, ExternalId, Reaping, Sandbox, SandboxClaim, SandboxLease, SandboxRequest,
    SandboxStore, SandboxUpdate,
};
use crate::runtime::Order;
use crate::{Allowance, FailureText, Key, Limit, Owner, Page, PageRequest, Purge, Result, Written};

impl Filed for Sandbox {
    type Key = Key;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.key.clone()
    }

    fn place(&self) -> Self::Place {
        self.id
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.finished_at
    }

    fn queued(&self) -> Option<(String, Timestamp)> {
        self.idle_since().map(|at| (String::new(), at))
    }
}

#[async_trait]
impl SandboxStore for MemoryStore {
    async fn acquire_sandbox(&self, owner: &Owner, request: SandboxRequest) -> Result<Acquired> {
        self.operations(|data, now| {
            data.sandboxes
                .decide(owner, &request.key, |current| Ok(request.apply(owner, current, now)))
        })
    }

    async fn update_sandbox(&self, lease: &SandboxLease, update: SandboxUpdate) -> Result<Sandbox> {
        self.operations(|data, now| {
            data.sandboxes
                .decide(&lease.owner, &lease.key, |current| lease.apply(current, &update, now))
                .map(Written::into_inner)
        })
    }

    async fn abandon_sandbox(
        &self,
        owner: &Owner,
        key: &Key,
        external_id: &ExternalId,
        error: FailureText,
    ) -> Result<bool> {
        self.operations(|data, now| {
            Ok(data
                .sandboxes
                .decide(owner, key, |current| {
                    Ok(Sandbox::abandon(current, external_id, &error, now))
                })?
                .is_some())
        })
    }

    async fn claim_idle_sandboxes(&self, reaping: Reaping) -> Result<Vec<SandboxClaim>> {
        self.operations(|data, now| {
            let line = data.sandboxes.line(&reaping.scope, String::new(), None);
            let idle = line.take_while(|(at, ..)| *at < reaping.cut_off(now));
            let mut allowance = Allowance::new(reaping.limit);
            let claims =
                idle.filter_map(|(_, owner, sandbox)| reaping.apply(&owner, &sandbox, now));
            let claims = Vec::from_iter(claims.take_while(|claim| allowance.admit(&claim.sandbox)));
            for SandboxClaim { lease, sandbox } in &claims {
                data.sandboxes.put(&lease.owner, sandbox.clone());
            }
            Ok(claims)
        })
    }

    async fn sandbox(&self, owner: &Owner, key: &Key) -> Result<Option<Sandbox>> {
        self.operations(|data, _| Ok(data.sandboxes.get(owner, key).cloned()))
    }

    async fn sandboxes(&self, owner: &Owner, page: PageRequest) -> Result<Page<Sandbox>> {
        self.operations(|data, _| {
            data.sandboxes.page(("sandboxes", Order::OldestFirst), owner, vec![], &page)
        })
    }

    async fn purge_sandboxes(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.sandboxes.purge(&purge).len() as u64))
    }

    async fn erase_sandboxes(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| Ok(data.sandboxes.erase(owner, limit)))
    }
}
