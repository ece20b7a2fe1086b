//! What a run's records in the optional stores owe to its events and approvals.

use storewright::knowledge::{BlackboardStore, NewEntry};
use storewright::operations::{NewSchedule, ScheduleStore, Timing};

use super::prelude::*;

/// The runtime store, and every store whose records follow a run or a conversation.
pub(crate) trait RunStores:
    RuntimeStore + SessionStore + CheckpointStore + CrumbStore + BlackboardStore + ScheduleStore
{
}

impl<S> RunStores for S where
    S: RuntimeStore
        + SessionStore
        + CheckpointStore
        + CrumbStore
        + BlackboardStore
        + ScheduleStore
        + ?Sized
{
}

register_alone! {
    /// Checks how crumbs, checkpoints, blackboards and schedules follow the runtime store's runs.
    runs: RunStores where
        RuntimeStore + SessionStore + CheckpointStore + CrumbStore + BlackboardStore + ScheduleStore,
    __runs_cases, alone
    owner_erase: OwnerErase in self {
        an_erasure_reaches_every_store
    }
    session_cascade: SessionCascade in self {
        a_deleted_sessions_work_ends_with_it
    }
    session_cleanup: SessionCleanup in self {
        a_run_that_can_come_back_keeps_its_session
    }
    blackboard_expiry: BlackboardExpiry in self {
        a_waiting_run_keeps_its_blackboard
    }
    crumb_gap: CrumbGap in self {
        a_waiting_run_keeps_its_crumbs
    }
    crumb_retry: CrumbRetry in self {
        a_retrys_answer_withdraws_the_first
        a_retry_may_repeat_the_first_answer
    }
}

/// A conversation with a session, whose one event is leased.
struct Chat {
    store: Arc<dyn RunStores>,
    owner: Owner,
    id: ConversationId,
    lease: Lease,
    run: RunId,
}

impl Chat {
    async fn new(cx: &Cx, owner: &Owner, name: &str) -> Outcome<Self> {
        let (store, chat, queue) =
            (cx.handle(0).await?, id::<ConversationId>(name), id(cx.unique_name()));
        store.create_session(owner, NewSession::new(chat.clone())).await?;
        let event = NewItem::new(queue, chat.clone(), id("k"), json(1));
        let run = store.enqueue_inbound(owner, event.clone()).await?.into_inner().into();
        let lease = claim(&*store, &event.queue).await?;
        Ok(Self { store, owner: owner.clone(), id: chat, lease, run })
    }

    async fn stream(&self, sequence: u64, text: &str) -> Result<u64> {
        let batch = CrumbBatch::new([NewCrumb::delta(sequence, id("text"), text)?])?;
        self.store.append_crumbs(&self.owner, &self.run, batch).await
    }

    async fn read(&self, seen: u64) -> Result<String> {
        let page = self.store.crumbs(&self.owner, &self.run, seen, first(9)).await?;
        Ok(page.records.iter().filter_map(|crumb| crumb.data.value().as_str()).collect())
    }

    /// Ends the turn by asking for an approval.
    async fn wait(&self) -> Outcome<ApprovalId> {
        let request = NewApproval::new(id(self.run.as_str()), self.id.clone(), json(1));
        match self.store.commit_turn(&self.lease, Turn::new().request_approval(request)?).await? {
            TurnOutcome::Committed(written) => {
                Ok(exactly_one("one is asked", written.approvals)?.get().id)
            }
            other => Err(failure("a first commit is written", "`Committed`", format!("{other:?}"))),
        }
    }

    async fn retry(&mut self) -> Outcome {
        self.store
            .settle(Settlement::retry(self.lease.clone(), "cut off", Duration::ZERO).into())
            .await?;
        self.lease = claim(&*self.store, &self.lease.queue).await?;
        Ok(())
    }

    async fn suspend(&self) -> Result<()> {
        let new = super::checkpoints::new(&self.id, self.run.as_str(), json(1));
        self.store.save_checkpoint(&self.owner, new, None).await?.into_result().map(drop)
    }

    /// Gives it a record in each store, as a handler that follows the guide would.
    async fn fill(&self) -> Result<()> {
        let (store, owner) = (&self.store, &self.owner);
        self.stream(1, "hello").await?;
        self.suspend().await?;
        let (key, queue) = (id(self.id.as_str()), self.lease.queue.clone());
        let due = NewSchedule::new(key, Timing::once(long_ago()), queue, self.id.clone(), json(1));
        store.put_schedule(owner, due, None).await?.into_result().map(drop)
    }

    /// Whether it has its session, its crumbs, its checkpoint and its schedule.
    async fn records(&self) -> Result<[bool; 4]> {
        let (store, owner) = (&self.store, &self.owner);
        Ok([
            store.session(owner, &self.id).await?.is_some(),
            !self.read(0).await?.is_empty(),
            store.checkpoint(owner, &self.run).await?.is_some(),
            store.schedule(owner, &id(self.id.as_str())).await?.is_some(),
        ])
    }
}

async fn claim(store: &dyn RunStores, queue: &QueueName) -> Outcome<Lease> {
    let request = ClaimRequest::new(queue.clone(), id("worker")).lease(Duration::from_hours(100));
    Ok(exactly_one(
        "the event is claimed",
        store.claim(Direction::Inbound, request).await?.claimed,
    )?
    .lease)
}

async fn an_erasure_reaches_every_store(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (erased, kept) =
        (Chat::new(cx, &owner, "erased").await?, Chat::new(cx, &owner, "kept").await?);
    erased.fill().await?;
    kept.fill().await?;
    store.put_entry(&owner, &id("notes"), NewEntry::new(id("k"), json(1))).await?;
    let mut erasure = Erasure::owner(owner.clone()).limit(limit(2));
    erasure.conversation = Some(erased.id.clone());
    store.erase(&erasure).await?;
    equal("nothing is left of an erased conversation", erased.records().await?, [false; 4])?;
    equal("another keeps all", kept.records().await?, [true; 4])?;
    store.erase(&Erasure::owner(owner.clone())).await?;
    equal("nothing is left of an erased owner", kept.records().await?, [false; 4])?;
    equal("in any store", store.entry(&owner, &id("notes"), &id("k")).await?, None)?;
    equal(
        "so nothing writes to it again",
        store.fire_due(&Scope::from(&owner), Limit::MAX).await?,
        0,
    )
}

async fn a_deleted_sessions_work_ends_with_it(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (running, waiting) =
        (Chat::new(cx, &owner, "running").await?, Chat::new(cx, &owner, "waiting").await?);
    running.fill().await?;
    let approval = waiting.wait().await?;
    for chat in [&running, &waiting] {
        store.delete_session(&owner, &chat.id).await?;
    }
    equal("its records go with it", running.records().await?, [false; 4])?;
    let late = store.commit_turn(&running.lease, Turn::new().append(said("reply"))?).await;
    like!("its turn cannot write into it", late, Err(Error::LeaseLost))?;
    let decided = store.decide_approval(&owner, approval, Decision::approve(id("ada"))).await?;
    like!("its approval cannot be granted", decided, Decided::Lost(it) if it.state == ApprovalState::Cancelled)
}

async fn a_run_that_can_come_back_keeps_its_session(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (suspended, dead) =
        (Chat::new(cx, &owner, "suspended").await?, Chat::new(cx, &owner, "dead").await?);
    suspended.suspend().await?;
    store.commit_turn(&suspended.lease, Turn::new()).await?;
    store.settle(Settlement::give_up(dead.lease.clone(), "no use").into()).await?;
    cx.pass().await;
    let cleanup = Cleanup::new(&owner, cx.short())?;
    equal(
        "a checkpoint and a dead item each keep one",
        store.clean_up_sessions(cleanup).await?,
        0,
    )?;
    like!("with what it holds", store.checkpoint(&owner, &suspended.run).await?, Some(_))
}

async fn a_waiting_run_keeps_its_blackboard(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let chat = Chat::new(cx, &owner, "c").await?;
    let (execution, key) = (id(chat.run.as_str()), id::<Key>("plan"));
    store
        .put_entry(&owner, &execution, NewEntry::new(key.clone(), json(1)).lifetime(cx.short()))
        .await?;
    let approval = chat.wait().await?;
    cx.pass().await;
    equal("no purge takes it", store.purge_entries(Purge::new(&owner, Timestamp::MAX)).await?, 0)?;
    like!("it outlasts its lifetime", store.entry(&owner, &execution, &key).await?, Some(_))?;
    store.cancel_approval(&owner, approval).await?;
    equal("until the run is over", store.entry(&owner, &execution, &key).await?, None)
}

async fn a_waiting_run_keeps_its_crumbs(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (chat, purge) = (Chat::new(cx, &owner, "c").await?, Purge::new(&owner, Timestamp::MAX));
    chat.stream(1, "asking").await?;
    let approval = chat.wait().await?;
    equal("no purge takes them", store.purge_crumbs(purge.clone()).await?, 0)?;
    equal("a reader gets all", chat.read(0).await?, "asking")?;
    store.cancel_approval(&owner, approval).await?;
    equal("until the run is over", store.purge_crumbs(purge).await?, 1)
}

async fn a_retrys_answer_withdraws_the_first(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let mut chat = Chat::new(cx, &owner, "c").await?;
    chat.stream(1, "It ships ").await?;
    chat.stream(2, "on Mon").await?;
    chat.retry().await?;
    chat.stream(store.last_crumb(&owner, &chat.run).await? + 1, "It was ").await?;
    chat.stream(4, "refunded.").await?;
    for seen in [1, 2] {
        like!(
            "a reader of the first answer is told to start over",
            chat.read(seen).await,
            Err(Error::Gone(_))
        )?;
    }
    equal("it then gets only the second", chat.read(0).await?, "It was refunded.")?;
    equal("a reader of the second goes on", chat.read(3).await?, "refunded.")
}

async fn a_retry_may_repeat_the_first_answer(cx: &Cx) -> Outcome {
    let mut chat = Chat::new(cx, &cx.owner().await?, "c").await?;
    chat.stream(1, "It ships ").await?;
    chat.retry().await?;
    chat.stream(1, "It ships ").await?;
    chat.stream(2, "on Monday.").await?;
    equal("a reader goes on", chat.read(1).await?, "on Monday.")
}
