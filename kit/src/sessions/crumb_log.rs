//! What a run's crumbs have been through, by which a reader is told of a gap.

use serde::{Deserialize, Serialize};

use super::NewCrumb;
use super::streams::Head;
use crate::runtime::{ItemId, LeaseMark, LeaseToken};
use crate::{Detail, Error, Result, Unreadable};

/// Keeps the `crumb.*` laws of one run for an implementation, which stores it beside the crumbs and
/// keeps it through a purge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CrumbLog {
    /// Every crumb up to this number has been purged.
    purged: u64,
    /// The first and the last number of each stretch that a retry has withdrawn.
    withdrawn: Vec<(u64, u64)>,
    writer: Option<Writer>,
    /// Only the run that holds a conversation's stream has this. Code that knows no streams ignores it,
    /// and drops it when it purges the run, after which every offset is rightly gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stream: Option<Head>,
}

/// The attempt that appended last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Writer {
    item: ItemId,
    lease: LeaseMark,
    /// The run's last number before this item's first crumb.
    start: u64,
}

impl CrumbLog {
    /// The run's highest number, given the highest that is `stored`.
    pub fn last(&self, stored: u64) -> u64 {
        stored.max(self.purged)
    }

    /// Admits a `batch`, of which the `fresh` crumbs are not stored yet. `attempt` is the leased
    /// inbound item of the run, if it has one, with the lease's token.
    ///
    /// If it returns a number, the store first deletes the crumbs above that.
    pub fn admit(
        &mut self,
        (batch, fresh): (&[NewCrumb], &[&NewCrumb]),
        stored: u64,
        attempt: Option<(ItemId, LeaseToken)>,
    ) -> Result<Option<u64>> {
        let last = self.last(stored);
        if let Some(late) = fresh.first().map(|crumb| crumb.sequence).filter(|first| *first <= last)
        {
            return Err(Error::conflict(format_args!(
                "crumb {late} is new, but the run has reached {last}"
            )));
        }
        let Some((item, token)) = attempt else { return Ok(None) };
        let earlier = self.writer.filter(|writer| writer.item == item);
        let start = earlier.map_or(last, |writer| writer.start);
        self.writer = Some(Writer { item, lease: token.mark(), start });
        // A retry that repeats stored crumbs is giving the same answer again.
        let starts_over = earlier.is_some_and(|writer| writer.lease != token.mark())
            && fresh.len() == batch.len()
            && start < last;
        if starts_over {
            self.withdrawn.retain(|(first, _)| *first <= start);
            self.withdrawn.push((start + 1, last));
        }
        Ok(starts_over.then_some(start))
    }

    /// Notes that every crumb is deleted, the highest of which was `stored`.
    pub fn purge(&mut self, stored: u64) {
        self.purged = self.last(stored);
        self.withdrawn.clear();
    }

    /// Refuses a reader who cannot go on from the number `seen`. One who has seen nothing gets a
    /// note of what was purged, if anything was.
    pub fn check_reader(&self, seen: u64) -> Result<Option<Unreadable>> {
        let gone =
            |why: &str| Error::Gone(Detail::new(format!("{why}; read the run again from 0")));
        if self.withdrawn.iter().any(|(first, last)| (*first..=*last).contains(&seen)) {
            return Err(gone("a retry has withdrawn crumbs that were read"));
        }
        match seen {
            _ if seen >= self.purged => Ok(None),
            0 => Ok(Some(Unreadable::new(format!("1 to {}", self.purged), "they were purged"))),
            _ => Err(gone("the crumbs that come next were purged")),
        }
    }
}
