//! Tells running handlers that a new message has come. One question to the store serves them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tracing::warn;

use super::bursts::{Bursts, Signals};
use super::engine::Engine;
use super::settings::Settings;
use crate::limits::BATCH_ITEMS;
use crate::runtime::{Lease, LeaseToken, Watch};
use crate::{Batch, Result};

/// How often the store is asked while a turn can be interrupted.
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Watches {
    running: HashMap<LeaseToken, (Lease, Arc<Signals>)>,
    next_look: Option<Instant>,
    in_flight: usize,
}

impl Watches {
    /// What the handler of `lease` needs, if the worker hands out bursts.
    pub fn begin(&mut self, settings: &Settings, lease: &Lease) -> Option<Bursts> {
        let bursts = settings.has_bursts().then(|| Bursts::new(settings))?;
        if settings.interrupt_grace.is_some() {
            self.running.insert(lease.token, (lease.clone(), bursts.signals.clone()));
            self.next_look.get_or_insert(Instant::now() + INTERVAL);
        }
        Some(bursts)
    }

    pub fn end(&mut self, token: LeaseToken) {
        self.running.remove(&token);
    }

    pub fn look_now(&mut self) {
        self.next_look = self.next_look.map(|_| Instant::now());
    }

    pub fn next_look(&self) -> Option<Instant> {
        self.next_look
    }
}

impl Engine {
    pub fn watch(&mut self, now: Instant) -> Result<()> {
        let watches = &mut self.watches;
        if watches.next_look.take_if(|due| *due <= now).is_none() || watches.running.is_empty() {
            return Ok(());
        }
        watches.next_look = Some(now + INTERVAL);
        if watches.in_flight == 0 {
            let watched = |(lease, signals): &(Lease, Arc<Signals>)| {
                Some(Watch::new(lease.clone(), signals.listening_after()?))
            };
            for turns in
                Vec::from_iter(watches.running.values().filter_map(watched)).chunks(BATCH_ITEMS)
            {
                watches.in_flight += 1;
                self.calls.watch(Batch::new(turns.iter().cloned())?);
            }
        }
        Ok(())
    }

    pub fn on_watched(&mut self, turns: &[Watch], result: Result<Vec<bool>>) {
        self.watches.in_flight -= 1;
        let answers = result.inspect_err(|error| warn!(%error, "could not look for new messages"));
        for (turn, _) in turns.iter().zip(answers.unwrap_or_default()).filter(|it| it.1) {
            if let Some((_, signals)) = self.watches.running.get(&turn.lease.token) {
                signals.interrupt();
            }
        }
    }
}
