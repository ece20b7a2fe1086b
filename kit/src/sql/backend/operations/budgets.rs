//! Budgets. A reservation is written under its budget's lock.

use jiff::Timestamp;
use storewright_roles::{BUDGETS, RESERVATIONS, Role};

use crate::operations::{
    Amount, Budget, BudgetName, NewReservation, Reservation, ReservationState, Reserved,
};
use crate::sql::query::{Cx, Place, Stored, of};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Key, Owner, Result, Unreadable, Written};

impl Textual for BudgetName {}
impl Textual for ReservationState {}

impl Stored for Budget {
    const ROLE: &'static Role = &BUDGETS;

    fn cells(&self) -> Cells {
        Cells::new().set("name", &self.name).set("cap", &self.cap).set("spent", &self.spent)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get("name")?,
            cap: row.get("cap")?,
            spent: row.get("spent")?,
            reserved: Amount::default(),
        })
    }
}

impl Stored for Reservation {
    const ROLE: &'static Role = &RESERVATIONS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("budget", &self.budget)
            .set("key", &self.key)
            .set("amount", &self.amount)
            .set("state", &self.state)
            .set("ends_at", &self.ends_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            budget: row.get("budget")?,
            key: row.get("key")?,
            amount: row.get("amount")?,
            state: row.get("state")?,
            ends_at: row.get("ends_at")?,
        })
    }
}

pub(super) async fn set(
    cx: &mut Cx<'_>,
    owner: &Owner,
    name: &BudgetName,
    cap: Amount,
) -> Result<Budget> {
    let rule = |current: Option<&_>, _| Ok(Written::New(Budget::capped(current, name, cap)));
    let budget = cx.decide(of(owner).with("name", name), rule).await?.into_inner();
    Ok(Budget { reserved: held(cx, owner, name).await?.0, ..budget })
}

pub(super) async fn get(
    cx: &mut Cx<'_>,
    owner: &Owner,
    name: &BudgetName,
) -> Result<Option<Budget>> {
    // In this order a settlement between the two reads is counted twice, and never missed.
    let (reserved, _) = held(cx, owner, name).await?;
    Ok(cx.find(of(owner).with("name", name)).await?.map(|it| Budget { reserved, ..it }))
}

pub(super) async fn delete(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<bool> {
    let was_there = cx.remove::<Budget>(of(owner).with("name", name)).await?;
    if was_there {
        cx.remove::<Reservation>(of(owner).with("budget", name)).await?;
    }
    Ok(was_there)
}

pub(super) async fn reserve(
    cx: &mut Cx<'_>,
    owner: &Owner,
    new: &NewReservation,
) -> Result<Reserved> {
    let budget = lock(cx, owner, &new.budget).await?;
    let (reserved, now) = held(cx, owner, &new.budget).await?;
    let budget = budget.map(|it| Budget { reserved, ..it });
    cx.decide(at(owner, (&new.budget, &new.key)), |current, _| {
        new.apply(budget.clone(), current, now)
    })
    .await
}

pub(super) async fn settle(
    cx: &mut Cx<'_>,
    owner: &Owner,
    address: (&BudgetName, &Key),
    spent: Option<Amount>,
) -> Result<Written<Reservation>> {
    let budget = lock(cx, owner, address.0).await?;
    let (current, mut next) = (cx.lock(at(owner, address)).await?, budget.clone());
    let settled = Reservation::settle(next.as_mut().zip(current.as_ref()), spent, cx.now().await?)?;
    match (settled, current, budget.zip(next)) {
        (Written::New(settled), Some(current), Some((budget, next))) => {
            cx.replace(of(owner).with("name", address.0), &budget, &next).await?;
            cx.replace(at(owner, address), &current, &settled).await.map(Written::New)
        }
        (settled, ..) => Ok(settled),
    }
}

/// Locks a budget by writing it. A transaction whose snapshot misses another's reservation then
/// fails, where a lock alone would let it pass the cap.
async fn lock(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<Option<Budget>> {
    let (table, place) = (cx.table::<Budget>(), of(owner).with("name", name));
    cx.touch(table, "cap", place.filter(table)).await?;
    cx.lock(place).await
}

/// What is reserved now, and when that is.
async fn held(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<(Amount, Timestamp)> {
    let (table, now) = (cx.table::<Reservation>(), cx.now().await?);
    let held = of(owner).with("budget", name).with("state", &ReservationState::Held).filter(table);
    let sum = cx.total(table, "amount", held.and(table.ahead("ends_at", now))).await?;
    Ok((Amount::total(sum)?, now))
}

fn at<'a>(owner: &'a Owner, (budget, key): (&BudgetName, &Key)) -> Place<'a> {
    of(owner).with("budget", budget).with("key", key)
}
