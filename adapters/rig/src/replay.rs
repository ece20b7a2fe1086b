//! Keys for the exchanges that Rig appends in a handler, so that a handler which runs again finds
//! them stored.

use storewright::__private::Attempt;
use storewright::runtime::{HistoryStore, Message, MessageId, Order};
use storewright::{ConversationId, Key, Limit, Owner, PageRequest, Result};

/// How many messages are read at a time in looking for an earlier attempt's.
const PAGE: usize = 100;

/// One conversation, as the running attempt has used it so far.
pub(crate) struct Replay {
    attempt: Attempt,
    counter: String,
    /// Starts the key of every message that any attempt at this item appends.
    prefix: String,
}

impl Replay {
    /// `None` outside a handler.
    pub(crate) fn current(owner: &Owner, conversation: &ConversationId) -> Option<Self> {
        let attempt = Attempt::current()?;
        let prefix = format!("{}/rig/", attempt.name());
        Some(Self { attempt, counter: format!("rig {owner} {conversation}"), prefix })
    }

    /// The name of the next exchange. Each of its keys starts with that.
    pub(crate) fn next_exchange(&self) -> String {
        format!("{}{}", self.prefix, self.attempt.counted(&self.counter))
    }

    /// Notes how appending the next exchange ended. Rig only logs a failure, so it fails the attempt.
    pub(crate) fn record(&self, appended: &Result<()>) {
        match appended {
            Ok(()) => self.attempt.count(&self.counter),
            Err(error) => self.attempt.fail(error.clone()),
        }
    }

    /// What an earlier attempt appended, from the next exchange on. The search ends at a page that
    /// has nothing of this item's.
    pub(crate) async fn ahead(
        &self,
        store: &impl HistoryStore,
        (owner, conversation): (&Owner, &ConversationId),
    ) -> Result<Vec<Message>> {
        let reached = self.attempt.counted(&self.counter);
        let (mut ahead, mut request) = (Vec::new(), PageRequest::first(Limit::new(PAGE)?));
        loop {
            let page =
                store.messages(owner, conversation, Order::NewestFirst, request.clone()).await?;
            let before = ahead.len();
            ahead.extend(
                page.records.into_iter().filter(|it| self.exchange_of(it) >= Some(reached)),
            );
            if !page.more || ahead.len() == before {
                return Ok(ahead);
            }
            request = request.after(page.cursor);
        }
    }

    fn exchange_of(&self, message: &Message) -> Option<u32> {
        message.key.as_ref()?.as_str().strip_prefix(&self.prefix)?.split_once('/')?.0.parse().ok()
    }
}

/// The name of an exchange outside a handler, which nothing runs again.
pub(crate) fn fresh_exchange() -> String {
    MessageId::generate().to_string()
}

pub(crate) fn key(exchange: &str, index: usize) -> Result<Key> {
    Key::new(format!("{exchange}/{index}"))
}
