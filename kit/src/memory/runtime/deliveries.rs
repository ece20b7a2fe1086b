//! Providers' reports, kept apart from the outbox so that they can arrive before a completion.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::memory::index::{Change, Index, Scoped};
use crate::runtime::{Delivery, DeliveryReport, DeliveryStatus, Item, Receipt};
use crate::{Owner, Purge, Written};

#[derive(Default)]
pub(super) struct Deliveries {
    recorded: BTreeMap<Report, Timestamp>,
    by_receipt: Index<(Owner, Receipt), (DeliveryStatus, Timestamp)>,
    by_age: Scoped<(), (Timestamp, Report)>,
}

type Report = (Owner, DeliveryReport);

impl Deliveries {
    pub(super) fn record(
        &mut self,
        owner: &Owner,
        report: &DeliveryReport,
        now: Timestamp,
    ) -> Written<Delivery> {
        let key = (owner.clone(), report.clone());
        if let Some(&first) = self.recorded.get(&key) {
            return Written::Existing(Delivery::new(report.status, first));
        }
        self.index(Change::Add, &key, now);
        self.recorded.insert(key, now);
        Written::New(Delivery::new(report.status, now))
    }

    /// `item`, with the reports for its receipt.
    pub(super) fn shown_on(&self, item: &Item) -> Item {
        let Some(receipt) = item.receipt.clone() else { return item.clone() };
        let reports = self.by_receipt.walk((item.owner.clone(), receipt), None);
        let deliveries = reports.map(|(status, at)| Delivery::new(status, at)).collect();
        Item { deliveries, ..item.clone() }
    }

    pub(super) fn purge(&mut self, purge: &Purge) -> u64 {
        let old = self.by_age.reached_by(purge, ());
        old.iter().for_each(|report| self.remove(report));
        old.len() as u64
    }

    /// Removes one of the reports for `item`'s receipt, if there is any.
    pub(super) fn erase_one_on(&mut self, item: &Item) -> Option<()> {
        let receipt = item.receipt.clone()?;
        let (status, _) = self.by_receipt.first((item.owner.clone(), receipt.clone()))?;
        self.remove(&(item.owner.clone(), DeliveryReport::new(receipt, status)));
        Some(())
    }

    /// Removes one of `owner`'s reports, if there is any.
    pub(super) fn erase_one(&mut self, owner: &Owner) -> Option<()> {
        let (_, report) = self.by_age.walk(&owner.into(), (), None).next()?;
        self.remove(&report);
        Some(())
    }

    fn remove(&mut self, report: &Report) {
        if let Some(at) = self.recorded.remove(report) {
            self.index(Change::Remove, report, at);
        }
    }

    fn index(&mut self, change: Change, key @ (owner, report): &Report, at: Timestamp) {
        self.by_receipt.apply(change, (owner.clone(), report.receipt.clone()), (report.status, at));
        self.by_age.apply(change, owner, (), (at, key.clone()));
    }
}
