//! Providers' reports. They are kept apart from the items, since one can come before its item's
//! completion.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use crate::limits::BATCH_ITEMS;
use crate::runtime::{Delivery, DeliveryReport, Item, Provider, Receipt};
use crate::sql::query::{Context, Select};
use crate::sql::statement::Sql;
use crate::sql::table::{Cells, Col, TableRow, Typed, tables};
use crate::{Error, Owner, Purge, Result, Unreadable, Written};

/// More reports than a batch of receipts can have.
const MOST_REPORTS: usize = BATCH_ITEMS * 8;

pub(super) async fn record(
    cx: &mut Context<'_>,
    owner: &Owner,
    reports: &[DeliveryReport],
) -> Result<Vec<Written<Delivery>>> {
    let table = cx.layout.table(tables::Deliveries);
    let now = cx.now().await?;
    let mut ids: BTreeMap<_, _> =
        reports.iter().map(|report| (report, Uuid::now_v7().to_string())).collect();
    let row = |(report, id): (&&DeliveryReport, &String)| {
        let cells = Cells::new()
            .set(Col::ID, id)
            .set(Col::PROVIDER, &report.receipt.provider)
            .set(Col::PROVIDER_MESSAGE_ID, &report.receipt.message_id)
            .set(Col::STATUS, &report.status)
            .set(Col::CREATED_AT, &now);
        table.row(owner, &cells)
    };
    let rows = ids.iter().map(row).collect::<Result<Vec<_>>>()?;
    let receipts: Vec<_> = reports.iter().map(|report| &report.receipt).collect();
    let stored: Vec<_> = selects(table, owner, &receipts);
    let stored = cx.insert_once(&rows, reports, &stored, report_in).await?;
    let answer = |report| {
        let row = stored.get(report).ok_or_else(|| Error::not_found("delivery report"))?;
        // Taking the id makes a repeat within the batch a duplicate.
        let is_new = ids.remove(report) == Some(row.get(Col::ID)?);
        Ok(Written::new(is_new, Delivery::new(report.status, row.get(Col::CREATED_AT)?)))
    };
    reports.iter().map(answer).collect()
}

/// Gives each of `owner`'s `items` the reports for its receipt.
pub(super) async fn attach(cx: &mut Context<'_>, owner: &Owner, items: &mut [Item]) -> Result<()> {
    let table = cx.layout.table(tables::Deliveries);
    let receipts: Vec<_> = items.iter().filter_map(|item| item.receipt.as_ref()).collect();
    let mut found = BTreeMap::<Receipt, Vec<Delivery>>::new();
    for select in selects(table, owner, &receipts) {
        for row in select.all(cx).await? {
            // A status that this version does not know is no reason to hide the item.
            let (Ok(report), Ok(at)) = (report_in(&row), row.get(Col::CREATED_AT)) else {
                continue;
            };
            found.entry(report.receipt).or_default().push(Delivery::new(report.status, at));
        }
    }
    for item in items {
        let reports = item.receipt.as_ref().and_then(|receipt| found.get(receipt));
        item.deliveries = reports.cloned().unwrap_or_default();
        item.deliveries.sort_by_key(|delivery| delivery.status);
    }
    Ok(())
}

pub(super) async fn purge(cx: &mut Context<'_>, purge: &Purge) -> Result<u64> {
    let table = cx.layout.table(tables::Deliveries);
    let old =
        table.in_scope(&purge.scope).and(table.col(Col::CREATED_AT).is_before("<", purge.before));
    cx.delete_some(&table, old, purge.limit.get()).await
}

/// The reports for `receipts`: one filter for each provider.
pub(super) fn filters(
    table: Typed<'_, tables::Deliveries>,
    owner: &Owner,
    receipts: &[&Receipt],
) -> Vec<Sql> {
    let providers: BTreeSet<&Provider> = receipts.iter().map(|receipt| &receipt.provider).collect();
    let filter = |provider: &Provider| {
        let theirs = receipts.iter().filter(|receipt| receipt.provider == *provider);
        let ids =
            table.col(Col::PROVIDER_MESSAGE_ID).is_in(theirs.map(|receipt| &receipt.message_id));
        table.owned_by(owner).and(table.is(Col::PROVIDER, provider)).and(ids)
    };
    providers.into_iter().map(filter).collect()
}

fn selects<'t>(
    table: Typed<'t, tables::Deliveries>,
    owner: &Owner,
    receipts: &[&Receipt],
) -> Vec<Select<'t, tables::Deliveries>> {
    let filters = filters(table, owner, receipts).into_iter();
    filters.map(|filter| Select::new(table, filter, MOST_REPORTS)).collect()
}

fn report_in(row: &TableRow<'_, tables::Deliveries>) -> Result<DeliveryReport, Unreadable> {
    let receipt = Receipt::new(row.get(Col::PROVIDER)?, row.get(Col::PROVIDER_MESSAGE_ID)?);
    Ok(DeliveryReport::new(receipt, row.get(Col::STATUS)?))
}
