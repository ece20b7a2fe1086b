use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use super::Operations;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{
    Amount, Budget, BudgetName, Meter, NewReservation, NewUsage, Reservation, ReservationState,
    Reserved, Usage, UsageQuery, UsageStore,
};
use crate::runtime::Order;
use crate::{Key, Limit, Owner, Page, PageRequest, Purge, Result, Written};

impl Filed for Usage {
    type Key = (Meter, Key);
    type Place = (Timestamp, Uuid);

    fn key(&self) -> Self::Key {
        (self.meter.clone(), self.key.clone())
    }

    fn place(&self) -> Self::Place {
        (self.created_at, self.id)
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("meter", Some(&self.meter)), facet("model", self.model.as_ref())]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.created_at)
    }
}

impl Filed for Budget {
    type Key = BudgetName;
    type Place = BudgetName;

    fn key(&self) -> Self::Key {
        self.name.clone()
    }

    fn place(&self) -> Self::Place {
        self.key()
    }
}

impl Filed for Reservation {
    type Key = (BudgetName, Key);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.budget.clone(), self.key.clone())
    }

    fn place(&self) -> Self::Place {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![
            facet("budget", Some(&self.budget)),
            facet("held", Some(&self.budget).filter(|_| self.state == ReservationState::Held)),
        ]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.ends_at)
    }
}

fn facets(query: &UsageQuery) -> Vec<Option<Facet>> {
    vec![facet("meter", Some(&query.meter)), facet("model", query.model.as_ref())]
}

impl Operations {
    fn budget(&self, owner: &Owner, name: &BudgetName, now: Timestamp) -> Result<Option<Budget>> {
        let held =
            self.reservations.all(owner, [facet("held", Some(name))]).filter(|it| it.is_held(now));
        let reserved = Amount::total(held.map(|it| u128::from(it.amount.get())).sum())?;
        Ok(self.budgets.get(owner, name).map(|it| Budget { reserved, ..it.clone() }))
    }
}

#[async_trait]
impl UsageStore for MemoryStore {
    async fn record_usage(&self, owner: &Owner, usage: NewUsage) -> Result<Written<Usage>> {
        self.operations(|data, now| {
            data.usage.decide(owner, &(usage.meter.clone(), usage.key.clone()), |first| {
                Ok(Written::first(first, || usage.to_usage(now)))
            })
        })
    }

    async fn usage(
        &self,
        owner: &Owner,
        query: UsageQuery,
        page: PageRequest,
    ) -> Result<Page<Usage>> {
        self.operations(|data, _| {
            let wanted = |usage: &Usage| query.period.contains(usage.created_at);
            data.usage.page_where(
                (&query, Order::OldestFirst),
                owner,
                facets(&query),
                &page,
                wanted,
            )
        })
    }

    async fn usage_total(&self, owner: &Owner, query: UsageQuery) -> Result<Amount> {
        self.operations(|data, _| {
            let all = data
                .usage
                .all(owner, facets(&query))
                .filter(|it| query.period.contains(it.created_at));
            Amount::total(all.map(|it| u128::from(it.amount.get())).sum())
        })
    }

    async fn set_budget(&self, owner: &Owner, name: &BudgetName, cap: Amount) -> Result<Budget> {
        self.operations(|data, now| {
            let current = data.budget(owner, name, now)?;
            Ok(data.budgets.put(owner, Budget::capped(current.as_ref(), name, cap)))
        })
    }

    async fn budget(&self, owner: &Owner, name: &BudgetName) -> Result<Option<Budget>> {
        self.operations(|data, now| data.budget(owner, name, now))
    }

    async fn delete_budget(&self, owner: &Owner, name: &BudgetName) -> Result<bool> {
        self.operations(|data, _| {
            data.reservations.remove_with(owner, facet("budget", Some(name)), usize::MAX);
            Ok(data.budgets.remove(owner, name).is_some())
        })
    }

    async fn reserve_budget(&self, owner: &Owner, reservation: NewReservation) -> Result<Reserved> {
        self.operations(|data, now| {
            let budget = data.budget(owner, &reservation.budget, now)?;
            let address = (reservation.budget.clone(), reservation.key.clone());
            data.reservations
                .decide(owner, &address, |current| reservation.apply(budget, current, now))
        })
    }

    async fn settle_reservation(
        &self,
        owner: &Owner,
        budget: &BudgetName,
        key: &Key,
        spent: Option<Amount>,
    ) -> Result<Written<Reservation>> {
        self.operations(|data, now| {
            let (address, mut next) =
                ((budget.clone(), key.clone()), data.budgets.get(owner, budget).cloned());
            let rule =
                |current: Option<&_>| Reservation::settle(next.as_mut().zip(current), spent, now);
            let settled = data.reservations.decide(owner, &address, rule)?;
            if let Some(next) = next {
                data.budgets.put(owner, next);
            }
            Ok(settled)
        })
    }

    async fn purge_usage(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.usage.purge(&purge).len() as u64))
    }

    async fn purge_reservations(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, now| Ok(data.reservations.purge_ended(&purge, now)))
    }

    async fn erase_usage(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| {
            Ok(match data.usage.erase(owner, limit) {
                0 => data.budgets.erase_after(&mut data.reservations, owner, limit),
                erased => erased,
            })
        })
    }
}
