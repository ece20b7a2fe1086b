//! A window that starts from the conversation's summary, and the messages between the two.

use std::collections::VecDeque;
use std::fmt;

use super::exchanges::Openings;
use super::summaries::Fingerprint;
use super::walk_back::WalkBack;
use super::window::Cut;
use super::{HistoryStore, HistorySummary, Message, MessageId, Recent, Role, SummaryEnd, Window};
use crate::limits::BATCH_BYTES;
use crate::{ByteSize, ConversationId, Error, Json, Limit, Owner, Result, Timestamp, Unreadable};

/// How often to start over, where rewinds or trims come between the pages of a read.
const READS: usize = 8;

type Cost<'a> = &'a (dyn Fn(&Message) -> usize + Sync);

/// A [`Window`], which may end before a message or have a budget of the caller's own. A plain
/// `Window` converts to one.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct WindowQuery<'a> {
    window: Window,
    before: Option<&'a MessageId>,
    costing: Option<(usize, Cost<'a>)>,
}

/// What to show a model: the conversation's summary, and the newest messages that follow it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryWindow {
    /// What stands in for the start of the conversation, if a turn has summarized it.
    pub summary: Option<Json>,
    /// Oldest first. The summary covers none of them.
    pub messages: Vec<Message>,
    /// Some messages are neither in the summary nor in `messages`.
    /// [`left_out_messages`](super::HistoryStoreExt::left_out_messages) returns them.
    pub leaves_out: bool,
    /// As [`Recent::unreadable`].
    pub unreadable: Vec<Unreadable>,
    /// As [`Recent::is_over_budget`].
    pub is_over_budget: bool,
    /// As [`Recent::is_partial`].
    pub is_partial: bool,
}

/// What the next summary has to cover: the present one, and the oldest messages after it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// The summary that the next one replaces.
    pub summary: Option<Json>,
    /// Oldest first, and never empty.
    pub messages: Vec<Message>,
    /// The end of `messages`, for [`Turn::summarize`](super::Turn::summarize).
    pub through: SummaryEnd,
}

impl Window {
    /// This window as it was just before `message` was appended. See [`WindowQuery::before`].
    pub fn before(self, message: &MessageId) -> WindowQuery<'_> {
        WindowQuery::from(self).before(message)
    }

    /// This window under a budget of the caller's own. See [`WindowQuery::costing`].
    pub fn costing(self, budget: usize, cost: Cost<'_>) -> WindowQuery<'_> {
        WindowQuery::from(self).costing(budget, cost)
    }
}

impl<'a> WindowQuery<'a> {
    /// Reads history as a [rewind](super::Turn::rewind) to `message` would leave it. If `message` is
    /// not in history, the read is [`NotFound`](crate::Error::NotFound).
    pub fn before(self, message: &'a MessageId) -> Self {
        Self { before: Some(message), ..self }
    }

    /// Takes only as many messages as have a `cost` of at most `budget` together, such as a model's
    /// tokens. This replaces `max_bytes`. The summary counts as a system message.
    pub fn costing(self, budget: usize, cost: Cost<'a>) -> Self {
        Self { costing: Some((budget, cost)), ..self }
    }
}

impl From<Window> for WindowQuery<'_> {
    fn from(window: Window) -> Self {
        Self { window, before: None, costing: None }
    }
}

impl fmt::Debug for WindowQuery<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WindowQuery")
            .field("window", &self.window)
            .field("before", &self.before)
            .field("budget", &self.costing.map(|(budget, _)| budget))
            .finish()
    }
}

/// One conversation's history, from the end of its summary on.
pub(super) struct Unsummarized<'a, S: ?Sized> {
    store: &'a S,
    conversation: (&'a Owner, &'a ConversationId),
    summary: Option<HistorySummary>,
}

impl<'a, S: HistoryStore + ?Sized> Unsummarized<'a, S> {
    pub async fn open(store: &'a S, owner: &'a Owner, id: &'a ConversationId) -> Result<Self> {
        let summary = store.history_summary(owner, id).await?;
        Ok(Self { store, conversation: (owner, id), summary })
    }

    pub async fn window(&mut self, query: WindowQuery<'_>) -> Result<HistoryWindow> {
        loop {
            if let Some(window) = self.try_window(query).await? {
                return Ok(window);
            }
        }
    }

    pub async fn left_out(
        &mut self,
        query: WindowQuery<'_>,
        limit: Limit,
    ) -> Result<Option<LeftOut>> {
        for _ in 0..READS {
            let window = self.window(query).await?;
            if !window.leaves_out {
                return Ok(None);
            }
            let mut walk = self.walk(limit.get());
            if let Some(first) = window.messages.first().map(|it| &it.id).or(query.before)
                && !walk.skip_through(first).await?
            {
                // History has changed under the window, which is read again.
                continue;
            }
            let messages = oldest(&mut walk, limit).await?;
            if walk.has_missed_summary() {
                self.read_summary_again().await?;
                continue;
            }
            let Some(last) = messages.last() else { return Ok(None) };
            let earlier = self.end().map(|end| end.fingerprint);
            let fingerprint = messages.iter().map(Fingerprint::of).chain(earlier).sum();
            let through = SummaryEnd { message: last.id.clone(), fingerprint };
            return Ok(Some(LeftOut { summary: window.summary, messages, through }));
        }
        Err(Error::conflict("the conversation's history changed each time that it was read"))
    }

    /// `None` if the summary turned out to be out of date.
    async fn try_window(&mut self, query: WindowQuery<'_>) -> Result<Option<HistoryWindow>> {
        let Window { limit, max_bytes } = query.window;
        let by_bytes = (max_bytes.unwrap_or(usize::MAX), &Message::byte_size as Cost<'_>);
        let (budget, cost) = query.costing.unwrap_or(by_bytes);
        // Under a budget, a few large messages may be all that is wanted.
        let mut walk = self.walk(if budget == usize::MAX { limit.get() + 1 } else { 2 });
        if let Some(before) = query.before {
            if !walk.skip_through(before).await? {
                return Err(before.not_in_history());
            }
            // The summary covers that message, so a rewind would retire it.
            self.summary.take_if(|_| walk.has_passed_summary());
        }
        let summary = self.summary.as_ref().map(|summary| summary.content.clone());
        let spent = summary.clone().map_or(0, |content| {
            cost(&Message::new(MessageId::generate(), Role::System, content, Timestamp::UNIX_EPOCH))
        });
        let (mut cut, mut taken) = (Cut::new(limit, budget.saturating_sub(spent)), 0);
        let mut has_older = false;
        while !has_older && let Some(message) = walk.next().await? {
            has_older = cut.is_settled() || !cut.take(cost(&message), message);
            taken += 1;
        }
        if walk.has_missed_summary() {
            return self.read_summary_again().await.map(|()| None);
        }
        let Recent { messages, is_over_budget, is_partial, .. } = cut.finish(has_older);
        let (leaves_out, unreadable) = (messages.len() < taken, walk.into_unreadable());
        Ok(Some(HistoryWindow {
            summary,
            messages,
            leaves_out,
            unreadable,
            is_over_budget,
            is_partial,
        }))
    }

    /// A trim or a rewind can come between the read of a summary and that of the messages. If the
    /// summary is the same as before, its last message cannot be read, and it is of no use.
    async fn read_summary_again(&mut self) -> Result<()> {
        let (owner, id) = self.conversation;
        let summary = self.store.history_summary(owner, id).await?;
        self.summary = summary.filter(|summary| self.summary.as_ref() != Some(summary));
        Ok(())
    }

    fn end(&self) -> Option<&SummaryEnd> {
        self.summary.as_ref()?.through.as_ref()
    }

    fn walk(&self, first_page: usize) -> WalkBack<'a, S> {
        let summarized = self.end().map(|end| end.message.clone());
        WalkBack::new(self.store, self.conversation, summarized, first_page)
    }
}

/// The oldest of the messages that `walk` has left, oldest first: up to `limit` of them and 64 MiB.
/// They end with an exchange if one fits, and otherwise where no result is parted from its call.
async fn oldest(
    walk: &mut WalkBack<'_, impl HistoryStore + ?Sized>,
    limit: Limit,
) -> Result<Vec<Message>> {
    struct Candidate {
        message: Message,
        ends_exchange: bool,
        ends_step: bool,
    }

    let (mut kept, mut bytes) = (VecDeque::new(), 0);
    // The window opens just after the first of them, so history can be cut there.
    let (mut openings, mut ends_exchange) = (Openings::default(), true);
    while let Some(message) = walk.next().await? {
        let opening = openings.pass(&message);
        bytes += message.byte_size();
        kept.push_front(Candidate { message, ends_exchange, ends_step: opening.follows_step });
        ends_exchange = opening.is_exchange;
        while kept.len() > limit.get() || (bytes > BATCH_BYTES && kept.len() > 1) {
            bytes -= kept.pop_back().map_or(0, |newest| newest.message.byte_size());
        }
    }
    let last = kept.iter().rposition(|it| it.ends_exchange);
    let last = last.or_else(|| kept.iter().rposition(|it| it.ends_step));
    kept.truncate(last.map_or(usize::MAX, |last| last + 1));
    Ok(kept.into_iter().map(|it| it.message).collect())
}
