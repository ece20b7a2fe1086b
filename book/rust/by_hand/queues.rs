use std::time::Duration;

use storewright::prelude::*;
use storewright::{Error, Result, async_trait};

use super::items::{self, ItemRow};
use super::kv::Tx;
use super::{RedbStore, deliveries, leases};

#[async_trait]
impl QueueStore for RedbStore {
    async fn enqueue(
        &self,
        direction: Direction,
        owner: &Owner,
        items: Batch<NewItem>,
    ) -> Result<Vec<Written<ItemId>>> {
        let owner = owner.clone();
        self.step(move |tx| items::enqueue(tx, direction, &owner, &items)).await
    }

    async fn claim(&self, direction: Direction, request: ClaimRequest) -> Result<Claims> {
        self.step(move |tx| leases::claim(tx, direction, &request)).await
    }

    async fn renew(&self, leases: Batch<Lease>, length: Duration) -> Result<Vec<Renewal>> {
        self.step(move |tx| {
            let renew = |lease: &Lease| {
                let rule = |entry: &mut QueueEntry, now| entry.renew(lease, length, now);
                leases::apply(tx, lease, Renewal::LeaseLost, rule)
            };
            leases.iter().map(renew).collect()
        })
        .await
    }

    async fn settle(&self, settlements: Batch<Settlement>) -> Result<Vec<Settled>> {
        self.step(move |tx| {
            let settle = |one: &Settlement| {
                let rule = |entry: &mut QueueEntry, now| entry.settle(one, now);
                leases::apply(tx, one.lease(), Settled::LeaseLost, rule)
            };
            settlements.iter().map(settle).collect()
        })
        .await
    }

    async fn waiting_behind(&self, lease: &Lease, limit: Limit) -> Result<Vec<Item>> {
        let lease = lease.clone();
        self.step(move |tx| leases::waiting_behind(tx, &lease, limit)).await
    }

    async fn item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<Option<Item>> {
        let owner = owner.clone();
        self.step(move |tx| {
            items::find(tx, direction, &owner, id)?.map(|row| shown(tx, &row)).transpose()
        })
        .await
    }

    async fn items(
        &self,
        owner: &Owner,
        query: ItemQuery,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        let scope = owner.into();
        self.step(move |tx| list(tx, &scope, &query, &page)).await
    }

    async fn dead_items(
        &self,
        direction: Direction,
        scope: &Scope,
        queue: &QueueName,
        page: PageRequest,
    ) -> Result<Page<Item>> {
        let (scope, query) =
            (scope.clone(), ItemQuery::new(direction, queue.clone(), ItemState::Dead));
        self.step(move |tx| list(tx, &scope, &query, &page)).await
    }

    async fn cancel_item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<bool> {
        let owner = owner.clone();
        self.step(move |tx| {
            let mut row = required(tx, direction, &owner, id)?;
            let cancelled = row.entry.cancel(tx.now);
            if cancelled {
                items::save(tx, &row)?;
            }
            Ok(cancelled)
        })
        .await
    }

    async fn requeue_item(&self, direction: Direction, owner: &Owner, id: ItemId) -> Result<bool> {
        let owner = owner.clone();
        self.step(move |tx| {
            let mut entry = required(tx, direction, &owner, id)?.entry;
            let requeued = entry.requeue();
            if requeued {
                items::push(tx, entry)?;
            }
            Ok(requeued)
        })
        .await
    }

    async fn queue_stats(
        &self,
        direction: Direction,
        scope: &Scope,
        queue: &QueueName,
    ) -> Result<QueueStats> {
        let open = items::in_state(direction, scope, queue, ItemState::Pending);
        let dead = items::in_state(direction, scope, queue, ItemState::Dead);
        self.step(move |tx| {
            let mut stats = QueueStats::default();
            for row in tx.scan::<ItemRow>(&open)? {
                let entry = row?.entry;
                let item = entry.item_at(tx.now);
                stats.ready += u64::from(entry.is_due(tx.now));
                stats.pending += u64::from(item.state == ItemState::Pending);
                stats.leased += u64::from(item.state == ItemState::Leased);
                let age = |since| tx.now.duration_since(since).try_into().unwrap_or_default();
                stats.oldest_age = stats.oldest_age.max(entry.waiting_since(tx.now).map(age));
            }
            stats.dead = tx.count(&dead)?;
            Ok(stats)
        })
        .await
    }

    async fn purge_items(
        &self,
        direction: Direction,
        what: QueuePurge,
        purge: Purge,
    ) -> Result<u64> {
        self.step(move |tx| {
            tx.purge(
                &items::purgeable(direction, what),
                &purge,
                |tx, mut row: ItemRow| match what {
                    QueuePurge::Finished | QueuePurge::Dead => tx.remove(&row),
                    QueuePurge::Payloads => {
                        row.entry.drop_payload();
                        tx.put(&row)
                    }
                    _ => Err(Error::not_configured(format_args!("a purge of {what:?}"))),
                },
            )
        })
        .await
    }

    async fn record_deliveries(
        &self,
        owner: &Owner,
        reports: Batch<DeliveryReport>,
    ) -> Result<Vec<Written<Delivery>>> {
        let owner = owner.clone();
        self.step(move |tx| reports.iter().map(|one| deliveries::record(tx, &owner, one)).collect())
            .await
    }

    async fn purge_deliveries(&self, purge: Purge) -> Result<u64> {
        self.step(move |tx| deliveries::purge(tx, &purge)).await
    }
}

fn required(tx: &Tx, direction: Direction, owner: &Owner, id: ItemId) -> Result<ItemRow> {
    items::find(tx, direction, owner, id)?.ok_or_else(|| Error::not_found("item"))
}

fn list(tx: &Tx, scope: &Scope, query: &ItemQuery, page: &PageRequest) -> Result<Page<Item>> {
    let index = items::in_state(query.direction, scope, &query.queue, query.state);
    tx.page(&index, Order::OldestFirst, page, |row| {
        Ok(Some(shown(tx, &row)?).filter(|item| item.state == query.state))
    })
}

fn shown(tx: &Tx, row: &ItemRow) -> Result<Item> {
    let mut item = row.entry.item_at(tx.now);
    item.deliveries = deliveries::of(tx, &item)?.into_iter().map(|row| row.delivery).collect();
    Ok(item)
}
