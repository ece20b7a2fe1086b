use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::runtime::{NewMessage, Order};
use crate::sessions::{Checkpoint, CheckpointStore, NewCheckpoint, Taken};
use crate::{
    Actor, Batch, ConversationId, Limit, Owner, Page, PageRequest, Purge, Result, Revised,
    Revision, RunId,
};

impl Filed for Checkpoint {
    type Key = RunId;
    type Place = Uuid;

    fn key(&self) -> RunId {
        self.request.run.clone()
    }

    fn place(&self) -> Uuid {
        self.revision.incarnation
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("session", Some(&self.request.session))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.taken_at
    }
}

#[async_trait]
impl CheckpointStore for MemoryStore {
    async fn suspend_run(
        &self,
        owner: &Owner,
        checkpoint: NewCheckpoint,
        messages: Batch<NewMessage>,
        expected: Option<Revision>,
    ) -> Result<Revised<Checkpoint>> {
        self.step(|data, now| {
            let current = data.sessions.checkpoints.get(owner, &checkpoint.run);
            let revision = current.map(|current| current.revision);
            if revision != expected {
                return Ok(Revised::Stale(revision));
            }
            let next = checkpoint.to_checkpoint(current, now);
            data.append_messages(owner, &checkpoint.session, &messages, now);
            Ok(Revised::Applied(data.sessions.checkpoints.put(owner, next)))
        })
    }

    async fn checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>> {
        self.tables(|data, _| Ok(data.checkpoints.get(owner, run).cloned()))
    }

    async fn checkpoints(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Checkpoint>> {
        let (listing, facets) = (("checkpoints", Order::OldestFirst), [facet("session", session)]);
        self.tables(|data, _| data.checkpoints.page(listing, owner, facets.into(), &page))
    }

    async fn take_checkpoint(&self, owner: &Owner, run: &RunId, taker: &Actor) -> Result<Taken> {
        self.tables(|Sessions { checkpoints, .. }, now| {
            let stored = checkpoints.get(owner, run).cloned();
            Ok(match stored.map_or(Taken::Missing, |stored| stored.take(taker, now)) {
                Taken::Yours(taken) => Taken::Yours(checkpoints.put(owner, taken)),
                other => other,
            })
        })
    }

    async fn delete_checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>> {
        self.tables(|data, _| Ok(data.checkpoints.remove(owner, run)))
    }

    async fn purge_checkpoints(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| Ok(data.checkpoints.purge(&purge).len() as u64))
    }

    async fn erase_checkpoints(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.checkpoints.erase(owner, limit)))
    }
}
