//! One cell of a store: what a process remembers of it, and the handle that makes calls on it.

use std::sync::{Arc, PoisonError, RwLock};

use tokio::sync::Mutex;

use super::groups::Groups;
use super::{Horizons, Link, Rotation, SqlStore, Waits};
use crate::cells::{CellId, Router};
use crate::runtime::ItemId;
use crate::sql::layout::{Blueprint, Layout, Sweep, SweepPosition, TagWalk};
use crate::{Owner, Result};

pub(crate) struct CellState {
    pub(crate) blueprint: Arc<Blueprint>,
    pub(crate) sweep: Sweep<SweepPosition>,
    /// Those of the inbound and the outbound items, each with the last id that it has passed.
    pub(crate) item_sweeps: [Sweep<Option<ItemId>>; 2],
    pub(crate) tag_sweep: Sweep<Option<TagWalk>>,
    pub(crate) rotation: Rotation,
    pub(crate) horizons: Horizons,
    pub(super) groups: Groups,
    verified: RwLock<Option<Arc<Layout>>>,
    pub(super) verifying: Mutex<()>,
}

/// A store, narrowed to one of its cells. Only this can make a call, so none goes without being routed.
#[derive(Clone, Copy)]
pub(crate) struct StoreCell<'s, 'c> {
    pub(crate) store: &'s SqlStore<'c>,
    pub(crate) id: CellId,
    pub(super) waits: Waits,
}

impl CellState {
    pub(super) fn new(blueprint: Arc<Blueprint>) -> Self {
        Self {
            blueprint,
            sweep: Sweep::default(),
            item_sweeps: Default::default(),
            tag_sweep: Sweep::default(),
            rotation: Rotation::default(),
            horizons: Horizons::default(),
            groups: Groups::default(),
            verified: RwLock::default(),
            verifying: Mutex::default(),
        }
    }

    /// The layout that a call has verified, if any has.
    pub(super) fn layout(&self) -> Option<Arc<Layout>> {
        self.verified.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn set_layout(&self, layout: Option<Arc<Layout>>) {
        *self.verified.write().unwrap_or_else(PoisonError::into_inner) = layout;
    }
}

impl<'c> SqlStore<'c> {
    pub(crate) fn router(&self) -> Router<'_> {
        self.core.map.router(matches!(self.link, Link::Pool))
    }

    pub(crate) fn cell(&self, id: CellId) -> StoreCell<'_, 'c> {
        StoreCell { store: self, id, waits: Waits::Usual }
    }

    /// The cell that holds the records of `owner`.
    pub(crate) fn of(&self, owner: &Owner) -> StoreCell<'_, 'c> {
        self.cell(self.router().cell_of(owner))
    }

    /// For what reads none of a cell's tables.
    pub(crate) fn first_cell(&self) -> StoreCell<'_, 'c> {
        self.cell(CellId::FIRST)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = StoreCell<'_, 'c>> {
        self.router().ring_from(CellId::FIRST).into_iter().map(|id| self.cell(id))
    }

    /// The sum of `work` over every cell. A cell's error is the call's only if the sum is 0.
    pub(crate) async fn in_every_cell<'s, F: Future<Output = Result<u64>>>(
        &'s self,
        work: impl Fn(StoreCell<'s, 'c>) -> F,
    ) -> Result<u64> {
        self.router().up_to(&crate::Scope::All, usize::MAX, |id, _| work(self.cell(id))).await
    }
}

impl<'s> StoreCell<'s, '_> {
    pub(crate) fn state(self) -> &'s CellState {
        &self.store.core.cells[self.id.index()]
    }

    /// The same cell for a sweep, whose calls soon give up on a lock.
    pub(crate) fn briefly(self) -> Self {
        Self { waits: Waits::Brief, ..self }
    }
}
