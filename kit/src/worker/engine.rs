//! The loop. One task owns all state; handlers, hooks and store calls are tasks that it joins.

use std::collections::{HashMap, VecDeque};
use std::pin::pin;

use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info_span, warn};

use super::backoff::{Setbacks, after};
use super::calls::{Answer, Calls};
use super::held::{Holdings, Stage};
use super::intake::{Ask, Intake};
use super::results::{Outgoing, Output};
use super::{Failure, Summary, Worker};
use crate::limits::BATCH_ITEMS;
use crate::runtime::{Claim, Claims, Lease, LeaseToken, Renewal, WorkerName};
use crate::{Batch, Error, Result};

/// When a run ends by itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    Shutdown,
    Idle,
    Empty,
}

pub(super) struct Engine {
    pub worker: Worker,
    pub calls: Calls,
    pub intake: Intake,
    pub held: Holdings,
    pub outgoing: Outgoing,
    pub hooks: JoinSet<()>,
    pub summary: Summary,
    pub phase: Phase,
    pub setbacks: Setbacks,
    until: Until,
    waiting: VecDeque<Claim>,
    /// An item whose last attempt vanished. It starts once nothing else is held.
    suspect: Option<Claim>,
    suspect_is_running: bool,
    handlers: JoinSet<Result<Output, Failure>>,
    running: HashMap<task::Id, LeaseToken>,
    counted: bool,
    error: Option<Error>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Working,
    /// Running handlers may finish until this instant.
    Draining(Instant),
    /// Calls in flight may finish until this instant, and none is repeated.
    Leaving(Instant),
}

impl Engine {
    pub fn new(worker: Worker, name: WorkerName, until: Until) -> Self {
        Self {
            calls: Calls::new(worker.source.clone(), &worker.settings, name),
            intake: Intake::default(),
            held: Holdings::new(worker.settings.lease),
            outgoing: Outgoing::default(),
            hooks: JoinSet::new(),
            summary: Summary::default(),
            phase: Phase::Working,
            setbacks: Setbacks::default(),
            until,
            waiting: VecDeque::new(),
            suspect: None,
            suspect_is_running: false,
            handlers: JoinSet::new(),
            running: HashMap::new(),
            counted: false,
            error: None,
            worker,
        }
    }

    pub async fn run(mut self) -> Result<Summary> {
        let handle = self.worker.handle();
        let mut woken = pin!(handle.woken());
        let mut timer = pin!(sleep_until(Instant::now()));
        while self.advance(Instant::now())? {
            let due = self.next_due();
            if let Some(due) = due.filter(|due| *due != timer.deadline()) {
                timer.as_mut().reset(due);
            }
            tokio::select! {
                Some(ended) = self.handlers.join_next_with_id() => self.on_handler(ended),
                Some(answer) = self.calls.tasks.join_next() => self.on_answer(answer)?,
                Some(hook) = self.hooks.join_next() => {
                    hook.unwrap_or_else(|_| warn!("the hook for dead items panicked"));
                    self.intake.look_again();
                }
                () = &mut woken => {
                    woken.set(handle.woken());
                    self.intake.look_again();
                }
                () = &mut timer, if due.is_some() => {}
            }
            // Taking all that is ready lets results travel together.
            while let Some(ended) = self.handlers.try_join_next_with_id() {
                self.on_handler(ended);
            }
            while let Some(answer) = self.calls.tasks.try_join_next() {
                self.on_answer(answer)?;
            }
        }
        self.summary.lost += self.held.len() as u64;
        self.error.map_or(Ok(self.summary), Err)
    }

    /// Does all that is due at `now`, and says whether the run goes on.
    fn advance(&mut self, now: Instant) -> Result<bool> {
        if self.worker.handle.is_shut_down() {
            self.stop(now);
        }
        if matches!(self.phase, Phase::Draining(end) if end <= now) {
            self.phase = Phase::Leaving(now + self.worker.settings.lease);
            self.running.clone().into_values().for_each(|token| self.withdraw(token));
        }
        self.keep_leases(now)?;
        self.start_handlers();
        self.send_results(now, !self.handlers.is_empty())?;
        self.claim(now);

        let quiet = self.held.len() + self.calls.tasks.len() + self.handlers.len() == 0;
        let quiet = quiet && self.hooks.is_empty();
        let idle = quiet && self.intake.is_dry();
        if idle && self.until == Until::Empty && self.phase == Phase::Working && !self.counted {
            self.counted = true;
            self.calls.count();
        }
        Ok(match self.phase {
            Phase::Working => !(idle && self.until == Until::Idle),
            Phase::Draining(end) | Phase::Leaving(end) => !quiet && now < end,
        })
    }

    fn next_due(&self) -> Option<Instant> {
        let phase = match self.phase {
            Phase::Working => None,
            Phase::Draining(end) | Phase::Leaving(end) => Some(end),
        };
        let all = [phase, self.intake.next_look(), self.held.next_review(), self.outgoing.due()];
        all.into_iter().flatten().min()
    }

    fn stop(&mut self, now: Instant) {
        if self.phase == Phase::Working {
            self.phase = Phase::Draining(after(now, self.worker.settings.grace));
            for claim in std::mem::take(&mut self.waiting).into_iter().chain(self.suspect.take()) {
                self.withdraw(claim.lease.token);
            }
        }
    }

    /// Ends the worker's part in an unfinished item. A handler may have had effects, so its lease
    /// is left to run out: releasing it would tell the next attempt that there were none.
    fn withdraw(&mut self, token: LeaseToken) {
        let Some(held) = self.held.get_mut(token) else { return };
        match &held.stage {
            Stage::Waiting => {
                self.suspect.take_if(|claim| claim.lease.token == token);
                self.release(token);
            }
            Stage::Running(handler) => {
                warn!(item = %held.lease.item, "cancelling a handler: its lease or grace has ended");
                handler.abort();
                self.lose(token);
            }
            Stage::Finished => {}
        }
    }

    fn keep_leases(&mut self, now: Instant) -> Result<()> {
        let Some(review) = self.held.review(now) else { return Ok(()) };
        review.run_out.into_iter().for_each(|token| self.withdraw(token));
        for leases in review.renew.chunks(BATCH_ITEMS) {
            self.calls.renew(Batch::new(leases.iter().cloned())?);
        }
        Ok(())
    }

    fn start_handlers(&mut self) {
        self.suspect_is_running &= !self.handlers.is_empty();
        while self.handlers.len() < self.worker.settings.concurrency
            && let Some(claim) = self.waiting.pop_front()
        {
            self.start(claim);
        }
        let alone = self.held.len() == 1 && self.handlers.is_empty() && !self.intake.is_asking();
        if let Some(claim) = self.suspect.take_if(|_| alone && self.hooks.is_empty()) {
            self.suspect_is_running = true;
            self.start(claim);
        }
    }

    fn start(&mut self, claim: Claim) {
        let token = claim.lease.token;
        let held = self.held.get_mut(token).filter(|held| matches!(held.stage, Stage::Waiting));
        let Some(held) = held else { return };
        let span = info_span!("job", item = %claim.item.id, attempt = claim.item.attempts);
        let handler = self.handlers.spawn((self.worker.handler)(claim).instrument(span));
        self.running.insert(handler.id(), token);
        held.stage = Stage::Running(handler);
    }

    fn claim(&mut self, now: Instant) {
        self.intake.tick(now);
        let isolating = self.suspect.is_some() || self.suspect_is_running;
        if self.phase != Phase::Working || isolating || self.held.has_overdue(now) {
            return;
        }
        let busy = self.held.len() + self.hooks.len();
        while let Some(ask) = self.intake.ask(&self.worker.settings, busy) {
            self.counted = false;
            self.calls.claim(ask);
        }
    }

    fn on_handler(&mut self, ended: Result<(task::Id, Result<Output, Failure>), JoinError>) {
        let (id, result) = ended.unwrap_or_else(|error| {
            let id = error.id();
            let panic = error.try_into_panic().unwrap_or_else(|_| Box::new("it was cancelled"));
            (id, Err(Failure::panicked(&*panic)))
        });
        if let Some(token) = self.running.remove(&id) {
            self.finish(token, result);
        }
    }

    fn on_answer(&mut self, answer: Result<Answer, JoinError>) -> Result<()> {
        // Only a panic in the store ends a call without an answer.
        match answer.map_err(Error::backend)? {
            Answer::Claimed { ask, sent, result: Ok(claims) } => self.on_claims(ask, sent, claims),
            Answer::Claimed { ask, result: Err(error), .. } => {
                self.intake.failed(ask, Instant::now());
                self.on_error(error);
            }
            Answer::Renewed { leases, sent, result } => self.on_renewals(&leases, sent, result),
            Answer::Settled { batch, failures, result } => {
                self.on_settled(&batch, failures, result)?;
            }
            Answer::Committed { lease, product, failures, result } => {
                self.on_committed(lease, product, failures, result);
            }
            Answer::Counted(Ok(false)) => self.stop(Instant::now()),
            Answer::Counted(Ok(true)) => {}
            Answer::Counted(Err(error)) => self.on_error(error),
        }
        Ok(())
    }

    fn on_claims(&mut self, ask: Ask, sent: Instant, claims: Claims) {
        self.intake.answered(&self.worker.settings, ask, &claims, Instant::now());
        claims.dead.into_iter().for_each(|dead| self.report(dead));
        for claim in claims.claimed {
            self.held.insert(&claim, sent);
            // A second suspect goes back, or it would lose an attempt if the first one crashes.
            if self.phase != Phase::Working || (claim.vanished && self.suspect.is_some()) {
                self.release(claim.lease.token);
            } else if claim.vanished {
                self.suspect = Some(claim);
            } else {
                self.waiting.push_back(claim);
            }
        }
    }

    fn on_renewals(&mut self, leases: &[Lease], sent: Instant, result: Result<Vec<Renewal>>) {
        let renewals = match result {
            Ok(renewals) => renewals,
            Err(error) => return warn!(%error, "could not renew leases"),
        };
        for (lease, renewal) in leases.iter().zip(renewals) {
            let kept = renewal != Renewal::LeaseLost;
            self.held.renewed(lease.token, kept.then(|| sent + self.worker.settings.lease));
            if !kept {
                self.withdraw(lease.token);
            }
        }
    }

    fn on_error(&mut self, error: Error) {
        warn!(%error, "could not look for work");
        let outlasted = matches!(error, Error::Backend(_)) && self.until == Until::Shutdown;
        if !error.is_retryable() && !outlasted {
            self.error.get_or_insert(error);
            self.stop(Instant::now());
        }
    }
}
