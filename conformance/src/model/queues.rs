//! The calls of `QueueStore`.

use std::time::Duration;

use serde_json::{Value, json};
use storewright::Result;
use storewright::prelude::*;

use super::plan::Tolerance;
use super::side::{Side, Store, batch, known, walk};
use super::step::*;
use super::world::{limit, receipt};

impl Side<'_> {
    pub async fn queue_call(
        &mut self,
        store: &Store,
        call: &QueueCall,
        tolerance: &Tolerance,
    ) -> Result<Value> {
        let world = self.world;
        Ok(match *call {
            QueueCall::Enqueue(to, owner, ref items) => {
                let items = batch(items, |item| world.item(owner, item))?;
                let ids = store.enqueue(to, world.owner(owner), items).await?;
                self.view.enqueued(to, world.owner(owner), &ids)
            }
            QueueCall::Claim { from, queue, limit: most, lease } => {
                let request = ClaimRequest::new(world.queue(queue).clone(), "model".parse()?);
                let claims = store.claim(from, request.limit(limit(most)?).lease(lease.into()));
                self.claims(from, claims.await?, tolerance)
            }
            QueueCall::Renew(ref leases, length) => {
                let renewals = store.renew(batch(leases, |one| self.lease(*one))?, length.into());
                let show = |renewal| match renewal {
                    Renewal::Until(end) => self.view.show(&json!({"expires_at": end})),
                    Renewal::LeaseLost => "LeaseLost".into(),
                };
                renewals.await?.into_iter().map(show).collect()
            }
            QueueCall::Settle(ref endings) => {
                let settlements =
                    batch(endings, |(lease, ending)| self.settlement(*lease, *ending))?;
                store.settle(settlements).await?.iter().map(|one| format!("{one:?}")).collect()
            }
            QueueCall::WaitingBehind { lease, limit: most } => {
                let lease = self.lease(lease)?;
                let waiting = store.waiting_behind(&lease, limit(most)?).await?;
                self.view.meet(lease.direction, &waiting);
                self.view.show(&waiting)
            }
            QueueCall::Item(item) => {
                let (direction, owner, id) = self.item(item)?;
                self.view.show(&store.item(direction, owner, id).await?)
            }
            QueueCall::Items { of, owner, queue, state, limit } => {
                let query = ItemQuery::new(of, world.queue(queue).clone(), state);
                let list = async |page| store.items(world.owner(owner), query.clone(), page).await;
                self.listing(of, walk(limit, |item: &Item| item.id, list).await?)
            }
            QueueCall::DeadItems { of, scope, queue, limit } => {
                let (scope, queue) = (world.scope(scope), world.queue(queue));
                let list = async |page| store.dead_items(of, &scope, queue, page).await;
                self.listing(of, walk(limit, |item: &Item| item.id, list).await?)
            }
            QueueCall::CancelItem(item) => {
                let (direction, owner, id) = self.item(item)?;
                let cancelled = store.cancel_item(direction, owner, id).await?;
                // Settle the lease at once, as a stopped handler would. The contract leaves open
                // what a purge does while a conversation waits for that.
                let leases = self.view.leases.iter().filter(|lease| cancelled && lease.item == id);
                let stopped =
                    leases.map(|lease| Settlement::release(lease.clone(), Duration::ZERO));
                store.settle(Batch::new(stopped)?).await?;
                cancelled.into()
            }
            QueueCall::RequeueItem(item) => {
                let (direction, owner, id) = self.item(item)?;
                store.requeue_item(direction, owner, id).await?.into()
            }
            QueueCall::QueueStats { of, scope, queue } => {
                let stats = store.queue_stats(of, &world.scope(scope), world.queue(queue)).await?;
                let age = |age| if world.is_timed { format!("{age:?}") } else { "some".into() };
                json!({
                    "ready": Some(stats.ready).filter(|_| !tolerance.has_spent_head),
                    "pending": stats.pending,
                    "leased": stats.leased,
                    "dead": stats.dead,
                    "oldest_age": stats.oldest_age.map(age),
                })
            }
            QueueCall::PurgeItems(of, what, ref spec) => {
                self.purge(spec, async |purge| store.purge_items(of, what, purge).await).await?
            }
            QueueCall::RecordDeliveries(owner, ref reports) => {
                let reports = batch(reports, |(item, status)| {
                    Ok(DeliveryReport::new(receipt(item.number)?, *status))
                })?;
                let recorded = store.record_deliveries(world.owner(owner), reports).await?;
                recorded.iter().map(|one| self.view.written(one)).collect()
            }
            QueueCall::PurgeDeliveries(ref spec) => {
                self.purge(spec, async |purge| store.purge_deliveries(purge).await).await?
            }
        })
    }

    fn item(&self, item: ItemRef) -> Result<(Direction, &Owner, ItemId)> {
        let (direction, owner, id) = known(&self.view.items, item)?;
        Ok((*direction, self.world.caller(owner, item.aim), *id))
    }

    fn settlement(&self, which: LeaseRef, ending: Ending) -> Result<Settlement> {
        let (lease, reason) = (self.lease(which)?, format!("lease{} failed", which.number));
        Ok(match ending {
            Ending::Sent if lease.direction == Direction::Outbound => {
                let receipt = receipt(self.view.item_number(lease.item))?;
                Settlement::sent(lease, receipt)?
            }
            Ending::Complete | Ending::Sent => Settlement::complete(lease),
            Ending::Retry(delay) => Settlement::retry(lease, reason, delay.into()),
            Ending::GiveUp => Settlement::give_up(lease, reason),
            Ending::Release(delay) => Settlement::release(lease, delay.into()),
        })
    }

    fn claims(&mut self, from: Direction, mut claims: Claims, tolerance: &Tolerance) -> Value {
        let view = &mut self.view;
        view.meet(from, claims.claimed.iter().map(|claim| &claim.item));
        let mut ranked: Vec<_> = claims.claimed.iter().enumerate().collect();
        ranked.sort_by_key(|(place, claim)| {
            (tolerance.rank(*place), view.item_number(claim.item.id))
        });
        let claimed: Value = ranked.into_iter().map(|(_, claim)| view.claimed(claim)).collect();
        claims.dead.sort_by_key(|dead| view.item_number(dead.id));
        let dead = claims.dead.iter().map(|DeadItem { id, owner, conversation, error, .. }| {
            view.show(
                &json!({"id": id, "owner": owner, "conversation": conversation, "error": error}),
            )
        });
        json!({"claimed": claimed, "dead": Value::from_iter(dead)})
    }

    fn listing(&mut self, of: Direction, mut items: Vec<Item>) -> Value {
        self.view.meet(of, &items);
        items.sort_by_key(|item| self.view.item_number(item.id));
        self.view.show(&items)
    }
}
