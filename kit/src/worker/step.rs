//! A tool call that is checkpointed, so that a replay of its handler does not make it again.

use std::collections::HashSet;
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::attempt::{Attempt, locked};
use super::{Failure, Job};
use crate::Json;
use crate::runtime::{Begun, Saved, StepName, ToolCall, ToolName, ToolStepStore};

/// A step that has been recorded, and has no result yet. [`Job::step`] hands it to the tool.
#[derive(Clone, Debug)]
pub struct Intent {
    idempotency_key: String,
    effects_unknown: bool,
}

impl Intent {
    /// What lets the tool tell a repeat from a new request. It is the same at every attempt.
    pub fn idempotency_key(&self) -> &str {
        &self.idempotency_key
    }

    /// Whether an earlier attempt began this step, so that the tool may have run already.
    pub fn effects_unknown(&self) -> bool {
        self.effects_unknown
    }
}

/// A step's name, taken for one attempt. It is free again unless the step succeeds.
struct Taken<'j> {
    steps: &'j Mutex<HashSet<StepName>>,
    name: Option<StepName>,
}

impl<'j> Taken<'j> {
    fn new(steps: &'j Mutex<HashSet<StepName>>, name: &StepName) -> Result<Self, Failure> {
        match locked(steps).insert(name.clone()) {
            true => Ok(Self { steps, name: Some(name.clone()) }),
            false => Err(Failure::give_up(format_args!(
                "step `{name}` was called twice in one attempt; give each call a name of its own"
            ))),
        }
    }

    fn keep(mut self) {
        self.name = None;
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            locked(self.steps).remove(name);
        }
    }
}

impl<S: ToolStepStore> Job<S> {
    /// The result of the step `name` in this job's [`run`](Self::run): the saved one, or else
    /// what `call` returns, once it is saved.
    ///
    /// Every replay must give the same `tool` and `input`; another gives the item up. So does using
    /// one name twice in an attempt, unless the first call failed. A step whose `call` fails stays
    /// begun, since a tool can fail after it has had its effect.
    pub async fn step<T, F>(
        &self,
        name: StepName,
        tool: ToolName,
        input: &Json,
        call: impl FnOnce(Intent) -> F,
    ) -> Result<T, Failure>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Failure>>,
    {
        let taken = Taken::new(&self.steps, &name)?;
        let (conversation, run) = (self.conversation().clone(), self.run().clone());
        let asked = ToolCall::new(conversation, run, name, tool, input.digest());
        let mismatch = || {
            let name = &asked.name;
            Failure::give_up(format_args!("step `{name}` was recorded with another tool or input"))
        };
        let begun = self.store().begin_tool_step(self.owner(), &asked).await?;
        let effects_unknown = matches!(begun, Begun::Unknown(_));
        let step = match begun {
            Begun::Done(step) => step,
            Begun::Mismatch(_) => return Err(mismatch()),
            Begun::Fresh(step) | Begun::Unknown(step) => {
                let intent = Intent { idempotency_key: step.idempotency_key(), effects_unknown };
                let place = (self.item().id, &asked.name);
                let result = Json::encode(&Attempt::of_step(place, call(intent)).await?)?;
                match self.store().save_tool_step(self.owner(), &asked, result).await? {
                    Saved::Won(step) | Saved::Lost(step) => step,
                    Saved::Mismatch(_) => return Err(mismatch()),
                }
            }
        };
        let result =
            step.result.ok_or("the store reported a saved step with no result")?.decode()?;
        taken.keep();
        Ok(result)
    }
}
