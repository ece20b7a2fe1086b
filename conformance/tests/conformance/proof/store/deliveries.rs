use storewright::prelude::*;

use super::columns::Flaw;
use super::{Call, Tables, delete};
use crate::proof::faults::Fault::*;
use crate::proof::faults::{Check, KeyColumn, Purged};

pub struct Row {
    pub owner: Owner,
    pub receipt: Receipt,
    delivery: Delivery,
}

impl Call<'_> {
    pub async fn record(&mut self, owner: &Owner, report: &DeliveryReport) -> Written<Delivery> {
        let (f, now) = (self.flaw, self.now);
        let first = self.reports.iter_mut().find(|row| {
            row.is_for(f, Check::RecordDeliveries, owner, &report.receipt)
                && row.delivery.status == report.status
        });
        if let Some(first) = first {
            if f.is(RepeatedReportMovesItsTime) {
                first.delivery.recorded_at = now;
            }
            return Written::Existing(first.delivery);
        }
        self.gap(ReportRaces).await;
        let (receipt, delivery) = (report.receipt.clone(), Delivery::new(report.status, now));
        let sent = || self.items.iter().any(|row| row.item.receipt.as_ref() == Some(&receipt));
        if !f.is(EarlyReportIsDropped) || sent() {
            self.reports.push(Row { owner: owner.clone(), receipt, delivery });
        }
        Written::New(delivery)
    }
}

impl Tables {
    pub fn deliveries_of(&self, item: &Item) -> Vec<Delivery> {
        let (f, Some(receipt)) = (self.flaw, &item.receipt) else { return Vec::new() };
        let is_its = |row: &&Row| row.is_for(f, Check::ShownDeliveries, &item.owner, receipt);
        let mut all: Vec<_> = self.reports.iter().filter(is_its).map(|row| row.delivery).collect();
        match f.0 {
            Some(OnlyLatestReportShows) => all = Vec::from_iter(all.pop()),
            Some(ReportsShowInArrivalOrder) => {}
            _ => all.sort_by_key(|delivery| delivery.status),
        }
        all
    }

    pub fn purge_reports(&mut self, purge: &Purge) -> u64 {
        let f = self.flaw;
        self.reports.sort_by_key(|row| row.delivery.recorded_at);
        delete(&mut self.reports, f.purge_limit(Purged::Reports, purge), |row| {
            f.covers(Check::PurgeDeliveries, &purge.scope, &row.owner)
                && f.is_old(Purged::Reports, purge, row.delivery.recorded_at)
        })
    }
}

impl Row {
    fn is_for(&self, f: Flaw, check: Check, owner: &Owner, receipt: &Receipt) -> bool {
        f.same(KeyColumn::ProviderMessageId, &receipt.message_id, &self.receipt.message_id)
            && (f.same(KeyColumn::Provider, &receipt.provider, &self.receipt.provider)
                || f.is(ReportsIgnoreProvider))
            && f.owns(check, owner, &self.owner)
    }
}
