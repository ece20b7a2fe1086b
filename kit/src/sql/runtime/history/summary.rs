//! A conversation's summary: one row, which is written under the lock of the conversation's head.
//!
//! Built-in messages never change, so there a summary stands until the store itself retires it. An app
//! changes its rows without telling the store. There, each use of a summary reads the messages that it
//! covers, and compares them with its fingerprint.

use std::ops::ControlFlow;

use jiff::Timestamp;

use super::Thread;
use super::app_rows::{AppRows, CHUNK};
use super::current::Current;
use super::gate::Identity;
use super::reader::{Item, Progress, Reader};
use crate::rows::OnConflict;
use crate::runtime::{Fingerprint, HistorySummary, Message, MessageId, Order, SummaryEnd};
use crate::sql::query::{Context, Select};
use crate::sql::table::tables::Summaries;
use crate::sql::table::{Cells, Col};
use crate::{Json, Result, Unreadable};

/// How far into a conversation a summary reaches. A greater one reaches further.
type Reach = (Timestamp, i64);

/// Follows a trim through the app's rows, to learn what becomes of the summary.
pub(super) struct Trimming {
    end: Option<SummaryEnd>,
    /// Of each message that was passed, newest first.
    passed: Vec<Fingerprint>,
    /// Where among those the summary ends.
    end_at: Option<usize>,
}

impl Thread<'_> {
    /// The summary, unless the app has changed a message that it covers.
    pub(super) async fn summary(self, cx: &mut Context<'_>) -> Result<Option<HistorySummary>> {
        let stored = self.stored_summary(cx).await?;
        let (Some(summary), Some(rows)) = (&stored, self.app_rows()) else { return Ok(stored) };
        let stands = rows.count_through(cx, summary.through.as_ref()).await?.is_some();
        Ok(stored.filter(|_| stands))
    }

    /// Stores a summary if it is of the present history, and reaches further than the stored one.
    pub(super) async fn summarize(
        self,
        cx: &mut Context<'_>,
        through: &SummaryEnd,
        content: &Json,
    ) -> Result<()> {
        self.lock(cx).await?;
        let Some(reach) = self.reach(cx, through).await? else { return Ok(()) };
        if let Some(stored) = self.summary_end(cx).await?
            && self.reach(cx, &stored).await? >= Some(reach)
        {
            return Ok(());
        }
        let summaries = cx.layout.table(Summaries);
        let cells = end_cells(Some(through))
            .set(Col::ID, &self.head_id())
            .set(Col::CONVERSATION, self.conversation)
            .set(Col::CONTENT, content);
        cx.insert(summaries, &[summaries.row(self.owner, &cells)?], OnConflict::Replace).await
    }

    /// Whether the stored summary covers a message that has changed or left history.
    pub(super) async fn has_stale_summary(self, cx: &mut Context<'_>) -> Result<bool> {
        match (self.summary_row(cx).await?, self.app_rows()) {
            (Some(end), Some(rows)) => Ok(rows.count_through(cx, end.as_ref()).await?.is_none()),
            (Some(Some(end)), None) => Ok(self.reach(cx, &end).await?.is_none()),
            _ => Ok(false),
        }
    }

    /// Deletes such a summary, and returns how many that is. The head must be locked.
    pub(super) async fn retire_stale_summary(self, cx: &mut Context<'_>) -> Result<u64> {
        match self.has_stale_summary(cx).await? {
            true => self.remove_summary(cx).await,
            false => Ok(0),
        }
    }

    pub(super) async fn remove_summary(self, cx: &mut Context<'_>) -> Result<u64> {
        let summaries = cx.layout.table(Summaries);
        cx.delete(summaries, summaries.is(Col::ID, &self.head_id())).await
    }

    /// A summary outlasts the built-in messages that a trim removes, unless it was to `keep` none.
    pub(super) async fn summary_after_trim(self, cx: &mut Context<'_>, keep: u32) -> Result<()> {
        if keep == 0 {
            self.remove_summary(cx).await?;
        } else if self.has_stale_summary(cx).await? {
            self.move_summary_end(cx, None).await?;
        }
        Ok(())
    }

    /// Whether a summary is stored, be it stale or not.
    pub(super) async fn has_summary(self, cx: &mut Context<'_>) -> Result<bool> {
        Ok(self.summary_row(cx).await?.is_some())
    }

    /// `None` if the messages through `end` are no longer those that it was made from.
    async fn reach(self, cx: &mut Context<'_>, end: &SummaryEnd) -> Result<Option<Reach>> {
        if let Some(rows) = self.app_rows() {
            let count = rows.count_through(cx, Some(end)).await?;
            return Ok(count.map(|count| (Timestamp::UNIX_EPOCH, count)));
        }
        let Some(entry) = self.entry_of(cx, &end.message).await? else { return Ok(None) };
        Ok(Some((entry.get(Col::CREATED_AT)?, entry.get(Col::SEQ)?)))
    }

    fn select_summary<'t>(self, cx: &Context<'t>) -> Select<'t, Summaries> {
        let summaries = cx.layout.table(Summaries);
        Select::new(summaries, summaries.is(Col::ID, &self.head_id()), 1)
    }

    async fn stored_summary(self, cx: &mut Context<'_>) -> Result<Option<HistorySummary>> {
        let Some(row) = self.select_summary(cx).first(cx).await? else { return Ok(None) };
        let through = end_of(row.get(Col::THROUGH)?, row.get(Col::FINGERPRINT)?);
        Ok(Some(HistorySummary { content: row.get(Col::CONTENT)?, through }))
    }

    /// Where the stored summary ends, if there is one. Its content is not read.
    async fn summary_row(self, cx: &mut Context<'_>) -> Result<Option<Option<SummaryEnd>>> {
        let select = self.select_summary(cx).only(&[Col::ID, Col::THROUGH, Col::FINGERPRINT]);
        let Some(row) = select.first(cx).await? else { return Ok(None) };
        Ok(Some(end_of(row.get(Col::THROUGH)?, row.get(Col::FINGERPRINT)?)))
    }

    async fn summary_end(self, cx: &mut Context<'_>) -> Result<Option<SummaryEnd>> {
        Ok(self.summary_row(cx).await?.flatten())
    }

    async fn move_summary_end(self, cx: &mut Context<'_>, end: Option<&SummaryEnd>) -> Result<()> {
        let summaries = cx.layout.table(Summaries);
        cx.update(summaries, &end_cells(end), summaries.is(Col::ID, &self.head_id()))
            .await
            .map(drop)
    }
}

impl AppRows<'_> {
    /// How many messages history has through `end`, if they are those that it was made from and the
    /// conversation is still its owner's.
    async fn count_through(
        self,
        cx: &mut Context<'_>,
        end: Option<&SummaryEnd>,
    ) -> Result<Option<i64>> {
        let identity = Identity::assume(cx, &self.table.access(), self.thread.owner).await?;
        let count = match (self.gate(cx).await?, end) {
            (None, _) => None,
            (Some(_), None) => Some(0),
            (Some(gate), Some(end)) => {
                let (mut count, mut sum) = (0, Fingerprint::default());
                let add = |_: &Progress, item: Item| {
                    if let Ok(message) = item.message
                        && (count > 0 || message.id == end.message)
                    {
                        (count, sum) = (count + 1, sum + Fingerprint::of(&message));
                    }
                    ControlFlow::Continue(())
                };
                let current = Current::open(cx, self, gate.floor.as_ref()).await?;
                let start = (Progress::default(), Order::NewestFirst);
                Reader::new(current, gate.last_seq).walk(cx, start, CHUNK, add).await?;
                (count > 0 && sum == end.fingerprint).then_some(count)
            }
        };
        identity.restore(cx).await.map(|()| count)
    }
}

impl Trimming {
    pub async fn begin(cx: &mut Context<'_>, thread: Thread<'_>) -> Result<Self> {
        Ok(Self { end: thread.summary_end(cx).await?, passed: Vec::new(), end_at: None })
    }

    /// Takes the next message, from the newest back.
    pub fn pass(&mut self, message: &Result<Message, Unreadable>) {
        let Some(end) = &self.end else { return };
        if message.as_ref().is_ok_and(|message| message.id == end.message) {
            self.end_at = Some(self.passed.len());
        }
        self.passed.push(message.as_ref().map(Fingerprint::of).unwrap_or_default());
    }

    /// Takes all but the newest `kept` messages out of the summary's fingerprint. A summary that is
    /// stale already is deleted, since the trim may remove the only sign of that.
    pub async fn finish(self, cx: &mut Context<'_>, thread: Thread<'_>, kept: usize) -> Result<()> {
        let Some(end) = self.end else { return Ok(()) };
        let from = |at: usize| self.passed.iter().skip(at).copied().sum::<Fingerprint>();
        match self.end_at.filter(|at| from(*at) == end.fingerprint) {
            None => thread.remove_summary(cx).await.map(drop),
            Some(at) if at >= kept => thread.move_summary_end(cx, None).await,
            Some(_) => {
                let end = SummaryEnd { fingerprint: end.fingerprint - from(kept), ..end };
                thread.move_summary_end(cx, Some(&end)).await
            }
        }
    }
}

fn end_of(message: Option<MessageId>, fingerprint: Option<Fingerprint>) -> Option<SummaryEnd> {
    Some(SummaryEnd { message: message?, fingerprint: fingerprint.unwrap_or_default() })
}

fn end_cells(end: Option<&SummaryEnd>) -> Cells<Summaries> {
    Cells::new()
        .set(Col::THROUGH, &end.map(|end| end.message.clone()))
        .set(Col::FINGERPRINT, &end.map(|end| end.fingerprint))
}
