use std::time::Duration;

use storewright::limits::{BATCH_BYTES, BATCH_ITEMS};
use storewright::prelude::*;
use storewright::{ByteSize, Error, Result, time_after};

use super::queues::Row;
use super::{Call, Tables};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, Fenced};

/// The call that completed an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Settle,
    Turn,
}

impl Call<'_> {
    pub async fn claim(&mut self, direction: Direction, request: &ClaimRequest) -> Claims {
        let (f, mut claims) = (self.flaw, Claims::default());
        let (mut chosen, mut bytes) = (Vec::<Row>::new(), 0);
        let mut heads = self.due_heads(direction, &request.queue);
        while chosen.len() < f.limit_unless(ClaimIgnoresLimit, request.limit.get())
            && let Some(head) = heads.pop()
        {
            if self.is_exhausted(&head) && !f.is(VanishedItemNeverDies) {
                if claims.dead.len() == BATCH_ITEMS {
                    break;
                }
                self.gap(SweepRaces).await;
                self.update(head.item.id, |row| row.effects_unknown = true);
                self.bury(&head, &FailureText::vanished());
                let Item { id, owner, conversation, .. } = head.item;
                if !f.is(DeathGoesUnreported) {
                    claims.dead.push(DeadItem::new(
                        id,
                        owner,
                        conversation,
                        FailureText::vanished(),
                    ));
                }
                heads = self.due_heads(direction, &request.queue);
                heads.retain(|head| chosen.iter().all(|taken| taken.item.id != head.item.id));
                continue;
            }
            bytes += head.item.byte_size();
            if bytes > f.limit_unless(ClaimIgnoresBytes, BATCH_BYTES) {
                break;
            }
            chosen.push(head);
        }
        self.gap(ClaimRaces).await;
        claims.claimed = chosen.into_iter().map(|head| self.grant(head, request)).collect();
        claims
    }

    pub async fn renew(&mut self, lease: &Lease, length: Duration) -> Renewal {
        let Some(row) = self.held(Check::Renew, Fenced::Renew, lease) else {
            return Renewal::LeaseLost;
        };
        let end = row.due.map_or(self.now, |(end, _)| end);
        let until = match self.flaw.0 {
            Some(RenewalShortens) => time_after(self.now, length),
            Some(RenewalAddsToTheEnd) => time_after(end, length),
            _ => time_after(self.now, length).max(end),
        };
        self.gap(RenewRaces).await;
        if !self.flaw.is(RenewalIsNotStored) {
            let tick = self.tick();
            self.update(lease.item, |row| row.due = row.due.and(Some((until, tick))));
        }
        Renewal::Until(until)
    }

    pub async fn settle(&mut self, settlement: &Settlement) -> Settled {
        let (f, lease, action) = (self.flaw, settlement.lease(), settlement.action());
        let (id, fenced) = match action {
            Settle::Complete(_) => (lease.item, Fenced::Complete),
            Settle::Retry(..) => (lease.item, Fenced::Retry),
            Settle::GiveUp(_) => (lease.item, Fenced::GiveUp),
            Settle::Release(_) => (lease.item, Fenced::Release),
            other => panic!("this store lacks {other:?}"),
        };
        let Some(row) = self.held(Check::Settle, fenced, lease) else {
            self.note_stopped(lease);
            if f.is(LostLeaseClearsEffects) && settlement.effects() == Effects::None {
                self.update(id, |row| row.effects_unknown = false);
            }
            let Settle::Complete(receipt) = action else { return Settled::LeaseLost };
            let repeats =
                self.repeats(lease, Completion::Settle) && !f.is(RepeatedCompletionIsLost);
            if f.is(if repeats { RepeatReplacesReceipt } else { LostLeaseStoresReceipt }) {
                self.update(id, |row| row.item.receipt = receipt.clone());
            }
            return if repeats { Settled::AlreadyDone } else { Settled::LeaseLost };
        };
        self.gap(SettleRaces).await;
        self.update(id, |row| {
            match settlement.effects() {
                Effects::Unknown if !f.is(EffectsCannotBeSet) => row.effects_unknown = true,
                Effects::None if !f.is(EffectsCannotBeCleared) => {
                    (row.effects_unknown, row.vanished) = (false, false)
                }
                Effects::AsClaimed if matches!(action, Settle::Retry(..)) => {
                    row.effects_unknown &= !f.is(RetryForgetsUnknownEffects);
                }
                _ => {}
            };
        });
        let (error, delay) = match action {
            Settle::Complete(receipt) => {
                self.finish(id, ItemState::Done);
                self.update(id, |row| row.completion = Some((lease.clone(), Completion::Settle)));
                self.wake(&row);
                self.gap(ReceiptTears).await;
                let receipt = receipt.clone().filter(|_| !f.is(ReceiptIsDropped));
                self.update(id, |row| row.item.receipt = receipt);
                return Settled::Done;
            }
            Settle::Release(delay) => {
                let refund = !f.is(ReleaseSpendsAttempt) && !f.is(OnlyFailuresSpendAttempts);
                self.update(id, |row| {
                    row.item.attempts = row.item.attempts.saturating_sub(refund.into());
                    row.effects_unknown &= !f.is(ReleaseForgetsUnknownEffects);
                });
                let delay = if f.is(ReleaseIgnoresDelay) { Duration::ZERO } else { *delay };
                return self.offer_again(&row, delay, f.is(ReleaseGoesToBack));
            }
            Settle::Retry(error, _) if f.is(RetryIgnoresDelay) => (error, Some(Duration::ZERO)),
            Settle::Retry(error, delay) => (error, Some(*delay)),
            Settle::GiveUp(error) => (error, f.is(GiveUpRetries).then_some(Duration::ZERO)),
            other => panic!("this store lacks {other:?}"),
        };
        let mut row = row;
        row.item.attempts += u16::from(f.is(OnlyFailuresSpendAttempts));
        self.update(id, |stored| stored.item.attempts = row.item.attempts);
        let Some(delay) = delay.filter(|_| !self.is_exhausted(&row)) else {
            self.bury(&row, error);
            return Settled::Dead;
        };
        self.fail(id, error);
        let settled = self.offer_again(&row, delay, f.is(RetryIsOvertaken));
        if f.is(RetryKeepsLease) {
            self.update(id, |stored| stored.lease = row.lease);
        }
        settled
    }
}

impl Tables {
    pub fn waiting_behind(&mut self, lease: &Lease, limit: Limit) -> Result<Vec<Item>> {
        let f = self.flaw;
        let head = self.held(Check::WaitingBehind, Fenced::WaitingBehind, lease);
        let head = head.ok_or(Error::LeaseLost)?;
        let later = self.items.iter().filter(|row| row.place > head.place);
        let rows = match f.0 {
            Some(WaitingShowsFinishedItems) => {
                later.filter(|row| row.shares_lane(f, &head)).collect()
            }
            Some(WaitingShowsOtherConversations) => later
                .filter(|row| row.is_in(f, lease.direction, &lease.queue))
                .filter(|row| row.item.owner == lease.owner && row.item.state.is_open())
                .collect(),
            _ => self.behind(&head),
        };
        let mut bytes = 0;
        let rows = rows.into_iter().take(f.limit_unless(WaitingIgnoresLimit, limit.get()));
        let rows = rows.take_while(|row| {
            bytes += row.item.byte_size();
            bytes <= f.limit_unless(WaitingIgnoresBytes, BATCH_BYTES)
        });
        let mut shown = Vec::from_iter(rows.map(|row| self.show(row)));
        let has_steps = self.steps.iter().any(|step| {
            (&step.owner, &step.call.run) == (&lease.owner, &head.item.run())
                && step.created_at >= head.item.created_at
        });
        match &head.seen {
            _ if f.is(ReplaySeesAllThatWaits) => {}
            Some((first, seen)) if *first != lease.token => {
                shown.truncate(shown.iter().take_while(|item| seen.contains(&item.id)).count());
            }
            Some(_)
                if (has_steps && !f.is(ReplaySeesTheLastLook)) || f.is(ReplaySeesTheFirstLook) => {}
            _ => {
                let ids = shown.iter().map(|item| item.id).collect();
                self.update(lease.item, |row| row.seen = Some((lease.token, ids)));
            }
        }
        Ok(shown)
    }

    fn note_stopped(&mut self, lease: &Lease) {
        let (f, Some(row)) = (self.flaw, self.row(lease.item).cloned()) else { return };
        let is_awaited = |(awaited, end): &(Lease, Timestamp)| {
            *end > self.now && (awaited == lease || f.is(AnyLeaseEndsTheWait))
        };
        if row.stopping.as_ref().is_some_and(is_awaited) && !f.is(CancelledLeaseIsNeverHeard) {
            self.update(lease.item, |row| row.stopping = None);
            if let Some(head) = self.lane(&row).first().map(|head| head.item.id) {
                self.update(head, |head| head.due = None);
            }
            self.wake(&row);
        }
    }

    pub fn behind(&self, head: &Row) -> Vec<&Row> {
        self.lane(head).into_iter().filter(|row| row.item.id != head.item.id).collect()
    }

    /// The row that `lease` holds, unless the lease has ended.
    pub fn held(&self, check: Check, call: Fenced, lease: &Lease) -> Option<Row> {
        let (f, row) = (self.flaw, self.row(lease.item)?);
        let mut current = row.lease.clone()?;
        if f.owns(check, &lease.owner, &current.owner) {
            current.owner = lease.owner.clone();
        }
        if f.is(TokenIgnored(call)) {
            current.token = lease.token;
        }
        (current == *lease && !(f.is(RunOutLeaseIsRefused) && self.is_due(row)))
            .then(|| row.clone())
    }

    /// Whether `lease` has completed its item already, in this way.
    pub fn repeats(&self, lease: &Lease, how: Completion) -> bool {
        let completion = self.row(lease.item).and_then(|row| row.completion.as_ref());
        completion.is_some_and(|(first, first_how)| {
            (first == lease || self.flaw.is(AnyLeaseRepeats))
                && (*first_how == how || self.flaw.is(AnyKindOfCompletionRepeats))
        })
    }

    pub fn is_due(&self, row: &Row) -> bool {
        row.due.is_some_and(|(at, _)| match self.flaw.0 {
            Some(LeaseNeverRunsOut) if row.lease.is_some() => false,
            Some(DueOnlyAfterTheInstant) if row.lease.is_some() => at < self.now,
            // Comparing whole seconds.
            Some(LeaseRunsOutEarly) => at <= time_after(self.now, Duration::from_millis(999)),
            _ => at <= self.now,
        })
    }

    /// The heads that a claim could take, with the first to take last.
    fn due_heads(&self, direction: Direction, queue: &QueueName) -> Vec<Row> {
        let f = self.flaw;
        let heads = self.items.iter().filter(|row| {
            let direction = if f.is(ClaimIgnoresDirection) { row.direction } else { direction };
            let queue = if f.is(ClaimIgnoresQueue) { &row.item.queue } else { queue };
            row.due.is_some() && row.is_in(f, direction, queue)
        });
        let mut heads = Vec::from_iter(heads);
        if f.is(DelayedHeadBlocksQueue) {
            let delayed = heads.iter().filter(|row| row.lease.is_none() && !self.is_due(row));
            let first = delayed.map(|row| row.place).min();
            heads.retain(|row| first.is_none_or(|first| row.place < first));
        }
        heads.retain(|row| self.is_due(row));
        heads.sort_by_key(|row| row.due);
        if !f.is(NewestConversationFirst) {
            heads.reverse();
        }
        heads.into_iter().cloned().collect()
    }

    fn grant(&mut self, mut row: Row, request: &ClaimRequest) -> Claim {
        let (f, until) = (self.flaw, time_after(self.now, request.lease));
        // A token that stands for the worker, or for the attempt, is the same when they are.
        let same_token = match f.0 {
            Some(FencedByWorkerName) => row.worker.as_ref() == Some(&request.worker),
            Some(FencedByAttemptNumber) => row.item.attempts == 0,
            _ => false,
        };
        let token = row.last_token.filter(|_| same_token).unwrap_or_else(LeaseToken::generate);
        let lease = Lease::new(row.direction, &row.item, token);
        row.vanished |= row.lease.is_some();
        row.effects_unknown = match f.0 {
            Some(EffectsNeverUnknown) => false,
            Some(EffectsUnknownAfterAnyAttempt) => row.item.attempts > 0,
            _ => row.effects_unknown || row.lease.is_some(),
        };
        row.item.attempts += u16::from(!f.is(OnlyFailuresSpendAttempts));
        (row.lease, row.due) = (Some(lease.clone()), Some((until, self.tick())));
        (row.worker, row.last_token) = (Some(request.worker.clone()), Some(token));
        let mut claim =
            Claim::new(lease, row.item.clone(), until, row.effects_unknown).vanished(row.vanished);
        claim.item.state = ItemState::Leased;
        self.update(row.item.id, |stored| *stored = row);
        claim
    }

    fn is_exhausted(&self, row: &Row) -> bool {
        let spare = u16::from(self.flaw.is(OneAttemptTooMany));
        row.item.attempts >= row.item.max_attempts.get().saturating_add(spare)
    }

    fn offer_again(&mut self, row: &Row, delay: Duration, at_the_back: bool) -> Settled {
        let (at, tick) = (time_after(self.now, delay), self.tick());
        self.update(row.item.id, |row| {
            (row.item.state, row.lease, row.due) = (ItemState::Pending, None, Some((at, tick)));
            row.place = if at_the_back { tick } else { row.place };
        });
        self.wake(row);
        Settled::Pending
    }

    fn fail(&mut self, id: ItemId, error: &FailureText) {
        let stays = self.flaw.is(VanishedAfterAFailure);
        let lossy = self.flaw.is(FailureTextLosesNul);
        let error = if lossy { error.as_str().replace('\0', "").into() } else { error.clone() };
        let error = if self.flaw.is(FailureTextIsNotEvenNear) { "it failed".into() } else { error };
        self.update(id, |row| {
            (row.item.last_error, row.vanished) = (Some(error), row.vanished && stays)
        });
    }

    fn bury(&mut self, row: &Row, error: &FailureText) {
        if self.flaw.is(DeathForgetsUnknownEffects) {
            self.update(row.item.id, |row| row.effects_unknown = false);
        }
        if !self.flaw.is(DeathLosesError) {
            self.fail(row.item.id, error);
        }
        self.finish(row.item.id, ItemState::Dead);
        self.wake(row);
    }
}
