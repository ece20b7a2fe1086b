//! One claim over all the cells of a store.
//!
//! The owners' lines of all cells make one ring. A claim goes on from the cell that the last one ended in,
//! and leaves a cell at its last line, so an owner's share does not depend on who else is in its cell.
//! Only if the claim still has room does it go back to the cells that may have more.

use super::route;
use crate::cells::CellId;
use crate::limits::{BATCH_BYTES, BATCH_ITEMS};
use crate::runtime::{ClaimRequest, Claims, Direction};
use crate::sql::store::SqlStore;
use crate::{ByteSize as _, Error, Result};

/// One cell's part of a claim.
#[derive(Clone, Copy)]
pub(super) struct Share {
    lap: Lap,
    /// The size of the items that other cells have given.
    pub bytes: usize,
    /// How many items other cells have made dead or put off.
    pub unleased: usize,
}

/// Which of a claim's visits to a cell this is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lap {
    /// The store has one cell.
    Only,
    First,
    Second,
}

/// A claim in progress.
struct Tour<'a, 'c> {
    store: &'a SqlStore<'c>,
    direction: Direction,
    request: ClaimRequest,
    claims: Claims,
    bytes: usize,
    /// The last cell that gave a lease.
    last: Option<CellId>,
}

impl Share {
    pub(super) const WHOLE: Self = Self { lap: Lap::Only, bytes: 0, unleased: 0 };

    /// Whether it goes on from the first line after the last.
    pub(super) fn wraps(self) -> bool {
        self.lap != Lap::First
    }

    /// Whether it takes over the leases that have run out. On a second visit those may be its own.
    pub(super) fn takes_over(self) -> bool {
        self.lap != Lap::Second
    }
}

/// It fails only if every cell does.
pub(super) async fn claim(
    store: &SqlStore<'_>,
    direction: Direction,
    request: ClaimRequest,
) -> Result<Claims> {
    if store.router().is_single() {
        let call = store.first_cell().call("claim").await?;
        return route::claim(&call, direction, request, Share::WHOLE).await;
    }
    let tour = Tour { store, direction, request, claims: Claims::default(), bytes: 0, last: None };
    Box::pin(tour.run()).await
}

impl Tour<'_, '_> {
    async fn run(mut self) -> Result<Claims> {
        let (router, turns) = (self.store.router(), &self.store.core.claim_cells);
        let queue = self.request.queue.clone();
        let first = turns.get(self.direction, &queue).unwrap_or_else(|| router.next_start());
        let (mut unfinished, mut has_answer, mut failure) = (Vec::new(), false, None);
        for cell in router.ring_from(first) {
            if self.is_full() {
                break;
            }
            let began_midway =
                self.store.cell(cell).state().rotation.get(self.direction, &queue).is_some();
            match self.visit(cell, Lap::First).await {
                Ok(gave_any) => {
                    has_answer = true;
                    unfinished.extend((gave_any || began_midway).then_some(cell));
                }
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure.filter(|_| !has_answer) {
            return Err(error);
        }
        for cell in unfinished {
            if !self.is_full() {
                // The leases that are taken already must reach the caller.
                drop(self.visit(cell, Lap::Second).await);
            }
        }
        turns.put(self.direction, &queue, self.last.filter(|_| self.is_full()));
        self.claims.claimed.sort_by_key(|claim| claim.due_since.0);
        Ok(self.claims)
    }

    fn unleased(&self) -> usize {
        self.claims.dead.len().max(self.claims.put_off.len())
    }

    fn is_full(&self) -> bool {
        self.claims.claimed.len() >= self.request.limit.get()
            || self.bytes >= BATCH_BYTES
            || self.unleased() >= BATCH_ITEMS
    }

    /// Claims in one cell, and says whether that had anything.
    async fn visit(&mut self, cell: CellId, lap: Lap) -> Result<bool> {
        let (store, direction, limit) = (self.store, self.direction, self.request.limit);
        let left = limit.get().saturating_sub(self.claims.claimed.len());
        let request = ClaimRequest { limit: limit.at_most(left), ..self.request.clone() };
        let share = Share { lap, bytes: self.bytes, unleased: self.unleased() };
        let part = store.router().visit(cell, async {
            route::claim(&store.cell(cell).call("claim").await?, direction, request, share).await
        });
        let Claims { claimed, dead, put_off } = part.await.inspect_err(|error| match error {
            Error::Unavailable(_) | Error::Closed => {
                tracing::debug!(%cell, %error, "a claim passed over a cell")
            }
            _ => tracing::warn!(%cell, %error, "a claim passed over a cell"),
        })?;
        let gave_any = claimed.len() + dead.len() + put_off.len() > 0;
        if !claimed.is_empty() {
            self.last = Some(cell);
        }
        // Another claim may have offered an item again, if its lease was very short.
        self.claims.claimed.retain(|old| {
            claimed.iter().all(|new| new.item.id != old.item.id)
                && dead.iter().all(|item| item.id != old.item.id)
        });
        self.bytes += claimed.iter().map(|claim| claim.item.byte_size()).sum::<usize>();
        self.claims.claimed.extend(claimed);
        self.claims.dead.extend(dead);
        self.claims.put_off.extend(put_off);
        Ok(gave_any)
    }
}
