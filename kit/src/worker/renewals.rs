//! Keeping leases, and noticing that one has ended.

use tokio::time::Instant;
use tracing::warn;

use super::engine::Engine;
use super::held::Stage;
use super::source::Batching;
use crate::limits::BATCH_ITEMS;
use crate::runtime::{Lease, LeaseToken, Renewal};
use crate::{Batch, ErrorKind, Result};

impl Engine {
    pub fn keep_leases(&mut self, now: Instant) -> Result<()> {
        if let Some(leases) = self.held.check(now).filter(|_| self.checks_in_flight == 0) {
            for leases in leases.chunks(BATCH_ITEMS) {
                self.checks_in_flight += 1;
                self.calls.check(Batch::new(leases.iter().cloned())?);
            }
        }
        let Some(review) = self.held.review(now) else { return Ok(()) };
        review.run_out.into_iter().for_each(|token| self.on_run_out(token));
        let (size, batching) = match self.worker.source.has_batches() {
            true => (BATCH_ITEMS, Batching::Batched),
            false => (1, Batching::Alone),
        };
        for leases in review.renew.chunks(size) {
            self.calls.renew(Batch::new(leases.iter().cloned())?, batching);
        }
        Ok(())
    }

    pub fn on_renewals(
        &mut self,
        leases: &[Lease],
        (batching, sent): (Batching, Instant),
        result: Result<Vec<Option<Renewal>>>,
    ) {
        let renewals = match result {
            Ok(renewals) => renewals,
            Err(error) => {
                if let ([lease], Batching::Alone, Some(ErrorKind::TimedOut)) =
                    (leases, batching, error.kind())
                {
                    self.note_locked_out(lease.token);
                }
                return warn!(%error, "could not renew leases");
            }
        };
        for (lease, renewal) in leases.iter().zip(renewals) {
            match renewal {
                Some(Renewal::LeaseLost) => self.on_ended(lease.token),
                Some(_) => self.held.renewed(lease.token, Some(sent + self.worker.settings.lease)),
                None => {
                    self.note_locked_out(lease.token);
                    self.calls.renew(lease.clone().into(), Batching::Alone);
                }
            }
        }
    }

    /// A failed check is not repeated, since the next renewal also reports an ended lease.
    pub fn on_checked(&mut self, leases: &[Lease], result: Result<Vec<bool>>) {
        self.checks_in_flight -= 1;
        let ended = leases.iter().zip(result.unwrap_or_default()).filter(|(_, is_held)| !is_held);
        ended.for_each(|(lease, _)| self.on_ended(lease.token));
    }

    pub fn note_locked_out(&mut self, token: LeaseToken) {
        if let Some(held) = self.held.get_mut(token) {
            held.is_locked_out = true;
        }
    }

    fn on_ended(&mut self, token: LeaseToken) {
        self.held.renewed(token, None);
        self.stop_item(token);
    }

    /// Nothing is sent for a handler that was running: its attempt counts, as one that vanished.
    fn on_run_out(&mut self, token: LeaseToken) {
        self.stop_item(token);
        if self.held.get_mut(token).is_some_and(|held| !matches!(held.stage, Stage::Released)) {
            self.lose(token);
        }
    }
}
