//! Where a stream has got to, and the rules by which it goes on.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::{StreamBatch, StreamChange, StreamEvent, StreamOffset, TurnEnd};
use crate::backend::Standing;
use crate::runtime::{ItemId, Lease, LeaseMark, QueueName};
use crate::{Detail, Error, Result, RunId};

/// The state of one conversation's stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::sessions) struct Head {
    /// Random, so that an offset of an erased stream fits no later one.
    epoch: u64,
    last: u64,
    /// The last number at which no turn was in progress. A reader who starts here sees only whole turns.
    quiet: u64,
    turns: Vec<OpenTurn>,
}

/// A turn that has started and has no end yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct OpenTurn {
    item: ItemId,
    run: RunId,
    queue: QueueName,
    is_child: bool,
    /// The attempt whose parts the readers hold. There is none after a reset.
    attempt: Option<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Attempt {
    lease: LeaseMark,
    batches: u64,
}

pub(super) type Standings = HashMap<ItemId, Standing>;

impl Head {
    /// A stream whose first event will follow the number `last`.
    pub(super) fn new(last: u64) -> Self {
        // It fits a double, in case an app's column keeps JSON's numbers as those.
        Self { epoch: fastrand::u64(1..1 << 52), last, quiet: last, turns: Vec::new() }
    }

    pub(super) fn last(&self) -> StreamOffset {
        StreamOffset::new(self.epoch, self.last)
    }

    pub(super) fn quiet(&self) -> StreamOffset {
        StreamOffset::new(self.epoch, self.quiet)
    }

    /// The items of the turns in progress.
    pub(super) fn items(&self) -> Vec<ItemId> {
        self.turns.iter().map(|turn| turn.item).collect()
    }

    /// Where a reader who asks for what comes `after` starts, given what has been `purged`.
    pub(super) fn place(&self, after: Option<StreamOffset>, purged: u64) -> Result<StreamOffset> {
        match after {
            None => Ok(self.quiet()),
            Some(StreamOffset::START) => Ok(StreamOffset::new(self.epoch, purged)),
            Some(at)
                if at.epoch() == self.epoch && (purged..=self.last).contains(&at.sequence()) =>
            {
                Ok(at)
            }
            Some(_) => Err(gone()),
        }
    }

    /// How many batches are stored of the attempt under `lease`.
    pub(super) fn batches_of(&self, lease: &Lease) -> u64 {
        let mut attempts = self.turns.iter().filter_map(|turn| turn.attempt);
        attempts.find(|it| it.lease == lease.token.mark()).map_or(0, |it| it.batches)
    }

    /// Starts the turn of the leased item, unless an earlier attempt has.
    pub(super) fn start(&mut self, lease: &Lease, run: RunId) -> Option<Entry> {
        if self.turns.iter().any(|turn| turn.item == lease.item) {
            return None;
        }
        let Lease { item, queue, is_child, .. } = lease.clone();
        let turn = OpenTurn { item, run, queue, is_child, attempt: None };
        self.turns.push(turn.clone());
        Some(self.next(&turn, StreamChange::Start))
    }

    /// Adds the next batch of a turn that has started.
    pub(super) fn add(&mut self, lease: &Lease, batch: &StreamBatch) -> Vec<Entry> {
        let Some(turn) = self.turns.iter_mut().find(|turn| turn.item == lease.item) else {
            return Vec::new();
        };
        let batches = batch.number().saturating_add(1);
        turn.attempt = Some(Attempt { lease: lease.token.mark(), batches });
        let turn = turn.clone();
        batch.parts().iter().map(|part| self.next(&turn, part.clone().into())).collect()
    }

    /// Whether [`catch_up`](Self::catch_up) would add anything.
    pub(super) fn is_behind(&self, standings: &Standings) -> bool {
        self.turns.iter().any(|turn| turn.news(standings) != (false, None))
    }

    /// Resets each turn whose attempt is over, and ends each that is over itself.
    pub(super) fn catch_up(&mut self, standings: &Standings) -> Vec<Entry> {
        let mut entries = Vec::new();
        for mut turn in std::mem::take(&mut self.turns) {
            let (is_reset, end) = turn.news(standings);
            if is_reset {
                turn.attempt = None;
                entries.push(self.next(&turn, StreamChange::Reset));
            }
            match end {
                Some(end) => entries.push(self.next(&turn, StreamChange::End(end))),
                None => self.turns.push(turn),
            }
        }
        if self.turns.is_empty() {
            self.quiet = self.last;
        }
        entries
    }

    fn next(&mut self, turn: &OpenTurn, change: StreamChange) -> Entry {
        self.last = self.last.saturating_add(1);
        let (run, queue) = (turn.run.clone(), turn.queue.clone());
        let event = StreamEvent::new(self.last(), turn.item, run, queue, turn.is_child, change);
        Entry { event, quiet: self.quiet() }
    }
}

impl OpenTurn {
    /// Whether its readers must drop what they hold, and how it has ended if it has.
    fn news(&self, standings: &Standings) -> (bool, Option<TurnEnd>) {
        let is_replaced_by = |lease| self.attempt.is_some_and(|it| Some(it.lease) != lease);
        match standings.get(&self.item) {
            Some(Standing::Open(holder)) => (is_replaced_by(*holder), None),
            // An attempt that streamed nothing may have committed another answer.
            Some(Standing::Done(by)) => (is_replaced_by(*by), Some(TurnEnd::Done)),
            Some(Standing::Dead) => (false, Some(TurnEnd::Dead)),
            Some(Standing::Cancelled) => (false, Some(TurnEnd::Cancelled)),
            None => (false, Some(TurnEnd::Unknown)),
        }
    }
}

pub(super) fn gone() -> Error {
    Error::Gone(Detail::new(
        "the stream was purged or erased at this offset; follow it with no offset, and read the history again",
    ))
}
