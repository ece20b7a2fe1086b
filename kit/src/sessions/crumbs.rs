use std::ops::{Deref, RangeInclusive};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use storewright_macros::store_trait;

use super::crumb_storage::{CrumbRow, check_joins};
use super::streams::INTERVAL;
use super::{AgentId, StreamBatch, StreamOffset, StreamPage};
use crate::limits::NAME_BYTES;
use crate::rows::Record;
use crate::runtime::Lease;
use crate::types::keys::text_id;
use crate::{
    Batch, ByteSize, ConversationId, Error, Json, Lifecycle, Limit, Owner, Page, PageRequest,
    Purge, Result, RunId,
};

/// A joined entry stops growing here, so that a reader who resumes inside one fetches little.
const JOINED_BYTES: usize = 64 << 10;

/// The numbered events of each run, from which a client that lost its connection catches up.
///
/// ```
/// # use storewright::{sessions::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let (run, text) = (RunId::new("run-7")?, CrumbKind::new("text")?);
/// let deltas = [NewCrumb::delta(1, text.clone(), "Hel")?, NewCrumb::delta(2, text, "lo")?];
/// store.append_crumbs(&owner, &run, CrumbBatch::new(deltas)?).await?;
/// let after_the_first = store.crumbs(&owner, &run, 1, PageRequest::default()).await?;
/// assert_eq!(after_the_first.records[0].data, Json::new("lo")?);
/// # Ok(()) }
/// ```
#[store_trait(Crumbs)]
pub trait CrumbStore: Lifecycle {
    /// Appends crumbs, all or none, and returns how many were new.
    ///
    /// - `crumb.idempotent`: a crumb that is stored already changes nothing.
    /// - `crumb.conflict`: other content for a stored sequence number is [`Error::Conflict`], and
    ///   so is a new crumb below the run's last, which a reader could have passed.
    /// - `crumb.retry`: when a new attempt at an inbound item goes on after the last crumb of the
    ///   item's run, what the earlier attempts wrote is withdrawn, so that two answers never splice.
    async fn append_crumbs(&self, owner: &Owner, run: &RunId, crumbs: CrumbBatch) -> Result<u64>;

    /// A run's entries with sequence numbers above `after`, ascending. 0 reads from the start.
    ///
    /// - `crumb.resume`: where `after` is inside a joined entry, the first is the
    ///   rest of it.
    /// - `crumb.gap`: a reader who has seen a withdrawn crumb, or has yet to see a purged one, gets
    ///   [`Error::Gone`]. One who starts from 0 finds what was purged named in `unreadable`.
    async fn crumbs(
        &self,
        owner: &Owner,
        run: &RunId,
        after: u64,
        page: PageRequest,
    ) -> Result<Page<Crumb>>;

    /// The highest sequence number that a run has had, purged or not, or 0.
    async fn last_crumb(&self, owner: &Owner, run: &RunId) -> Result<u64>;

    /// Adds to the stream of the leased inbound item's conversation, all or none. A handler uses
    /// [`Job::stream`](crate::worker::Job::stream), which gathers the batches.
    ///
    /// - `stream.order`: a batch whose number is stored under this lease changes nothing, and one
    ///   that skips a number is [`Error::Conflict`].
    /// - `stream.fenced`: with a lease that has ended it fails with [`Error::LeaseLost`].
    ///
    /// By default a store has no streams, and their three calls fail with [`Error::NotConfigured`].
    async fn append_stream(&self, lease: &Lease, batch: StreamBatch) -> Result<()> {
        let _ = (lease, batch);
        Err(no_streams())
    }

    /// The events of a conversation's stream that come `after` an offset, up to `limit` and 64 MiB.
    /// Most readers use [`follow`](super::CrumbStoreExt::follow).
    ///
    /// - `stream.resume`: an event's offset gives exactly the events after it. With `None` they start
    ///   at the last place where no turn was in progress.
    /// - `stream.reset`: a turn is reset once the lease that streamed has ended without finishing its item.
    /// - `stream.end`: a turn ends once its item is done, dead or cancelled.
    /// - `stream.gone`: an offset whose next events were purged or erased is [`Error::Gone`], and so
    ///   is one of another stream.
    async fn read_stream(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        after: Option<StreamOffset>,
        limit: Limit,
    ) -> Result<StreamPage> {
        let _ = (owner, conversation, after, limit);
        Err(no_streams())
    }

    /// Like [`read_stream`](Self::read_stream), for a reader who has had all that was stored. It waits
    /// until there may be more, and can still return no event. By default it pauses and reads.
    async fn await_stream(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        after: StreamOffset,
    ) -> Result<StreamPage> {
        tokio::time::sleep(INTERVAL * 5).await;
        self.read_stream(owner, conversation, Some(after), Limit::MAX).await
    }

    /// Removes whole runs whose every crumb is older than the cut-off, and returns how many runs.
    /// A run stays while it has an open or dead item, a pending approval or a checkpoint.
    ///
    /// A conversation's stream loses its old turns that have ended, and then counts as one run.
    async fn purge_crumbs(&self, purge: Purge) -> Result<u64>;

    /// Removes up to `limit` rows of an owner's crumbs, and returns how many. Repeat it until it
    /// returns 0.
    async fn erase_crumbs(&self, owner: &Owner, limit: Limit) -> Result<u64>;
}

fn no_streams() -> Error {
    Error::not_configured("streaming, which this store's crumb log lacks,")
}

text_id!(
    /// The type of a crumb, such as `text-delta`. 1 to 64 bytes.
    CrumbKind, "crumb kind", NAME_BYTES
);

/// An event to append.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewCrumb {
    /// Its place in the run, from 1.
    pub sequence: u64,
    /// Its type.
    pub kind: CrumbKind,
    /// Its content.
    pub data: Json,
    /// The session that it is deleted with, where that is not its run's conversation.
    pub session: Option<ConversationId>,
    /// The agent that it came from.
    pub agent: Option<AgentId>,
    is_delta: bool,
}

/// A [`Batch`] of crumbs whose sequence numbers ascend, within 1 to 2^63 - 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrumbBatch(Batch<NewCrumb>);

/// A stored entry: one crumb, or adjacent text deltas joined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = crumbs, part_of = CrumbRow, check = check_joins)]
#[non_exhaustive]
pub struct Crumb {
    /// Its sequence number, or that of its last delta. A reader resumes after this.
    #[record(column = seq)]
    pub sequence: u64,
    /// Its type.
    pub kind: CrumbKind,
    /// Its content. For deltas, their text as one JSON string.
    pub data: Json,
    /// The byte offset in that text at which each delta but the first starts.
    #[record(json_or_null)]
    pub joins: Vec<usize>,
    /// The session that it is deleted with.
    pub session: Option<ConversationId>,
    /// The agent that it came from.
    pub agent: Option<AgentId>,
    /// When it was appended.
    pub created_at: Timestamp,
}

impl NewCrumb {
    /// A crumb that is stored by itself.
    pub fn new(sequence: u64, kind: CrumbKind, data: Json) -> Self {
        Self { sequence, kind, data, session: None, agent: None, is_delta: false }
    }

    /// A piece of streamed text. It is stored joined with the deltas next to it in its batch, if
    /// their numbers are consecutive and their type, session and agent the same.
    pub fn delta(sequence: u64, kind: CrumbKind, text: impl Into<String>) -> Result<Self> {
        Ok(Self { is_delta: true, ..Self::new(sequence, kind, Json::new(text.into())?) })
    }

    /// Names its session.
    #[must_use]
    pub fn session(mut self, session: ConversationId) -> Self {
        self.session = Some(session);
        self
    }

    /// Names its agent.
    #[must_use]
    pub fn agent(mut self, agent: AgentId) -> Self {
        self.agent = Some(agent);
        self
    }

    /// Whether `stored` has this crumb's sequence number. If it has other content there, that is
    /// an [`Error::Conflict`].
    pub fn is_in(&self, stored: &Crumb) -> Result<bool> {
        if !stored.sequences().contains(&self.sequence) {
            return Ok(false);
        }
        let same_data = match self.data.as_string() {
            _ if stored.joins.is_empty() => self.data == stored.data,
            text => text.is_some() && text == stored.text(self.sequence..=self.sequence),
        };
        if same_data && self.source() == (&stored.kind, &stored.session, &stored.agent) {
            return Ok(true);
        }
        Err(Error::conflict(format_args!("crumb {} is stored with other content", self.sequence)))
    }

    fn source(&self) -> (&CrumbKind, &Option<ConversationId>, &Option<AgentId>) {
        (&self.kind, &self.session, &self.agent)
    }

    fn delta_text(&self) -> Option<&str> {
        self.data.as_string().filter(|_| self.is_delta)
    }
}

impl CrumbBatch {
    /// Checks the limits of a batch, and the sequence numbers.
    pub fn new(crumbs: impl IntoIterator<Item = NewCrumb>) -> Result<Self> {
        let crumbs = Batch::new(crumbs)?;
        if !crumbs.iter().all(|crumb| (1..=i64::MAX as u64).contains(&crumb.sequence)) {
            return Err(Error::invalid("sequence", "must be 1 to 2^63 - 1"));
        }
        if !crumbs.is_sorted_by(|earlier, later| earlier.sequence < later.sequence) {
            return Err(Error::invalid("sequence", "must ascend within a batch"));
        }
        Ok(Self(crumbs))
    }
}

impl Deref for CrumbBatch {
    type Target = [NewCrumb];
    fn deref(&self) -> &[NewCrumb] {
        &self.0
    }
}

impl Crumb {
    /// The entries that a store makes at `now` of those crumbs of a batch that are new.
    pub fn join(crumbs: &[&NewCrumb], now: Timestamp) -> Vec<Self> {
        let mut rest = crumbs.iter().peekable();
        let mut entries = Vec::new();
        while let Some(first) = rest.next() {
            let NewCrumb { mut sequence, kind, mut data, session, agent, .. } = (*first).clone();
            let mut joins = Vec::new();
            if let Some(mut text) = first.delta_text().map(str::to_owned) {
                while let Some(next) = rest.peek()
                    && let Some(more) = next.delta_text()
                    && next.sequence.checked_sub(1) == Some(sequence)
                    && next.source() == first.source()
                    && text.len() + more.len() <= JOINED_BYTES
                {
                    joins.push(text.len());
                    text.push_str(more);
                    sequence = next.sequence;
                    rest.next();
                }
                data = Json::unchecked(text.into());
            }
            entries.push(Self { sequence, kind, data, joins, session, agent, created_at: now });
        }
        entries
    }

    /// The sequence numbers that it stands for.
    pub fn sequences(&self) -> RangeInclusive<u64> {
        self.sequence.saturating_sub(self.joins.len() as u64)..=self.sequence
    }

    /// It without the deltas up to `sequence`, if that is inside it.
    #[must_use]
    pub(crate) fn rest_after(mut self, sequence: u64) -> Self {
        let next = sequence.saturating_add(1);
        if let Some(seen) = self.index(next).filter(|seen| *seen > 0)
            && let Some(rest) = self.text(next..=self.sequence)
        {
            let cut = self.joins[seen - 1];
            self.data = Json::unchecked(rest.into());
            self.joins = self.joins[seen..].iter().map(|at| at.saturating_sub(cut)).collect();
        }
        self
    }

    /// Whether its `joins` fit its text. The app may have edited either.
    pub(crate) fn is_sound(&self) -> bool {
        self.joins.is_empty() || self.sequences().all(|one| self.text(one..=one).is_some())
    }

    fn index(&self, sequence: u64) -> Option<usize> {
        let all = self.sequences();
        all.contains(&sequence).then(|| (sequence - all.start()) as usize)
    }

    fn text(&self, deltas: RangeInclusive<u64>) -> Option<&str> {
        let text = self.data.as_string()?;
        let from = self.index(*deltas.start())?.checked_sub(1).map_or(0, |at| self.joins[at]);
        text.get(from..self.joins.get(self.index(*deltas.end())?).copied().unwrap_or(text.len()))
    }
}

impl ByteSize for NewCrumb {
    fn byte_size(&self) -> usize {
        self.data.byte_size()
    }
}

impl ByteSize for Crumb {
    fn byte_size(&self) -> usize {
        self.data.byte_size()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delta(sequence: u64, text: &str) -> NewCrumb {
        NewCrumb::delta(sequence, "text".parse().unwrap(), text).unwrap()
    }

    fn joined(crumbs: &[NewCrumb]) -> Vec<Crumb> {
        Crumb::join(&Vec::from_iter(crumbs), Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn a_gap_another_source_or_the_size_ends_a_joined_entry() {
        let other = delta(5, "d").agent("b".parse().unwrap());
        let long = "x".repeat(JOINED_BYTES);
        let crumbs =
            [delta(1, "a"), delta(2, "b"), delta(4, "c"), other, delta(6, &long), delta(7, "e")];
        let ranges: Vec<_> = joined(&crumbs).iter().map(Crumb::sequences).collect();
        assert_eq!(ranges, [1..=2, 4..=4, 5..=5, 6..=6, 7..=7]);
    }

    #[test]
    fn joins_that_split_a_character_are_unsound_and_cut_nothing() {
        let mut crumb = joined(&[delta(1, "é"), delta(2, "b")]).remove(0);
        assert!(crumb.is_sound());
        crumb.joins = vec![1];
        assert!(!crumb.is_sound());
        assert_eq!(crumb.clone().rest_after(1), crumb);
    }

    #[test]
    fn a_batch_ascends_from_one() {
        for sequences in [[0, 1], [2, 2], [3, 2], [1, 1 << 63]] {
            assert!(CrumbBatch::new(sequences.map(|sequence| delta(sequence, "a"))).is_err());
        }
    }
}
