//! Claims, and the calls on a lease. Their rules are `QueueEntry`'s.

use std::collections::HashSet;

use storewright::limits::BATCH_ITEMS;
use storewright::prelude::*;
use storewright::{Allowance, Error, Result};

use super::items::{self, ItemRow, side};
use super::kv::{Tx, path};

// ANCHOR: claim
pub fn claim(tx: &mut Tx, direction: Direction, request: &ClaimRequest) -> Result<Claims> {
    let heads = path(&[&"due", &side(direction), &request.queue]);
    let (mut claims, mut allowance) = (Claims::default(), Allowance::new(request.limit));
    // A lease of no length is due again at once, and this call must not take its item twice.
    let mut taken = HashSet::new();
    while claims.claimed.len() < request.limit.get() {
        let is_taken = |row: &ItemRow| taken.contains(&row.entry.item().id);
        let next = tx.scan(&heads)?.find(|row| !row.as_ref().is_ok_and(is_taken));
        let Some(mut head) = next.transpose()? else { break };
        match head.entry.claim(request.lease, tx.now) {
            Some(Ok(claim)) if allowance.admit(&claim.item) => claims.claimed.push(claim),
            Some(Err(dead)) if claims.dead.len() < BATCH_ITEMS => claims.dead.push(dead),
            _ => break,
        }
        taken.insert(head.entry.item().id);
        items::save(tx, &head)?;
    }
    Ok(claims)
}

/// Applies `rule` to the item that `lease` names, or answers `lost` if there is none.
pub fn apply<T>(
    tx: &mut Tx,
    lease: &Lease,
    lost: T,
    rule: impl FnOnce(&mut QueueEntry, Timestamp) -> T,
) -> Result<T> {
    let Some(mut row) = items::find(tx, lease.direction, &lease.owner, lease.item)? else {
        return Ok(lost);
    };
    let answer = rule(&mut row.entry, tx.now);
    items::save(tx, &row)?;
    Ok(answer)
}
// ANCHOR_END: claim

pub fn waiting_behind(tx: &mut Tx, lease: &Lease, limit: Limit) -> Result<Vec<Item>> {
    let mut head =
        items::find(tx, lease.direction, &lease.owner, lease.item)?.ok_or(Error::LeaseLost)?;
    let mut allowance = Allowance::new(limit);
    let behind =
        tx.scan::<ItemRow>(&head.lane())?.skip(1).map(|row| Ok(row?.entry.item_at(tx.now)));
    let behind = behind.take_while(|item| item.as_ref().map_or(true, |item| allowance.admit(item)));
    let behind = behind.collect::<Result<_>>()?;
    let (item, mut has_steps) = (head.entry.item(), false);
    for step in tx.scan::<ToolStep>(&path(&[&"run", &item.owner, &item.run()]))? {
        has_steps |= step?.created_at >= item.created_at;
    }
    let shown = head.entry.look_behind(lease, behind, has_steps)?;
    tx.put(&head)?;
    Ok(shown)
}
