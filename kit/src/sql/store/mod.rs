//! The store: how one is built, and how its calls reach a connection.

mod app_writes;
mod borrowed;
mod call;
mod cell;
mod connecting;
pub mod derived;
mod features;
mod fence;
mod groups;
mod heartbeats;
mod horizons;
mod numbered;
mod overrun;
mod pooled;
mod probe;
mod rotation;
pub mod survey;
mod waiting;
mod wake_ups;
mod watchdog;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedRwLockReadGuard, RwLock};

pub(crate) use self::app_writes::Admission;
use self::borrowed::Borrowed;
pub(crate) use self::call::{Call, operation, reading, writing};
pub(crate) use self::cell::{CellState, StoreCell};
pub use self::features::Within;
pub(crate) use self::features::not_enabled;
pub(crate) use self::fence::{child_lane_id, child_of_lane, hold_lease, lane_id, lane_of};
pub(crate) use self::groups::{Groupable, MEMBER_BYTES, Stage};
pub(crate) use self::horizons::{Horizon, Horizons, Mark};
use self::pooled::Pooled;
pub(crate) use self::rotation::Rotation;
pub(crate) use self::waiting::Waits;
use crate::backend::{Bookmarks, Storage};
use crate::cells::{CellId, CellMap};
use crate::operations::TaskStore;
use crate::runtime::bell::Wake;
use crate::runtime::fence::{Fence, Fencing};
use crate::runtime::lifecycle::Heartbeat;
use crate::runtime::{Direction, QueueName, RuntimeStore};
use crate::sql::conn::Mode;
use crate::sql::layout::Blueprint;
use crate::sql::schema;
use crate::sql::schema::{Migration, SchemaReport};
use crate::sql::value::Database;
use crate::types::Origin;
use crate::{Error, Lifecycle, Result, Scope};

/// A store on a SQL database, through a pool or inside the app's transaction `'c`.
///
/// Building one runs no statement. Its first call verifies the format versions and the unique
/// indexes that laws rest on, and fails with [`Error::SchemaMismatch`] until they are there.
/// Clones are the same store.
#[derive(Clone)]
pub struct SqlStore<'c> {
    pub(crate) core: Arc<Core>,
    link: Link<'c>,
    /// That of the job whose store this is.
    fence: Option<Arc<Fence>>,
}

#[derive(Clone)]
enum Link<'c> {
    Pool,
    Within(Arc<Borrowed<'c>>),
}

pub(crate) struct Core {
    pub(crate) blueprint: Arc<Blueprint>,
    cells: Box<[CellState]>,
    map: CellMap,
    /// The cell that the next claim starts in.
    pub(crate) claim_cells: Rotation<CellId>,
    pub(crate) bookmarks: Bookmarks,
    pool: Arc<Pooled>,
    reprobing: Mutex<()>,
    closing: AtomicBool,
    left_pool: AtomicBool,
    /// Each call in flight holds this for reading.
    calls: Arc<RwLock<()>>,
}

impl SqlStore<'_> {
    /// The database that the store is on.
    pub fn database(&self) -> Database {
        self.core.blueprint.database
    }

    /// The fence that this handle's writes must pass, if there is one.
    pub(crate) fn fence(&self) -> Option<Arc<Fence>> {
        Fence::at(self.origin(), self.fence.as_ref())
    }

    /// This store behind `fence`, or behind none. One in the app's transaction cannot be copied.
    pub(crate) fn fenced(&self, fence: Option<Arc<Fence>>) -> Option<SqlStore<'static>> {
        let copy = SqlStore { core: self.core.clone(), link: Link::Pool, fence };
        matches!(self.link, Link::Pool).then_some(copy)
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin::of(&self.core)
    }

    /// What [`migrate`](Self::migrate) does, for the app's own migrator: one migration for each
    /// role and version, in order. A release never changes one that an earlier release returned.
    pub fn migrations(&self) -> Result<Vec<Migration>> {
        schema::migrations(&self.core.blueprint)
    }

    /// Compares the mapping with the live database and lists every problem. It changes nothing.
    ///
    /// On PostgreSQL it runs in a transaction, so a borrowed connection must be in one.
    pub async fn check(&self) -> Result<SchemaReport> {
        // It sends statements that may fail, which then need savepoints.
        let needs_savepoints = self.core.blueprint.dialect().errors_end_transactions();
        let mode = if needs_savepoints { Mode::Transaction } else { Mode::Autocommit };
        let check = |id| async move {
            let cell = self.cell(id);
            let (call, blueprint) = (cell.unverified_call("check")?, &cell.state().blueprint);
            Ok((id, operation!(call, mode, |cx, blueprint| schema::check(cx, blueprint))?))
        };
        Ok(SchemaReport::of_cells(&self.router().ask_all(&Scope::All, check).await?))
    }

    /// The migrations that would add what the mapped tables lack, for review. It changes nothing,
    /// and they only add: nullable or defaulted columns, indexes, and missing tables.
    pub async fn plan(&self) -> Result<Vec<Migration>> {
        let cell = self.first_cell();
        let (call, blueprint) = (cell.unverified_call("plan")?, &cell.state().blueprint);
        operation!(call, Autocommit, |cx, blueprint| schema::plan(cx, blueprint))
    }
}

#[async_trait]
impl Lifecycle for SqlStore<'_> {
    async fn close(&self) {
        let core = &self.core;
        core.closing.store(true, Ordering::SeqCst);
        drop(core.calls.write().await);
        if !core.left_pool.swap(true, Ordering::SeqCst) {
            core.pool.finish_announcing().await;
            core.pool.leave().await;
        }
    }

    async fn wake_on_work(&self, direction: Direction, queue: &QueueName, wake: Wake) {
        self.subscribe(direction, queue, wake).await;
    }

    async fn note_worker(&self, heartbeat: &Heartbeat) {
        if let Err(error) = self.record_heartbeat(heartbeat).await {
            tracing::debug!(%error, "a worker could not report that it is alive");
        }
    }

    fn offer_fenced(&self, request: &mut Fencing<'_>) {
        let Some(copy) = self.fenced(Some(request.fence())) else { return };
        request.offer(|| copy.clone());
        request.offer_boxed::<dyn RuntimeStore>(|| Box::new(copy.clone()));
        request.offer_boxed::<dyn TaskStore>(|| {
            let optional: Box<dyn Storage> = Box::new(copy.clone());
            Box::new(optional)
        });
    }
}

impl fmt::Debug for SqlStore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").field("database", &self.database()).finish_non_exhaustive()
    }
}

/// A store that is dropped unclosed must not keep the others' pool open.
impl Drop for Core {
    fn drop(&mut self) {
        if !*self.left_pool.get_mut() {
            self.pool.count_out();
        }
    }
}

impl Core {
    fn on(blueprint: Arc<Blueprint>, pool: Arc<Pooled>) -> SqlStore<'static> {
        let count = blueprint.options.cells;
        let state = |cell| match count {
            1 => CellState::new(blueprint.clone()),
            _ => CellState::new(Arc::new(blueprint.in_cell(cell))),
        };
        let core = Self {
            cells: CellId::all(count).map(state).collect(),
            map: CellMap::new(count),
            claim_cells: Rotation::default(),
            blueprint,
            bookmarks: Bookmarks::default(),
            pool,
            reprobing: Mutex::default(),
            closing: AtomicBool::new(false),
            left_pool: AtomicBool::new(false),
            calls: Arc::default(),
        };
        SqlStore { core: Arc::new(core), link: Link::Pool, fence: None }
    }

    fn admit(&self) -> Result<OwnedRwLockReadGuard<()>> {
        // The guard comes first, so that a close which this call does not see waits for it.
        let in_flight = self.calls.clone().try_read_owned().ok();
        in_flight.filter(|_| !self.closing.load(Ordering::SeqCst)).ok_or(Error::Closed)
    }
}
