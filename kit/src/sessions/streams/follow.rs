//! Follows a stream, one event at a time.

use std::collections::VecDeque;
use std::fmt;

use futures_util::Stream;
use futures_util::stream::try_unfold;

use super::{StreamEvent, StreamOffset};
use crate::sessions::CrumbStore;
use crate::{ConversationId, Limit, Owner, Result};

/// Shorter forms of the calls of a [`CrumbStore`]. Every such store has them.
pub trait CrumbStoreExt: CrumbStore {
    /// Follows a conversation's stream from `after`, which is the offset of the last event seen. With
    /// `None` it starts where the turns that are now in progress did, and leaves out earlier ones.
    ///
    /// It fails with [`Error::Gone`](crate::Error::Gone) if the events after that offset were purged
    /// or erased.
    ///
    /// ```
    /// # use storewright::{memory::MemoryStore, prelude::*, sessions::StreamChange};
    /// # use storewright::worker::{Job, Worker};
    /// # #[tokio::main] async fn main() -> storewright::Result<()> {
    /// # let (store, owner, chat) = (MemoryStore::new(), Owner::user("42")?, ConversationId::new("c1")?);
    /// let mut follower = store.follow(&owner, &chat, None).await?;
    /// # store.enqueue_event(&owner, "chat", &chat, "d1", "hi").await?;
    /// # let handler = async |job: Job<MemoryStore>| {
    /// #     job.stream().text("Hello").await?;
    /// #     Ok(Turn::new())
    /// # };
    /// # Worker::inbound(store.clone(), "chat".parse()?, handler).drain().await?;
    /// assert_eq!(follower.next().await?.change, StreamChange::Start);
    /// assert_eq!(follower.next().await?.change, StreamChange::Text("Hello".into()));
    /// # Ok(()) }
    /// ```
    fn follow(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        after: Option<StreamOffset>,
    ) -> impl Future<Output = Result<Follower<Self>>> + Send
    where
        Self: Clone,
    {
        let (store, owner, conversation) = (self.clone(), owner.clone(), conversation.clone());
        async move {
            let page = store.read_stream(&owner, &conversation, after, Limit::MAX).await?;
            let (offset, ready, more) = (page.start, page.events.into(), page.more);
            Ok(Follower { store, owner, conversation, offset, ready, more })
        }
    }
}

impl<S: CrumbStore + ?Sized> CrumbStoreExt for S {}

/// A reader of one conversation's stream, from [`CrumbStoreExt::follow`]. Dropping it stops no turn.
pub struct Follower<S> {
    store: S,
    owner: Owner,
    conversation: ConversationId,
    offset: StreamOffset,
    ready: VecDeque<StreamEvent>,
    /// Whether events are stored beyond those that are ready.
    more: bool,
}

impl<S: CrumbStore> Follower<S> {
    /// Waits for the next event. A conversation can always have another turn, so there is no last.
    ///
    /// No event is lost if the future is dropped or fails. After an error that
    /// [is retryable](crate::Error::is_retryable), call it again.
    pub async fn next(&mut self) -> Result<StreamEvent> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                self.offset = event.offset;
                return Ok(event);
            }
            let Self { store, owner, conversation, offset, .. } = &*self;
            let page = match self.more {
                true => store.read_stream(owner, conversation, Some(*offset), Limit::MAX).await?,
                false => store.await_stream(owner, conversation, *offset).await?,
            };
            (self.offset, self.ready, self.more) = (page.start, page.events.into(), page.more);
        }
    }

    /// The place just before the event that [`next`](Self::next) will return.
    pub fn offset(&self) -> StreamOffset {
        self.offset
    }

    /// Its events as a `Stream`, which ends only after an error.
    pub fn into_stream(self) -> impl Stream<Item = Result<StreamEvent>> + Send {
        try_unfold(self, |mut follower| async move { Ok(Some((follower.next().await?, follower))) })
    }
}

// Leaves the events out: they are users' messages.
impl<S> fmt::Debug for Follower<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").field("offset", &self.offset).finish_non_exhaustive()
    }
}
