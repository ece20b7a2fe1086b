//! Makes planned calls on one store.

use std::collections::HashMap;

use serde_json::{Value, json};
use storewright::prelude::*;
use storewright::{ByteSize, Cursor, Detail, Error, Result};

use super::plan::Tolerance;
use super::step::*;
use super::view::View;
use super::world::{World, limit};

pub(super) type Store = dyn RuntimeStore;

pub(super) struct Side<'a> {
    pub world: &'a World,
    pub view: View<'a>,
    /// Where each reader of a conversation stands, oldest first or not.
    pub cursors: HashMap<(OwnerNo, ConversationNo, bool), Cursor>,
}

/// More rounds than it takes to walk, purge or erase all that a sequence can write.
const ROUNDS: usize = 2_000;

impl<'a> Side<'a> {
    pub fn new(world: &'a World) -> Self {
        Self { world, view: View::new(world), cursors: HashMap::new() }
    }

    /// What `store` answers. An error that a sequence can cause counts by its kind alone.
    pub async fn answer(&mut self, store: &Store, call: &Call, tolerance: &Tolerance) -> Value {
        let answer = match call {
            Call::Queue(call) => self.queue_call(store, call, tolerance).await,
            Call::Record(call) => self.record_call(store, call).await,
            Call::CommitTurn(lease, turn) => self.commit(store, *lease, turn).await,
            Call::Erase { owner, only, limit } => self.erase(store, *owner, *only, *limit).await,
        };
        answer.unwrap_or_else(|error| match error {
            Error::NotFound(_) => json!({"Err": "NotFound"}),
            Error::Conflict(_) => json!({"Err": "Conflict"}),
            Error::Invalid(_) => json!({"Err": "Invalid"}),
            Error::LeaseLost => json!({"Err": "LeaseLost"}),
            error => {
                let cause = std::error::Error::source(&error).map(ToString::to_string);
                json!({"Err": format!("{error:?}"), "cause": cause})
            }
        })
    }

    pub fn lease(&self, lease: LeaseRef) -> Result<Lease> {
        let mut found = known(&self.view.leases, lease)?.clone();
        found.owner = self.world.caller(&found.owner, lease.aim).clone();
        Ok(found)
    }

    async fn commit(&mut self, store: &Store, lease: LeaseRef, spec: &TurnSpec) -> Result<Value> {
        let (world, lease, mut turn) = (self.world, self.lease(lease)?, Turn::new());
        let owner = world.number_of(&lease.owner);
        for message in &spec.messages {
            turn = turn.append(world.message(message)?)?;
        }
        for request in &spec.approvals {
            turn = turn.request_approval(world.approval(owner, request)?)?;
        }
        for item in &spec.outbound {
            turn = turn.send(world.item(owner, item)?)?;
        }
        for item in &spec.handoffs {
            turn = turn.hand_off(world.item(owner, item)?)?;
        }
        if !spec.absorb.is_empty() {
            let waiting = match store.waiting_behind(&lease, Limit::new(spec.absorb.end)?).await {
                Err(Error::LeaseLost) => Vec::new(),
                waiting => waiting?,
            };
            self.view.meet(lease.direction, &waiting);
            turn = waiting.iter().skip(spec.absorb.start).try_fold(turn, Turn::absorb)?;
        }
        let TurnOutcome::Committed(written) = store.commit_turn(&lease, turn).await? else {
            return Ok("AlreadyCommitted".into());
        };
        let view = &mut self.view;
        Ok(json!({
            "messages": view.appended((&lease.owner, &lease.conversation), &written.messages),
            "approvals": Value::from_iter(written.approvals.iter().map(|one| view.requested(one))),
            "outbound": view.enqueued(Direction::Outbound, &lease.owner, &written.outbound),
            "handoffs": view.enqueued(Direction::Inbound, &lease.owner, &written.handoffs),
        }))
    }

    /// Erases to the end, since stores differ in what a batch takes and counts.
    async fn erase(
        &mut self,
        store: &Store,
        owner: OwnerNo,
        only: Option<ConversationNo>,
        batch: u16,
    ) -> Result<Value> {
        // A cursor need not outlive its conversation.
        self.cursors.clear();
        let mut erasure = Erasure::owner(self.world.owner(owner).clone()).limit(limit(batch)?);
        erasure.conversation = only.map(|only| self.world.conversation(owner, only).clone());
        repeat(u64::MAX, async || store.erase_batch(&erasure).await).await?;
        Ok("erased".into())
    }

    /// Purges to the end, since stores differ in which records a batch takes.
    pub async fn purge(
        &self,
        spec: &PurgeSpec,
        call: impl AsyncFn(Purge) -> Result<u64>,
    ) -> Result<Value> {
        let purge = self.world.purge(spec)?;
        Ok(repeat(spec.limit.into(), async || call(purge.clone()).await).await?.into())
    }
}

pub(super) fn batch<S, T: ByteSize>(
    specs: &[S],
    make: impl Fn(&S) -> Result<T>,
) -> Result<Batch<T>> {
    Batch::new(specs.iter().map(make).collect::<Result<Vec<_>>>()?)
}

pub(super) fn known<T, const KIND: usize>(all: &[T], which: Ref<KIND>) -> Result<&T> {
    all.get(which.number).ok_or_else(|| fault("the store has not named this record"))
}

/// All of a listing by ascending id. Stores may give ids out in different orders, so the pages
/// are checked here, and the caller puts the records in an order of its own.
pub(super) async fn walk<T, Id: Ord>(
    size: u16,
    id: fn(&T) -> Id,
    list: impl AsyncFn(PageRequest) -> Result<Page<T>>,
) -> Result<Vec<T>> {
    let (mut request, mut all) = (PageRequest::first(limit(size)?), Vec::new());
    for _ in 0..ROUNDS {
        let page = list(request.clone()).await?;
        if page.records.len() > size.into() || !page.unreadable.is_empty() {
            return Err(fault("a page passes its limit, or has unreadable rows"));
        }
        all.extend(page.records);
        if !all.is_sorted_by(|a, b| id(a) < id(b)) {
            return Err(fault("the ids of a walk do not ascend"));
        }
        if !page.more {
            return Ok(all);
        }
        request = request.after(page.cursor);
    }
    Err(fault("a walk does not end"))
}

/// The sum of `call`'s counts, each at most `most`, until one is 0.
async fn repeat(most: u64, call: impl AsyncFn() -> Result<u64>) -> Result<u64> {
    let mut sum = 0u64;
    for _ in 0..ROUNDS {
        match call().await? {
            0 => return Ok(sum),
            count if count > most => return Err(fault("a batch passes its limit")),
            count => sum = sum.saturating_add(count),
        }
    }
    Err(fault("its count never reaches 0"))
}

fn fault(what: &'static str) -> Error {
    Error::Backend(Detail::new(what))
}
