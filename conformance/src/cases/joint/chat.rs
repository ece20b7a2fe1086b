//! A conversation with a leased event, and a record in each store that follows one.

use storewright::operations::{NewSchedule, Timing};
use storewright::sessions::*;

use super::{Cx, Joint};
use crate::cases::checkpoints;
use crate::cases::checkpoints::CheckpointsAndHistory;
use crate::cases::common::prelude::*;
use crate::cases::schedules::SchedulesAndQueues;
use crate::cases::sessions::SessionsAndRuntime;

#[derive(Clone)]
pub(super) struct Chat {
    pub(super) stores: Arc<Joint>,
    pub(super) runtime: Arc<dyn RuntimeStore>,
    pub(super) owner: Owner,
    pub(super) id: ConversationId,
    pub(super) lease: Lease,
    pub(super) run: RunId,
}

impl Chat {
    pub(super) async fn new(cx: &Cx, owner: &Owner) -> Outcome<Self> {
        let (stores, chat) = (cx.handle(0).await?, cx.conversation(owner).await?);
        let runtime = stores.get::<dyn RuntimeStore>()?;
        if let Some(sessions) = stores.find::<dyn SessionsAndRuntime>() {
            sessions.create_session(owner, NewSession::new(chat.clone())).await?;
        }
        let event = NewItem::new(id(cx.unique_name()), chat.clone(), id("k"), json("hi"));
        let run = runtime.enqueue_inbound(owner, event.clone()).await?.into_inner().into();
        let lease = claim(&*runtime, &event.queue).await?;
        Ok(Self { stores, runtime, owner: owner.clone(), id: chat, lease, run })
    }

    pub(super) async fn stream(&self, sequence: u64, text: &str) -> Result<u64> {
        let batch = CrumbBatch::new([NewCrumb::delta(sequence, id("text"), text)?])?;
        self.stores.get::<dyn CrumbStore>()?.append_crumbs(&self.owner, &self.run, batch).await
    }

    pub(super) async fn read(&self, seen: u64) -> Result<String> {
        let page = self
            .stores
            .get::<dyn CrumbStore>()?
            .crumbs(&self.owner, &self.run, seen, first(9))
            .await?;
        Ok(page.records.iter().filter_map(|crumb| crumb.data.value().as_str()).collect())
    }

    /// Ends the turn by asking for an approval.
    pub(super) async fn wait(&self) -> Outcome<ApprovalId> {
        let request = NewApproval::new(id(self.id.as_str()), self.id.clone(), json("may I?"));
        match self.runtime.commit_turn(&self.lease, Turn::new().request_approval(request)?).await? {
            TurnOutcome::Committed(written) => {
                Ok(exactly_one("one is asked", written.approvals)?.get().id)
            }
            other => Err(failure("a first commit is written", "`Committed`", format!("{other:?}"))),
        }
    }

    pub(super) async fn retry(&mut self) -> Outcome {
        self.runtime
            .settle(Settlement::retry(self.lease.clone(), "cut off", Duration::ZERO).into())
            .await?;
        self.lease = claim(&*self.runtime, &self.lease.queue).await?;
        Ok(())
    }

    pub(super) async fn suspend(&self, store: &dyn CheckpointStore) -> Result<()> {
        let new = checkpoints::new(&self.id, self.run.as_str(), json(1));
        store.save_checkpoint(&self.owner, new, None).await?.into_result().map(drop)
    }

    /// Gives it a record in each store, as a handler that follows the guide would. Returns
    /// [`records`](Self::records).
    pub(super) async fn fill(&self) -> Result<Vec<&'static str>> {
        let mut written =
            Vec::from_iter(self.stores.find::<dyn SessionsAndRuntime>().map(|_| "session"));
        if self.stores.find::<dyn CrumbStore>().is_some() {
            self.stream(1, "hello").await?;
            written.push("crumbs");
        }
        if let Some(store) = self.stores.find::<dyn CheckpointsAndHistory>() {
            self.suspend(&*store).await?;
            written.push("checkpoint");
        }
        if let Some(store) = self.stores.find::<dyn SchedulesAndQueues>() {
            let (key, queue) = (id(self.id.as_str()), self.lease.queue.clone());
            let due = NewSchedule::new(
                key,
                Timing::once(long_ago()),
                queue,
                self.id.clone(),
                json("due"),
            );
            store.put_schedule(&self.owner, due, None).await?.into_result()?;
            written.push("schedule");
        }
        Ok(written)
    }

    /// Which of those it has.
    pub(super) async fn records(&self) -> Result<Vec<&'static str>> {
        let (Self { stores, owner, .. }, mut found) = (self, Vec::new());
        if let Some(store) = stores.find::<dyn SessionsAndRuntime>() {
            found.extend(store.session(owner, &self.id).await?.map(|_| "session"));
        }
        if stores.find::<dyn CrumbStore>().is_some() && !self.read(0).await?.is_empty() {
            found.push("crumbs");
        }
        if let Some(store) = stores.find::<dyn CheckpointsAndHistory>() {
            found.extend(store.checkpoint(owner, &self.run).await?.map(|_| "checkpoint"));
        }
        if let Some(store) = stores.find::<dyn SchedulesAndQueues>() {
            found.extend(store.schedule(owner, &id(self.id.as_str())).await?.map(|_| "schedule"));
        }
        Ok(found)
    }
}

pub(super) async fn claim(store: &dyn RuntimeStore, queue: &QueueName) -> Outcome<Lease> {
    let request = ClaimRequest::new(queue.clone(), id("worker")).lease(Duration::from_hours(100));
    let claims = store.claim(Direction::Inbound, request).await?;
    Ok(exactly_one("the event is claimed", claims.claimed)?.lease)
}
