//! Providers' reports, kept apart from the outbox so that they can arrive before a completion.

use serde::{Deserialize, Serialize};
use storewright::Result;
use storewright::prelude::*;

use super::kv::{Path, Record, Tx, instant, path, scopes};

#[derive(Serialize, Deserialize)]
pub struct ReportRow {
    owner: Owner,
    receipt: Receipt,
    pub delivery: Delivery,
}

impl Record for ReportRow {
    fn path(&self) -> Path {
        let Receipt { provider, message_id, .. } = &self.receipt;
        path(&[&"report", &self.owner, provider, message_id, &self.status()])
    }

    fn indexes(&self) -> Vec<Path> {
        let (owner, Receipt { provider, message_id, .. }) = (&self.owner, &self.receipt);
        let (status, at) = (self.status(), instant(self.delivery.recorded_at));
        let by_age =
            |scope| path(&[&"recorded", &scope, &at, owner, provider, message_id, &status]);
        let by_receipt = path(&[&"reports", owner, provider, message_id, &status]);
        scopes(owner).map(by_age).into_iter().chain([by_receipt]).collect()
    }
}

impl ReportRow {
    fn status(&self) -> String {
        format!("{:?}", self.delivery.status)
    }
}

pub fn record(tx: &mut Tx, owner: &Owner, report: &DeliveryReport) -> Result<Written<Delivery>> {
    let delivery = Delivery::new(report.status, tx.now);
    let row = ReportRow { owner: owner.clone(), receipt: report.receipt.clone(), delivery };
    match tx.get::<ReportRow>(&row.path())? {
        Some(first) => Ok(Written::Existing(first.delivery)),
        None => tx.put(&row).map(|()| Written::New(delivery)),
    }
}

/// The reports for `item`'s receipt, by status.
pub fn of(tx: &Tx, item: &Item) -> Result<Vec<ReportRow>> {
    let Some(Receipt { provider, message_id, .. }) = &item.receipt else { return Ok(Vec::new()) };
    let rows = tx.scan(&path(&[&"reports", &item.owner, provider, message_id]))?;
    let mut rows = rows.collect::<Result<Vec<ReportRow>>>()?;
    rows.sort_by_key(|row| row.delivery.status);
    Ok(rows)
}

pub fn purge(tx: &mut Tx, purge: &Purge) -> Result<u64> {
    tx.purge("recorded", purge, |tx, row: ReportRow| tx.remove(&row))
}
