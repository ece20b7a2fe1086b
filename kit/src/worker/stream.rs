//! Gathers what a handler streams, and stores it in batches.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::Serialize;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};
use tracing::Instrument as _;

use super::attempt::locked;
use super::backoff::OUTAGE;
use super::{Failure, Job};
use crate::limits::STREAM_PART_BYTES;
use crate::runtime::Lease;
use crate::sessions::{CrumbStore, StreamBatch, StreamPart};
use crate::{ByteSize, Error, Json, Result};

/// The pause after each batch, in which the next one gathers.
const PAUSE: Duration = Duration::from_millis(100);
/// A handler that has gathered this many parts, or a part's most bytes, waits until they are stored.
const MOST_PARTS: usize = 256;
/// How long a batch is sent again while the store is unavailable.
const PATIENCE: Duration = Duration::from_secs(30);

/// Streams a turn's progress to its conversation's [followers](crate::sessions::CrumbStoreExt::follow).
///
/// What it is given is gathered, and stored about ten times a second. The worker stores the rest before
/// it commits the turn. Once a batch could not be stored every call fails, and so does the attempt,
/// since its readers would have a hole in their text. Clones write to the same stream.
#[derive(Clone)]
pub struct StreamWriter(Arc<Shared>);

struct Shared {
    store: Arc<dyn CrumbStore>,
    lease: Lease,
    gathered: Mutex<Gathered>,
    outbox: tokio::sync::Mutex<Outbox>,
}

#[derive(Default)]
struct Gathered {
    parts: Vec<StreamPart>,
    bytes: usize,
    /// Whether a task is going to store them.
    has_task: bool,
    /// Whether its handler has returned.
    is_closed: bool,
    /// Why a batch could not be stored.
    refusal: Option<Error>,
}

/// A batch stays here until the store has taken it, so a flush that is dropped loses nothing.
#[derive(Default)]
struct Outbox {
    batches: VecDeque<StreamBatch>,
    numbered: u64,
}

/// A job's writer, once its handler has asked for one.
#[derive(Clone, Default)]
pub(super) struct JobStream(Arc<OnceLock<StreamWriter>>);

impl<S: CrumbStore + 'static> Job<S> {
    /// The stream of this job's turn. The first call starts it, and from then on the conversation's
    /// followers are sure to hear how the turn ends.
    ///
    /// A handler that is called [without a worker](Job::new) must [`flush`](StreamWriter::flush) it.
    pub fn stream(&self) -> StreamWriter {
        let start = || StreamWriter::start(self.store.clone(), self.lease().clone());
        self.stream.0.get_or_init(start).clone()
    }
}

impl JobStream {
    /// Runs `handler`, and then stores the rest of what it streamed, whether or not it succeeded.
    pub(super) async fn around<T>(
        self,
        handler: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        // A handler that gave a burst up runs again under the same lease, with the oldest item alone.
        let reopen = |it: &&StreamWriter| std::mem::take(&mut locked(&it.0.gathered).is_closed);
        if let Some(earlier) = self.0.get().filter(reopen) {
            earlier.reset().await?;
        }
        let outcome = handler.await;
        let Some(writer) = self.0.get() else { return outcome };
        let flushed = writer.flush().await;
        locked(&writer.0.gathered).is_closed = true;
        match flushed {
            // The commit finds that out too, and the worker knows what to do then.
            Ok(()) | Err(Error::LeaseLost) => outcome,
            Err(error) => outcome.and(Err(Failure::from(error).effects_unknown())),
        }
    }
}

impl StreamWriter {
    /// Adds to the turn's text. It returns at once, unless the store has fallen far behind.
    pub async fn text(&self, text: &str) -> Result<()> {
        let mut rest = text;
        while !rest.is_empty() {
            let (some, others) = rest.split_at(rest.floor_char_boundary(STREAM_PART_BYTES));
            self.add(StreamPart::Text(some.to_owned())).await?;
            rest = others;
        }
        Ok(())
    }

    /// Streams any value that serde can write in 1 MiB, in its place among the text.
    pub fn data(&self, value: impl Serialize) -> impl Future<Output = Result<()>> + Send {
        // The value is encoded before the future is made, so that it need not be `Send`.
        let part = Json::encode(&value).map(StreamPart::Data);
        async move { self.add(part?).await }
    }

    /// Tells readers to drop what the turn has streamed so far, as when it falls back on another model.
    /// A retry needs no such call.
    pub async fn reset(&self) -> Result<()> {
        self.add(StreamPart::Reset).await
    }

    /// Stores all that has been gathered, and waits for that.
    pub async fn flush(&self) -> Result<()> {
        let mut outbox = self.0.outbox.lock().await;
        let parts = {
            let mut gathered = self.gathered()?;
            gathered.bytes = 0;
            std::mem::take(&mut gathered.parts)
        };
        self.send(&mut outbox, &parts).await.inspect_err(|error| {
            locked(&self.0.gathered).refusal = Some(error.clone());
        })
    }

    fn start(store: Arc<dyn CrumbStore>, lease: Lease) -> Self {
        let (gathered, outbox) = Default::default();
        let writer = Self(Arc::new(Shared { store, lease, gathered, outbox }));
        writer.store_soon();
        writer
    }

    async fn add(&self, part: StreamPart) -> Result<()> {
        part.check().map_err(Error::into_final)?;
        let is_full = self.gathered()?.add(part);
        self.store_soon();
        if is_full { self.flush().await } else { Ok(()) }
    }

    fn gathered(&self) -> Result<std::sync::MutexGuard<'_, Gathered>> {
        let gathered = locked(&self.0.gathered);
        let refusal = gathered.refusal.clone().or(gathered.is_closed.then_some(Error::LeaseLost));
        refusal.map_or(Ok(gathered), Err)
    }

    /// Makes sure of a task that stores batches until a pause has brought nothing new.
    fn store_soon(&self) {
        let Ok(runtime) = Handle::try_current() else { return };
        if std::mem::replace(&mut locked(&self.0.gathered).has_task, true) {
            return;
        }
        let writer = self.clone();
        let task = async move {
            loop {
                let is_stored = writer.flush().await.is_ok();
                if is_stored {
                    sleep(PAUSE).await;
                }
                let mut gathered = locked(&writer.0.gathered);
                gathered.has_task = is_stored && !gathered.parts.is_empty();
                if !gathered.has_task {
                    break;
                }
            }
        };
        runtime.spawn(task.in_current_span());
    }

    async fn send(&self, outbox: &mut Outbox, parts: &[StreamPart]) -> Result<()> {
        let only_starts = outbox.numbered == 0 && parts.is_empty();
        for some in parts.chunks(MOST_PARTS).chain(only_starts.then_some(parts)) {
            outbox.batches.push_back(StreamBatch::new(outbox.numbered, some.iter().cloned())?);
            outbox.numbered += 1;
        }
        let (give_up, mut failures) = (Instant::now() + PATIENCE, 0);
        while let Some(batch) = outbox.batches.front() {
            match self.0.store.append_stream(&self.0.lease, batch.clone()).await {
                Ok(()) => drop(outbox.batches.pop_front()),
                Err(error) if error.is_retryable() && Instant::now() < give_up => {
                    sleep(OUTAGE.delay(failures)).await;
                    failures += 1;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Gathered {
    /// Joins text to the text before it, and says whether enough has gathered.
    fn add(&mut self, part: StreamPart) -> bool {
        self.bytes += part.byte_size();
        match (self.parts.last_mut(), part) {
            (Some(StreamPart::Text(text)), StreamPart::Text(more))
                if text.len() + more.len() <= STREAM_PART_BYTES =>
            {
                text.push_str(&more);
            }
            (_, part) => self.parts.push(part),
        }
        self.parts.len() >= MOST_PARTS || self.bytes >= STREAM_PART_BYTES
    }
}

impl fmt::Debug for StreamWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamWriter").field("item", &self.0.lease.item).finish_non_exhaustive()
    }
}
