use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::AgentId;
use super::checkpoint_storage::Extras;
use crate::limits::KEY_BYTES;
use crate::rows::Record;
use crate::runtime::{NewMessage, ToolName};
use crate::types::keys::text_id;
use crate::{
    Actor, Batch, ByteSize, ConversationId, Json, Key, Lifecycle, Limit, Owner, Page, PageRequest,
    Purge, Result, Revised, Revision, RunId, Text,
};

/// Runs that wait for a person's input. A run has at most one checkpoint.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// # let (agent, chat, schema) = ("planner".parse()?, "c1".parse()?, Json::new(true)?);
/// let (run, tool, call) = (RunId::new("run-7")?, "ask_user".parse()?, "call-1".parse()?);
/// let waiting = NewCheckpoint::new(agent, chat, run.clone(), tool, call, schema);
/// let question = NewMessage::new("q1".parse()?, Role::Assistant, Json::new("Which city?")?);
/// store.suspend_run(&owner, waiting, question.into(), None).await?.into_result()?;
/// let taken = store.take_checkpoint(&owner, &run, &"request-1".parse()?).await?;
/// assert!(matches!(taken, Taken::Yours(_)));
/// # Ok(()) }
/// ```
#[store_trait(Checkpoints)]
pub trait CheckpointStore: Lifecycle {
    /// Stores a checkpoint, and appends `messages` to its session's history.
    ///
    /// - `checkpoint.revision`: it applies only if the run's checkpoint is at `expected`, or with
    ///   `None` only if the run has none. A replaced checkpoint is no longer taken.
    /// - `checkpoint.suspend`: the checkpoint and the messages are both written, or neither.
    async fn suspend_run(
        &self,
        owner: &Owner,
        checkpoint: NewCheckpoint,
        messages: Batch<NewMessage>,
        expected: Option<Revision>,
    ) -> Result<Revised<Checkpoint>>;

    /// A run's checkpoint.
    async fn checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>>;

    /// An owner's checkpoints, or only those of `session`, oldest first. Replacing one does not
    /// move it.
    async fn checkpoints(
        &self,
        owner: &Owner,
        session: Option<ConversationId>,
        page: PageRequest,
    ) -> Result<Page<Checkpoint>>;

    /// Gives a run's checkpoint to `taker`, and keeps it.
    ///
    /// `checkpoint.take`: exactly one taker gets it, and gets it again by asking again, so a crash
    /// after taking loses nothing.
    async fn take_checkpoint(&self, owner: &Owner, run: &RunId, taker: &Actor) -> Result<Taken>;

    /// Deletes a run's checkpoint. Exactly one caller gets it back.
    async fn delete_checkpoint(&self, owner: &Owner, run: &RunId) -> Result<Option<Checkpoint>>;

    /// Removes checkpoints that were taken before the cut-off, and returns how many.
    async fn purge_checkpoints(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` of an owner's checkpoints, and returns how many. Repeat it until it
    /// returns 0.
    async fn erase_checkpoints(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

/// Shorter forms of the calls of a [`CheckpointStore`]. Every such store has them.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// # let (agent, chat, schema) = ("planner".parse()?, "c1".parse()?, Json::new(true)?);
/// let (run, tool, call) = ("run-7".parse()?, "ask_user".parse()?, "call-1".parse()?);
/// let waiting = NewCheckpoint::new(agent, chat, run, tool, call, schema);
/// assert!(store.save_checkpoint(&owner, waiting, None).await?.is_applied());
/// # Ok(()) }
/// ```
#[async_trait]
pub trait CheckpointStoreExt: CheckpointStore {
    /// [`suspend_run`](CheckpointStore::suspend_run) without messages.
    async fn save_checkpoint(
        &self,
        owner: &Owner,
        checkpoint: NewCheckpoint,
        expected: Option<Revision>,
    ) -> Result<Revised<Checkpoint>> {
        self.suspend_run(owner, checkpoint, Batch::new([])?, expected).await
    }
}

impl<S: CheckpointStore + ?Sized> CheckpointStoreExt for S {}

text_id!(
    /// The model's id for a call of a tool. 1 to 512 bytes.
    ToolCallId, "tool call id", KEY_BYTES
);

/// What a run waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = checkpoints, part_of = Checkpoint)]
#[record(computed(delegations: Option<Json> = Extras::pack(self)?))]
#[non_exhaustive]
pub struct NewCheckpoint {
    /// The agent that waits.
    pub agent: AgentId,
    /// Its session.
    pub session: ConversationId,
    /// Its run.
    pub run: RunId,
    /// The tool whose result the person gives.
    pub tool: ToolName,
    /// The call that the result answers.
    pub tool_call: ToolCallId,
    /// The JSON Schema of that result.
    pub input_schema: Json,
    /// What to ask the person.
    pub prompt: Option<Text>,
    /// The skill that was active.
    pub skill: Option<Key>,
    /// The run that delegated to this one.
    pub parent: Option<RunId>,
    /// The delegations that are still to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present_and_checked")]
    #[record(skip, read = Extras::read(row)?.delegations)]
    pub delegations: Option<Json>,
    /// Anything else that the host keeps with it, such as who asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::types::json::present_and_checked")]
    #[record(skip, read = Extras::read(row)?.data.pop())]
    pub data: Option<Json>,
}

/// A stored checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = checkpoints)]
#[non_exhaustive]
pub struct Checkpoint {
    /// What its run waits for.
    #[record(flatten)]
    pub request: NewCheckpoint,
    /// Changes when it is replaced or taken.
    #[record(revision)]
    pub revision: Revision,
    /// Who has taken it.
    pub taken_by: Option<Actor>,
    /// When they did.
    pub taken_at: Option<Timestamp>,
    /// When its run first had one.
    pub created_at: Timestamp,
}

/// What taking a checkpoint did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use = "another taker may have the checkpoint"]
#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Taken {
    /// It is this taker's, by this call or an earlier one.
    Yours(Checkpoint),
    /// This other taker has it.
    By(Actor),
    /// The run has no checkpoint.
    Missing,
}

impl NewCheckpoint {
    /// A run that waits for the result of `call`: a tool, and the id of its call.
    pub fn new(
        agent: AgentId,
        session: ConversationId,
        run: RunId,
        tool: ToolName,
        tool_call: ToolCallId,
        input_schema: Json,
    ) -> Self {
        let (prompt, skill, parent, delegations) = (None, None, None, None);
        Self {
            agent,
            session,
            run,
            tool,
            tool_call,
            input_schema,
            prompt,
            skill,
            parent,
            delegations,
            data: None,
        }
    }

    /// Says what to ask the person.
    #[must_use]
    pub fn prompt(mut self, prompt: Text) -> Self {
        self.prompt = Some(prompt);
        self
    }

    /// Names the skill that was active.
    #[must_use]
    pub fn skill(mut self, skill: Key) -> Self {
        self.skill = Some(skill);
        self
    }

    /// Names the run that delegated to this one.
    #[must_use]
    pub fn parent(mut self, parent: RunId) -> Self {
        self.parent = Some(parent);
        self
    }

    /// Keeps the delegations that are still to run.
    #[must_use]
    pub fn delegations(mut self, delegations: Json) -> Self {
        self.delegations = Some(delegations);
        self
    }

    /// Keeps data of the host's own.
    #[must_use]
    pub fn data(mut self, data: Json) -> Self {
        self.data = Some(data);
        self
    }

    /// The checkpoint that a store makes of this at `now`, in place of `current`.
    pub fn to_checkpoint(&self, current: Option<&Checkpoint>, now: Timestamp) -> Checkpoint {
        Checkpoint {
            request: self.clone(),
            revision: current.map_or_else(Revision::first, |current| current.revision.next()),
            taken_by: None,
            taken_at: None,
            created_at: current.map_or(now, |current| current.created_at),
        }
    }
}

impl Checkpoint {
    /// What `taker` gets at `now`. A store keeps the checkpoint in [`Taken::Yours`], in the atomic
    /// step in which it read this one.
    pub fn take(self, taker: &Actor, now: Timestamp) -> Taken {
        match &self.taken_by {
            Some(holder) if holder == taker => Taken::Yours(self),
            Some(holder) => Taken::By(holder.clone()),
            None => Taken::Yours(Self {
                revision: self.revision.next(),
                taken_by: Some(taker.clone()),
                taken_at: Some(now),
                ..self
            }),
        }
    }
}

impl ByteSize for Checkpoint {
    fn byte_size(&self) -> usize {
        let NewCheckpoint { input_schema, prompt, delegations, data, .. } = &self.request;
        input_schema.byte_size() + prompt.byte_size() + delegations.byte_size() + data.byte_size()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_request_that_is_deserialized_keeps_to_the_limits() {
        let with = |delegations: Value| {
            serde_json::from_value::<NewCheckpoint>(json!({
                "agent": "a", "session": "s", "run": "r", "tool": "t", "tool_call": "c",
                "input_schema": {}, "delegations": delegations,
            }))
        };
        assert_eq!(with(Value::Null).unwrap().delegations, Json::new(Value::Null).ok());
        let deep = (0..101).fold(Value::Null, |inner, _| json!([inner]));
        assert!(with(deep).unwrap_err().to_string().contains("more than 100 deep"));
    }
}
