use std::num::NonZeroU16;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::AgentId;
use super::loop_storage::IterationRow;
use crate::rows::Record;
use crate::types::keys::uuid_id;
use crate::types::{Nonce, Textual, Uncompared};
use crate::{
    Batch, ByteSize, ConversationId, Error, Json, Lifecycle, Limit, Owner, Page, PageRequest,
    Purge, Result, RunId, Written,
};

/// Runs that repeat a pipeline up to a cap, with a record of each iteration.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let (agent, chat, run) = ("editor".parse()?, "c1".parse()?, "run-7".parse()?);
/// let first = std::num::NonZeroU16::MIN;
/// let new = NewLoop::new(agent, chat, run, Json::new("draft")?, first);
/// let id = store.start_loop(&owner, new).await?.id;
/// store.record_iteration(&owner, id, first, Json::new("a draft")?).await?;
/// assert_eq!(store.finish_loop(&owner, id, LoopEnd::exhausted()).await?.get().iterations, 1);
/// # Ok(()) }
/// ```
#[store_trait(Loops)]
pub trait LoopStore: Lifecycle {
    /// Starts a loop.
    ///
    /// `write.repeatable`: a repeat with the same value, or a clone of it, returns the first.
    async fn start_loop(&self, owner: &Owner, new: NewLoop) -> Result<Loop>;

    /// One loop.
    async fn agent_loop(&self, owner: &Owner, id: LoopId) -> Result<Option<Loop>>;

    /// The loops that match `query`, newest first.
    async fn loops(&self, owner: &Owner, query: LoopQuery, page: PageRequest)
    -> Result<Page<Loop>>;

    /// Records an iteration, and counts it in the same atomic step. Fails with
    /// [`Error::NotFound`] if the owner has no such loop.
    ///
    /// `loop.iterations`: a repeat of a number changes nothing and returns the first. A new number
    /// must pass [`Loop::admit`].
    async fn record_iteration(
        &self,
        owner: &Owner,
        id: LoopId,
        number: NonZeroU16,
        data: Json,
    ) -> Result<Written<Iteration>>;

    /// A loop's iterations, by ascending number.
    async fn iterations(
        &self,
        owner: &Owner,
        id: LoopId,
        page: PageRequest,
    ) -> Result<Page<Iteration>>;

    /// Ends a loop. Fails with [`Error::NotFound`] if the owner has no such loop.
    ///
    /// `loop.final`: the first end wins, and every other gets the loop as that one left it.
    async fn finish_loop(&self, owner: &Owner, id: LoopId, end: LoopEnd) -> Result<Written<Loop>>;

    /// Removes finished loops with their iterations, and returns how many loops.
    async fn purge_loops(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's loops and iterations, and returns how many. Repeat it
    /// until it returns 0.
    async fn erase_loops(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

uuid_id!(
    /// The UUIDv7 of a loop.
    LoopId, "loop id", now_v7
);

/// A loop to start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewLoop {
    /// The agent that drives it.
    pub agent: AgentId,
    /// Its session.
    pub session: ConversationId,
    /// Its run.
    pub run: RunId,
    /// The agents that it may call on.
    pub agent_pool: Option<Batch<AgentId>>,
    /// What each iteration does.
    pub pipeline: Json,
    /// The highest number that an iteration may have.
    pub max_iterations: NonZeroU16,
    pub(crate) nonce: Uncompared<Nonce>,
}

/// Where a loop is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LoopStatus {
    /// It takes iterations.
    Running,
    /// It reached its goal.
    Completed,
    /// It reached its cap first.
    Exhausted,
    /// It stopped on an error.
    Failed,
}

impl Textual for LoopStatus {}

/// A stored loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = loops)]
#[non_exhaustive]
pub struct Loop {
    /// The id that the store gave it.
    pub id: LoopId,
    /// The agent that drives it.
    pub agent: AgentId,
    /// Its session.
    pub session: ConversationId,
    /// Its run.
    pub run: RunId,
    /// The agents that it may call on.
    #[record(json, read = row.json::<Option<_>>(Self::AGENT_POOL)?.unwrap_or_default())]
    pub agent_pool: Vec<AgentId>,
    /// What each iteration does.
    pub pipeline: Json,
    /// The highest number that an iteration may have.
    pub max_iterations: NonZeroU16,
    /// How many iterations are recorded.
    pub iterations: u16,
    /// Where it is in its life.
    pub status: LoopStatus,
    /// What it ended with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present")]
    pub result: Option<Json>,
    /// When it started.
    pub created_at: Timestamp,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
}

/// One pass of a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = iterations, part_of = IterationRow)]
#[non_exhaustive]
pub struct Iteration {
    /// Its number, from 1.
    pub number: NonZeroU16,
    /// What happened.
    pub data: Json,
    /// When it was recorded.
    pub created_at: Timestamp,
}

/// How a loop ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopEnd {
    status: LoopStatus,
    result: Option<Json>,
}

/// Which of an owner's loops to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopQuery {
    /// Only this session's.
    pub session: Option<ConversationId>,
    /// Only this agent's.
    pub agent: Option<AgentId>,
    /// Only those with this status.
    pub status: Option<LoopStatus>,
}

impl NewLoop {
    /// A loop with an empty agent pool.
    pub fn new(
        agent: AgentId,
        session: ConversationId,
        run: RunId,
        pipeline: Json,
        max_iterations: NonZeroU16,
    ) -> Self {
        Self {
            agent,
            session,
            run,
            agent_pool: None,
            pipeline,
            max_iterations,
            nonce: Uncompared::default(),
        }
    }

    /// Names the agents that it may call on.
    #[must_use]
    pub fn agent_pool(mut self, agents: impl Into<Batch<AgentId>>) -> Self {
        self.agent_pool = Some(agents.into());
        self
    }

    /// The running loop that a store makes of this at `now`. Its id is the same each time.
    pub fn to_loop(&self, now: Timestamp) -> Loop {
        let Self { agent, session, run, agent_pool, pipeline, max_iterations, nonce } =
            self.clone();
        let agent_pool = agent_pool.as_deref().unwrap_or_default().to_vec();
        let most = max_iterations.to_string();
        let content = [agent.as_str(), session.as_str(), run.as_str(), pipeline.as_text(), &most];
        let id = nonce
            .0
            .id(&Vec::from_iter(content.into_iter().chain(agent_pool.iter().map(AgentId::as_str))));
        Loop {
            id: id.into(),
            agent,
            session,
            run,
            agent_pool,
            pipeline,
            max_iterations,
            iterations: 0,
            status: LoopStatus::Running,
            result: None,
            created_at: now,
            finished_at: None,
        }
    }
}

impl Loop {
    /// Counts an iteration that is not yet recorded. It is an [`Error::Conflict`] if the loop has
    /// finished, or `number` is above its cap.
    pub fn admit(&mut self, number: NonZeroU16, data: Json, now: Timestamp) -> Result<Iteration> {
        if self.status != LoopStatus::Running {
            return Err(Error::conflict("the loop has finished"));
        }
        if number > self.max_iterations {
            let cap = self.max_iterations;
            return Err(Error::conflict(format_args!(
                "iteration {number} is above the cap of {cap}"
            )));
        }
        self.iterations = self.iterations.saturating_add(1);
        Ok(Iteration { number, data, created_at: now })
    }

    /// What `end` does at `now`. A store keeps the loop in [`Written::New`].
    pub fn finish(self, end: &LoopEnd, now: Timestamp) -> Written<Self> {
        if self.status != LoopStatus::Running {
            return Written::Existing(self);
        }
        let LoopEnd { status, result } = end.clone();
        Written::New(Self { status, result, finished_at: Some(now), ..self })
    }
}

impl LoopEnd {
    /// It reached its goal.
    pub fn completed() -> Self {
        Self { status: LoopStatus::Completed, result: None }
    }

    /// It reached its cap first.
    pub fn exhausted() -> Self {
        Self { status: LoopStatus::Exhausted, result: None }
    }

    /// It stopped on an error.
    pub fn failed() -> Self {
        Self { status: LoopStatus::Failed, result: None }
    }

    /// Keeps `result` with the loop.
    #[must_use]
    pub fn result(mut self, result: Json) -> Self {
        self.result = Some(result);
        self
    }
}

impl LoopQuery {
    /// Every loop.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those of `session`.
    #[must_use]
    pub fn session(mut self, session: ConversationId) -> Self {
        self.session = Some(session);
        self
    }

    /// Only those of `agent`.
    #[must_use]
    pub fn agent(mut self, agent: AgentId) -> Self {
        self.agent = Some(agent);
        self
    }

    /// Only those with `status`.
    #[must_use]
    pub fn status(mut self, status: LoopStatus) -> Self {
        self.status = Some(status);
        self
    }
}

impl ByteSize for Loop {
    fn byte_size(&self) -> usize {
        self.pipeline.byte_size() + self.result.byte_size()
    }
}

impl ByteSize for Iteration {
    fn byte_size(&self) -> usize {
        self.data.byte_size()
    }
}
