//! Records of usage.

use async_trait::async_trait;

use super::budgets;
use crate::operations::{
    Amount, Budget, BudgetName, Meter, NewReservation, NewUsage, Reservation, Reserved, Usage,
    UsageQuery, UsageStore,
};
use crate::runtime::Order;
use crate::sql::query::{Place, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::{Datum, Misfit, Textual, Value};
use crate::{Feature, Key, Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for Meter {}

impl Datum for Amount {
    fn to_value(&self) -> Value {
        self.get().to_value()
    }

    fn from_value(value: Value) -> Result<Self, Misfit> {
        Self::new(u64::from_value(value)?).map_err(|_| Misfit::wrong_type())
    }
}

impl Stored for Usage {
    type Table = tables::UsageRecords;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::METER, &self.meter)
            .set(Col::KEY, &self.key)
            .set(Col::AMOUNT, &self.amount)
            .set(Col::MODEL, &self.model)
            .set(Col::METADATA, &self.metadata)
            .set(Col::CREATED_AT, &self.created_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            meter: row.get(Col::METER)?,
            key: row.get(Col::KEY)?,
            amount: row.get(Col::AMOUNT)?,
            model: row.get(Col::MODEL)?,
            metadata: row.get(Col::METADATA)?,
            created_at: row.get(Col::CREATED_AT)?,
        })
    }
}

#[async_trait]
impl UsageStore for Optional<'_> {
    async fn record_usage(&self, owner: &Owner, usage: NewUsage) -> Result<Written<Usage>> {
        writing!(self.with(Feature::Usage)?, "record_usage", |cx, owner, usage| {
            cx.decide(
                of(owner).with(Col::METER, &usage.meter).with(Col::KEY, &usage.key),
                |first, now| Ok(Written::first(first, || usage.to_usage(now))),
            )
        })
    }

    async fn usage(
        &self,
        owner: &Owner,
        query: UsageQuery,
        page: PageRequest,
    ) -> Result<Page<Usage>> {
        reading!(self.with(Feature::Usage)?, "usage", |cx, owner, query, page| {
            cx.list_during(
                matching(owner, query),
                query.period,
                (&[Col::CREATED_AT, Col::ID], Order::OldestFirst),
                page,
            )
        })
    }

    async fn usage_total(&self, owner: &Owner, query: UsageQuery) -> Result<Amount> {
        reading!(self.with(Feature::Usage)?, "usage_total", |cx, owner, query| async {
            let table = cx.table::<Usage>();
            let filter = table.during(matching(owner, query).filter(table), query.period);
            Amount::total(cx.total(table, Col::AMOUNT, filter).await?)
        })
    }

    async fn set_budget(&self, owner: &Owner, name: &BudgetName, cap: Amount) -> Result<Budget> {
        writing!(self.with(Feature::Usage)?, "set_budget", |cx, owner, name, cap| {
            budgets::set(cx, owner, name, *cap)
        })
    }

    async fn budget(&self, owner: &Owner, name: &BudgetName) -> Result<Option<Budget>> {
        reading!(self.with(Feature::Usage)?, "budget", |cx, owner, name| {
            budgets::get(cx, owner, name)
        })
    }

    async fn delete_budget(&self, owner: &Owner, name: &BudgetName) -> Result<bool> {
        writing!(self.with(Feature::Usage)?, "delete_budget", |cx, owner, name| {
            budgets::delete(cx, owner, name)
        })
    }

    async fn reserve_budget(&self, owner: &Owner, reservation: NewReservation) -> Result<Reserved> {
        writing!(self.with(Feature::Usage)?, "reserve_budget", |cx, owner, reservation| {
            budgets::reserve(cx, owner, reservation)
        })
    }

    async fn settle_reservation(
        &self,
        owner: &Owner,
        budget: &BudgetName,
        key: &Key,
        spent: Option<Amount>,
    ) -> Result<Written<Reservation>> {
        writing!(
            self.with(Feature::Usage)?,
            "settle_reservation",
            |cx, owner, budget, key, spent| { budgets::settle(cx, owner, (budget, key), *spent) }
        )
    }

    async fn purge_usage(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Feature::Usage)?, "purge_usage", |cx, purge| {
            cx.purge_old(tables::UsageRecords, Col::CREATED_AT, purge)
        })
    }

    async fn purge_reservations(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Feature::Usage)?, "purge_reservations", |cx, purge| {
            cx.purge_ended(tables::Reservations, Col::ENDS_AT, purge)
        })
    }

    async fn erase_usage(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Feature::Usage)?, "erase_usage", |cx, owner, limit| async {
            match cx.erase_owner(&[tables::UsageRecords::ROLE], owner, *limit).await? {
                0 => cx.erase_family((tables::Budgets, tables::Reservations), owner, *limit).await,
                erased => Ok(erased),
            }
        })
    }
}

fn matching<'a>(owner: &'a Owner, query: &UsageQuery) -> Place<'a, tables::UsageRecords> {
    of(owner).with(Col::METER, &query.meter).with_some(Col::MODEL, &query.model)
}
