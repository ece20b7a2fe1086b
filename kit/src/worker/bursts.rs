//! Hands a turn all the messages that wait, and stops it when a new one comes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::SetOnce;
use tokio::time::sleep;

use super::results::Output;
use super::settings::Settings;
use super::{Failure, Job, Worker};
use crate::limits::{BURST_ITEMS, VALUE_BYTES};
use crate::runtime::{
    Debounce, Item, ItemId, Message, NewMessage, Order, RuntimeStore, ToolStep, Turn, Watch,
    open_calls,
};
use crate::types::batch::exactly_one;
use crate::types::clock::time_before;
use crate::{Batch, ByteSize, Json, Limit, PageRequest, Result};

/// What a worker with bursts gives one attempt.
pub(super) struct Bursts {
    pub signals: Arc<Signals>,
    grace: Option<Duration>,
    lease: Duration,
}

/// What an attempt and its worker tell each other.
#[derive(Default)]
pub(super) struct Signals {
    /// How many items behind its own the turn answers. It is set once the turn can be interrupted.
    absorbed: OnceLock<usize>,
    interrupted: SetOnce<()>,
    has_begun_step: AtomicBool,
}

impl Worker {
    /// Waits until a conversation has had no message for `quiet`, or its oldest has waited for
    /// `longest`, and then gives one turn the whole [burst](Job::burst).
    ///
    /// The handler must answer all of the burst, since its turn completes all of it.
    pub fn debounce(mut self, quiet: Duration, longest: Duration) -> Self {
        self.settings.debounce = Some(Debounce::new(quiet, longest));
        self
    }

    /// Lets a new message stop the turn that answers earlier ones. The handler is
    /// [told](Job::interrupted), and has `grace` to return a turn with what it has. Otherwise it is
    /// dropped, and the next turn gets all the messages as one [burst](Job::burst).
    ///
    /// The handler must answer all of the burst, since its turn completes all of it.
    pub fn interruptible(mut self, grace: Duration) -> Self {
        self.settings.interrupt_grace = Some(grace);
        self
    }
}

impl<S> Job<S> {
    /// The items that this turn answers, oldest first: its own, and then up to 99 messages and 8 MiB that
    /// waited behind it. There are others only if the worker [debounces](Worker::debounce) or is
    /// [interruptible](Worker::interruptible). A replay gets the same ones.
    pub fn burst(&self) -> &[Item] {
        &self.burst
    }

    /// The payload of each item of the [burst](Self::burst).
    ///
    /// If one does not decode, and no step has begun, `?` makes the worker go on with the oldest item
    /// alone. So only the item at fault ends dead.
    pub fn payloads<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let payloads =
            self.burst.iter().map(|item| item.payload.clone().unwrap_or_else(Json::null));
        payloads.map(|payload| payload.into_payload().decode()).collect()
    }

    /// Whether a new message has come. See [`interrupted`](Self::interrupted).
    pub fn is_interrupted(&self) -> bool {
        self.signals.interrupted.initialized()
    }

    /// Completes once a new message has come, if the worker is [interruptible](Worker::interruptible) and
    /// this turn answers messages. The handler may then return a turn with what it has, or
    /// [`Failure::interrupted`].
    pub async fn interrupted(&self) {
        self.signals.interrupted.wait().await;
    }

    /// The last item of the burst, which names this turn's keys.
    pub(super) fn newest(&self) -> ItemId {
        self.burst.last().unwrap_or(self.item()).id
    }

    /// Another job for the same attempt, with only its own item.
    fn alone(&self) -> Result<Self> {
        let mut job = Self::new(self.store.clone(), self.claim.clone())?;
        job.worker = self.worker.clone();
        job.stream = self.stream.clone();
        Ok(job)
    }
}

impl<S: RuntimeStore> Job<S> {
    /// The steps of the turns that were interrupted on the way to this one, oldest first. One with no
    /// result had begun, so its tool may have run. This turn replays none of them.
    pub async fn interrupted_steps(&self) -> Result<Vec<ToolStep>> {
        let mut all = Vec::new();
        for run in (0..).map(|nth| Item::interrupted_run(self.item().id, nth)) {
            let (before, mut request) = (all.len(), Some(PageRequest::default()));
            while let Some(asked) = request {
                let page = self.store.tool_steps(self.owner(), &run, asked.clone()).await?;
                request = page.more.then(|| asked.after(page.cursor));
                all.extend(page.records);
            }
            if all.len() == before {
                break;
            }
        }
        // Their idempotency keys are those that their tools were given.
        all.iter_mut().for_each(|step| step.call.run = self.run().clone());
        Ok(all)
    }

    /// Adds the messages that wait behind its own item to the burst, and says whether that grew.
    async fn take_burst(&mut self) -> Result<bool> {
        let behind = self.store.waiting_behind(self.lease(), Limit::new(BURST_ITEMS - 1)?).await?;
        let (before, mut bytes) = (self.burst.len(), 0);
        self.burst.truncate(1);
        self.burst.extend(behind.into_iter().take_while(|item| {
            bytes += item.byte_size();
            item.is_message() && bytes <= VALUE_BYTES
        }));
        Ok(self.burst.len() > before)
    }

    /// Lets new messages interrupt, unless one is waiting that this turn cannot take. A full burst would
    /// otherwise be interrupted for ever.
    async fn listen(&mut self) -> Result<()> {
        loop {
            let turn = Watch::new(self.lease().clone(), self.burst.len() - 1);
            if !exactly_one(self.store.has_new_message(turn.clone().into()).await?)? {
                self.signals.absorbed.get_or_init(|| turn.absorbed);
                return Ok(());
            }
            if !self.take_burst().await? {
                return Ok(());
            }
        }
    }

    /// Answers the open calls among the messages that this attempt has appended by itself.
    async fn answer_open_calls(&self, newest: ItemId, lease: Duration) -> Result<()> {
        let (owner, conversation, prefix) = (self.owner(), self.conversation(), newest.to_string());
        let page =
            self.store.messages(owner, conversation, Order::NewestFirst, PageRequest::default());
        let began = time_before(self.claim.expires_at, lease);
        let own = page.await?.records.into_iter().map_while(|message| {
            let Message { key, role, content, metadata, created_at, .. } = message;
            let key = key.filter(|key| key.as_str().starts_with(&prefix) || created_at > began)?;
            Some(NewMessage { metadata, ..NewMessage::new(key, role, content) })
        });
        let mut own = Vec::from_iter(own);
        own.reverse();
        let mut answers = open_calls::answered(&own, &format!("{newest}/interrupted"))?;
        answers.retain(|answer| !own.contains(answer));
        if !answers.is_empty() {
            self.store.append_messages(owner, conversation, Batch::new(answers)?).await?;
        }
        Ok(())
    }
}

impl Signals {
    /// How many items behind its own the turn answers, if a further message would be news to it.
    pub fn listening_after(&self) -> Option<usize> {
        self.absorbed.get().copied().filter(|_| !self.interrupted.initialized())
    }

    pub fn interrupt(&self) {
        let _ = self.interrupted.set(());
    }

    pub fn note_step(&self) {
        self.has_begun_step.store(true, Ordering::Relaxed);
    }
}

impl Bursts {
    pub fn new(settings: &Settings) -> Self {
        Self { signals: Arc::default(), grace: settings.interrupt_grace, lease: settings.lease }
    }

    /// Runs `handle` on `job` with its burst, and makes the turn complete all of that.
    pub async fn run<S: RuntimeStore, F: Future<Output = Result<Output, Failure>>>(
        self,
        mut job: Job<S>,
        handle: impl Fn(Job<S>) -> F,
    ) -> Result<Output, Failure> {
        if !job.item().is_message() {
            return handle(job).await;
        }
        let (alone, signals) = (job.alone()?, &self.signals);
        job.signals = signals.clone();
        job.take_burst().await?;
        if self.grace.is_some() {
            job.listen().await?;
        }
        let (behind, newest) = (job.burst[1..].to_vec(), job.newest());
        let grace_ends = async {
            signals.interrupted.wait().await;
            sleep(self.grace.unwrap_or_default()).await;
        };
        let outcome = tokio::select! {
            biased;
            outcome = handle(job) => outcome,
            () = grace_ends => Err(Failure::interrupted()),
        };
        let is_interrupted = signals.interrupted.initialized();
        match outcome {
            Ok(output) => {
                let complete = |mut turn: Turn| {
                    if is_interrupted {
                        turn = turn.with_calls_answered(&format!("{newest}/interrupted"))?;
                    }
                    match turn.absorbed() {
                        [] => behind.iter().try_fold(turn, Turn::absorb),
                        _ => Ok(turn),
                    }
                };
                output.map_turn(complete).map_err(Failure::unstored)
            }
            Err(failure) if failure.is_interruption() && is_interrupted => {
                alone.answer_open_calls(newest, self.lease).await?;
                Err(failure.confirmed())
            }
            // Any of the burst may be at fault. A replay comes this way too, and finds the steps of `alone`.
            Err(failure)
                if failure.is_give_up()
                    && !behind.is_empty()
                    && !signals.has_begun_step.load(Ordering::Relaxed) =>
            {
                handle(alone).await
            }
            Err(failure) => Err(failure),
        }
    }
}
