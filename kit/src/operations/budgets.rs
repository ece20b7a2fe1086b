use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Amount;
use crate::backend::RuleOutcome;
use crate::limits::KEY_BYTES;
use crate::rows::Record;
use crate::types::Textual;
use crate::types::keys::text_id;
use crate::{Error, Key, Result, Written, time_after};

text_id!(
    /// Names a budget within its owner. For a cap that renews, name the period in it:
    /// `tokens/2026-12`. 1 to 512 bytes.
    BudgetName, "budget", KEY_BYTES
);

/// A cap, and what counts against it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = budgets, generated_id)]
#[non_exhaustive]
pub struct Budget {
    /// Its name.
    pub name: BudgetName,
    /// The most that may be spent and reserved together.
    pub cap: Amount,
    /// What its reservations were settled with.
    pub spent: Amount,
    /// What is held by those that have not ended or expired.
    #[record(skip)]
    pub reserved: Amount,
}

/// Where a reservation is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReservationState {
    /// It has not been ended. It counts until it expires.
    Held,
    /// Its amount was spent.
    Settled,
    /// Nothing was.
    Released,
}

impl Textual for ReservationState {}

/// An amount to set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewReservation {
    /// Its budget.
    pub budget: BudgetName,
    /// Names it there.
    pub key: Key,
    /// The most that the work is expected to cost.
    pub amount: Amount,
    /// How long it is held unless it is ended.
    pub lifetime: Duration,
}

/// A stored reservation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Record)]
#[record(table = reservations, generated_id)]
#[non_exhaustive]
pub struct Reservation {
    /// Its budget.
    pub budget: BudgetName,
    /// Names it there.
    pub key: Key,
    /// What is held, or once it is settled, what was spent.
    pub amount: Amount,
    /// Where it is in its life.
    pub state: ReservationState,
    /// When it expires, or when it was ended.
    pub ends_at: Timestamp,
}

/// What asking for a reservation did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use = "the budget may have refused it"]
pub enum Reserved {
    /// It is held, by this call or by an earlier one with its key.
    Granted(Reservation),
    /// It does not fit this budget, and nothing was written.
    Refused(Budget),
    /// Its key was settled already, so the work has been done.
    Settled(Reservation),
}

impl Budget {
    /// The budget `name` with this cap, in place of `current`.
    pub fn capped(current: Option<&Self>, name: &BudgetName, cap: Amount) -> Self {
        let (spent, reserved) = current.map(|it| (it.spent, it.reserved)).unwrap_or_default();
        Self { name: name.clone(), cap, spent, reserved }
    }

    /// What can still be reserved.
    pub fn available(&self) -> u64 {
        self.cap.get().saturating_sub(self.spent.get() + self.reserved.get())
    }
}

impl NewReservation {
    /// A reservation that lasts ten minutes.
    pub fn new(budget: BudgetName, key: Key, amount: Amount) -> Self {
        Self { budget, key, amount, lifetime: Duration::from_mins(10) }
    }

    /// Sets its [`lifetime`](Self#structfield.lifetime).
    #[must_use]
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// What it does at `now` in `budget`, where its key has `current`. A store keeps the
    /// reservation in [`Reserved::Granted`]. A key that was released or has expired starts afresh,
    /// and one that is held grows to the larger amount if that fits.
    pub fn apply(
        &self,
        budget: Option<Budget>,
        current: Option<&Reservation>,
        now: Timestamp,
    ) -> Result<Reserved> {
        let budget = budget.ok_or_else(|| Error::not_found("budget"))?;
        Ok(match current.cloned() {
            Some(it) if it.is_held(now) => {
                match self.amount.get().saturating_sub(it.amount.get()) {
                    0 => Reserved::Granted(it),
                    more if more > budget.available() => Reserved::Refused(budget),
                    _ => Reserved::Granted(Reservation { amount: self.amount, ..it }),
                }
            }
            Some(it) if it.state == ReservationState::Settled => Reserved::Settled(it),
            _ if self.amount.get() > budget.available() => Reserved::Refused(budget),
            _ => Reserved::Granted(Reservation {
                budget: budget.name,
                key: self.key.clone(),
                amount: self.amount,
                state: ReservationState::Held,
                ends_at: time_after(now, self.lifetime),
            }),
        })
    }
}

impl Reservation {
    /// Whether it counts against its budget at `now`.
    pub(crate) fn is_held(&self, now: Timestamp) -> bool {
        self.state == ReservationState::Held && now < self.ends_at
    }

    /// What ending a reservation does at `now`, to it and to its budget.
    pub fn settle(
        current: Option<(&mut Budget, &Self)>,
        spent: Option<Amount>,
        now: Timestamp,
    ) -> Result<Written<Self>> {
        let (budget, it) = current.ok_or_else(|| Error::not_found("reservation"))?;
        Ok(match spent {
            _ if it.state == ReservationState::Settled => Written::Existing(it.clone()),
            None if it.state == ReservationState::Released => Written::Existing(it.clone()),
            None => {
                Written::New(Self { state: ReservationState::Released, ends_at: now, ..it.clone() })
            }
            Some(amount) => {
                budget.spent = Amount::new(budget.spent.get() + amount.get())?;
                Written::New(Self {
                    amount,
                    state: ReservationState::Settled,
                    ends_at: now,
                    ..it.clone()
                })
            }
        })
    }
}

impl RuleOutcome<Reservation> for Reserved {
    fn kept(&mut self) -> Option<&mut Reservation> {
        if let Self::Granted(reservation) = self { Some(reservation) } else { None }
    }
}
