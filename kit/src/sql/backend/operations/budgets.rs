//! Budgets. A reservation is written under its budget's lock.

use jiff::Timestamp;

use crate::operations::{
    Amount, Budget, BudgetName, NewReservation, Reservation, ReservationState, Reserved,
};
use crate::sql::query::{Cx, Place, Stored, of};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Key, Owner, Result, Unreadable, Written};

impl Textual for BudgetName {}
impl Textual for ReservationState {}

impl Stored for Budget {
    type Table = tables::Budgets;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::NAME, &self.name)
            .set(Col::CAP, &self.cap)
            .set(Col::SPENT, &self.spent)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            name: row.get(Col::NAME)?,
            cap: row.get(Col::CAP)?,
            spent: row.get(Col::SPENT)?,
            reserved: Amount::default(),
        })
    }
}

impl Stored for Reservation {
    type Table = tables::Reservations;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::BUDGET, &self.budget)
            .set(Col::KEY, &self.key)
            .set(Col::AMOUNT, &self.amount)
            .set(Col::STATE, &self.state)
            .set(Col::ENDS_AT, &self.ends_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            budget: row.get(Col::BUDGET)?,
            key: row.get(Col::KEY)?,
            amount: row.get(Col::AMOUNT)?,
            state: row.get(Col::STATE)?,
            ends_at: row.get(Col::ENDS_AT)?,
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
    let budget = cx.decide(of(owner).with(Col::NAME, name), rule).await?.into_inner();
    Ok(Budget { reserved: held(cx, owner, name).await?.0, ..budget })
}

pub(super) async fn get(
    cx: &mut Cx<'_>,
    owner: &Owner,
    name: &BudgetName,
) -> Result<Option<Budget>> {
    // In this order a settlement between the two reads is counted twice, and never missed.
    let (reserved, _) = held(cx, owner, name).await?;
    Ok(cx.find(of(owner).with(Col::NAME, name)).await?.map(|it| Budget { reserved, ..it }))
}

pub(super) async fn delete(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<bool> {
    let was_there = cx.remove::<Budget>(of(owner).with(Col::NAME, name)).await?;
    if was_there {
        cx.remove::<Reservation>(of(owner).with(Col::BUDGET, name)).await?;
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
            cx.replace(of(owner).with(Col::NAME, address.0), &budget, &next).await?;
            cx.replace(at(owner, address), &current, &settled).await.map(Written::New)
        }
        (settled, ..) => Ok(settled),
    }
}

/// Locks a budget by writing it. A transaction whose snapshot misses another's reservation then
/// fails, where a lock alone would let it pass the cap.
async fn lock(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<Option<Budget>> {
    let (table, place) = (cx.table::<Budget>(), of(owner).with(Col::NAME, name));
    cx.touch(table, Col::CAP, place.filter(table)).await?;
    cx.lock(place).await
}

/// What is reserved now, and when that is.
async fn held(cx: &mut Cx<'_>, owner: &Owner, name: &BudgetName) -> Result<(Amount, Timestamp)> {
    let (table, now) = (cx.table::<Reservation>(), cx.now().await?);
    let held =
        of(owner).with(Col::BUDGET, name).with(Col::STATE, &ReservationState::Held).filter(table);
    let sum = cx.total(table, Col::AMOUNT, held.and(table.ahead(Col::ENDS_AT, now))).await?;
    Ok((Amount::total(sum)?, now))
}

fn at<'a>(owner: &'a Owner, (budget, key): (&BudgetName, &Key)) -> Place<'a, tables::Reservations> {
    of(owner).with(Col::BUDGET, budget).with(Col::KEY, key)
}
