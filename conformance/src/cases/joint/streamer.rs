//! A leased item that streams, and its conversation's stream in a form that is short to compare.

use storewright::sessions::*;

use super::chat::Chat;
use super::{Cx, Joint};
use crate::cases::common::prelude::*;

/// A lease that never runs out by itself during a case.
pub(super) const LONG: Duration = Duration::from_hours(100);

#[derive(Clone)]
pub(super) struct Streamer {
    pub(super) runtime: Arc<dyn RuntimeStore>,
    pub(super) crumbs: Arc<dyn CrumbStore>,
    pub(super) lease: Lease,
    /// How many batches it has stored under that lease.
    batches: u64,
}

impl Streamer {
    /// One in a new conversation of a new owner. The case is skipped on a store that has no streams.
    pub(super) async fn new(cx: &Cx) -> Outcome<Self> {
        Self::of(cx, &cx.owner().await?).await
    }

    pub(super) async fn of(cx: &Cx, owner: &Owner) -> Outcome<Self> {
        let Chat { stores, runtime, lease, .. } = Chat::new(cx, owner).await?;
        let streamer = Self { runtime, crumbs: stores.get()?, lease, batches: 0 };
        match cx.unlogged(streamer.page(None, 1)).await {
            Err(Error::NotConfigured(_)) => Err(Stop::Inapplicable("the store has no streams")),
            _ => Ok(streamer),
        }
    }

    /// The same through other handles.
    pub(super) fn on(&self, stores: &Joint) -> Result<Self> {
        Ok(Self { runtime: stores.get()?, crumbs: stores.get()?, ..self.clone() })
    }

    /// A new item of this conversation in `queue`, with its `attempts`, under a lease of `length`.
    pub(super) async fn another(
        &self,
        queue: &str,
        attempts: usize,
        length: Duration,
    ) -> Outcome<Self> {
        let Lease { owner, conversation, token, .. } = &self.lease;
        let item = NewItem::new(id(queue), conversation.clone(), id(token.to_string()), json("hi"));
        self.runtime.enqueue_inbound(owner, item.max_attempts(nth(attempts))).await?;
        self.claim_in(id(queue), length).await
    }

    /// The next item of its own queue, once this one is finished.
    pub(super) async fn next_turn(&self) -> Outcome<Self> {
        self.another(self.lease.queue.as_str(), 9, LONG).await
    }

    /// Whatever is due in its queue, under a new lease.
    pub(super) async fn claim(&self) -> Outcome<Self> {
        self.claim_in(self.lease.queue.clone(), LONG).await
    }

    async fn claim_in(&self, queue: QueueName, length: Duration) -> Outcome<Self> {
        let request = ClaimRequest::new(queue, id("worker")).lease(length);
        let claims = self.runtime.claim(Direction::Inbound, request).await?;
        let lease = exactly_one("the event is claimed", claims.claimed)?.lease;
        Ok(Self { lease, batches: 0, ..self.clone() })
    }

    pub(super) async fn append(&self, number: u64, texts: &[&str]) -> Result<()> {
        let parts = texts.iter().map(|text| StreamPart::Text((*text).to_owned()));
        self.crumbs.append_stream(&self.lease, StreamBatch::new(number, parts)?).await
    }

    /// Streams its next batch.
    pub(super) async fn say(&mut self, texts: &[&str]) -> Result<()> {
        self.append(self.batches, texts).await.map(|()| self.batches += 1)
    }

    /// Commits a turn with one message.
    pub(super) async fn commit(&self) -> Result<()> {
        let key = id(self.lease.item.to_string());
        let turn = Turn::new().append(NewMessage::new(key, Role::Assistant, json("reply")))?;
        self.runtime.commit_turn(&self.lease, turn).await.map(drop)
    }

    /// Fails its attempt.
    pub(super) async fn fail(&self) -> Result<Settled> {
        self.runtime
            .settle_one(Settlement::retry(self.lease.clone(), "cut off", Duration::ZERO))
            .await
    }

    pub(super) async fn cancel(&self) -> Result<bool> {
        self.runtime.cancel_item(Direction::Inbound, &self.lease.owner, self.lease.item).await
    }

    pub(super) async fn page(
        &self,
        after: Option<StreamOffset>,
        most: usize,
    ) -> Result<StreamPage> {
        self.crumbs
            .read_stream(&self.lease.owner, &self.lease.conversation, after, limit(most))
            .await
    }

    /// Every event that is kept.
    pub(super) async fn events(&self) -> Result<Vec<StreamEvent>> {
        Ok(self.page(Some(StreamOffset::START), 1_000).await?.events)
    }

    /// The same, [`told`].
    pub(super) async fn story(&self) -> Result<String> {
        Ok(told(&self.events().await?))
    }

    /// What comes `after` an offset, [`told`].
    pub(super) async fn rest(&self, after: impl Into<Option<StreamOffset>>) -> Result<String> {
        Ok(told(&self.page(after.into(), 1_000).await?.events))
    }

    /// The offset of a reader who has had everything.
    pub(super) async fn end(&self) -> Result<StreamOffset> {
        Ok(self.page(Some(StreamOffset::START), 1_000).await?.end())
    }
}

/// Events as one line, such as `Start a b Reset c Done`.
pub(super) fn told(events: &[StreamEvent]) -> String {
    let word = |event: &StreamEvent| match &event.change {
        StreamChange::Text(text) => text.clone(),
        StreamChange::End(end) => format!("{end:?}"),
        other => format!("{other:?}"),
    };
    Vec::from_iter(events.iter().map(word)).join(" ")
}
