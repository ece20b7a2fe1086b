//! Finds out whether a cell is down, after a call on it was slow or could not reach it.
//!
//! A probe is one read that the server cuts off. A cell that fails it is probed until it passes, and gets
//! no other statement meanwhile. Cells share nodes, so when one goes down all are probed.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::pooled::Plan;
use super::{Core, Waits};
use crate::cells::CellId;
use crate::sql::conn::{Conn, Mode, Operation, Output};
use crate::{Error, ErrorKind, Result};

/// A call that takes longer than this makes its cell suspect.
const SLOW: Duration = Duration::from_millis(500);
const BETWEEN_PROBES: Duration = Duration::from_millis(250);

/// The script of a probe.
struct Probe(String);

/// The task that probes one cell. It does not keep the store alive between probes.
struct Probing(Weak<Core>, CellId);

impl Core {
    /// Runs `call` on `cell` once that is up, and has the cell probed if the call casts doubt on it.
    pub(super) async fn watching<T>(
        self: &Arc<Self>,
        cell: CellId,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if Handle::try_current().is_err() {
            return call.await;
        }
        self.map.health(cell).await_up().await?;
        let mut call = std::pin::pin!(call);
        let outcome = match timeout(SLOW, &mut call).await {
            Ok(outcome) => outcome,
            Err(_) => {
                self.suspect(cell);
                call.await
            }
        };
        if outcome.as_ref().is_err_and(is_silence) {
            self.suspect(cell);
        }
        outcome
    }

    fn suspect(self: &Arc<Self>, cell: CellId) {
        if self.map.health(cell).begin_probing() {
            tokio::spawn(Probing(Arc::downgrade(self), cell).run());
        }
    }

    async fn probe(&self, cell: CellId) -> Result<()> {
        let blueprint = &self.cells[cell.index()].blueprint;
        let lanes = blueprint.options.table(storewright_roles::INBOUND_LANES.name);
        // Citus cannot cancel a read on its open connection to a frozen node, but it can give up on a new
        // connection. So the rollback has it close those that this session keeps, which a commit would not.
        let script = format!(
            "SET LOCAL citus.max_cached_conns_per_worker = 0; ROLLBACK AND CHAIN; \
             SET LOCAL statement_timeout = '1500ms'; SELECT 1 FROM {} WHERE id = ''",
            blueprint.dialect().table(&lanes),
        );
        let plan = Plan { mode: Mode::Transaction, waits: Waits::Brief, conversation: None };
        self.pool.run(plan, Arc::new(Probe(script))).await.map(drop)
    }
}

impl Probing {
    async fn run(self) {
        while let Some(core) = self.0.upgrade().filter(|it| !it.closing.load(Ordering::SeqCst)) {
            let (cell, was_down) = (self.1, core.map.health(self.1).is_down());
            // The cells that are down share one connection for their probes.
            let turn = if was_down { Some(core.reprobing.lock().await) } else { None };
            match core.probe(cell).await {
                Err(error) if was_down && matches!(error, Error::Unavailable(_)) => {}
                Err(error) if is_silence(&error) => {
                    tracing::warn!(%cell, %error, "a cell is down, so its owners' work waits");
                    core.map.health(cell).mark_down();
                    CellId::all(core.blueprint.options.cells).for_each(|it| core.suspect(it));
                }
                _ if was_down => return tracing::info!(%cell, "a cell answers again"),
                _ => return,
            }
            drop(turn);
            drop(core);
            sleep(BETWEEN_PROBES).await;
        }
    }
}

impl Drop for Probing {
    fn drop(&mut self) {
        if let Some(core) = self.0.upgrade() {
            core.map.health(self.1).end_probing();
        }
    }
}

impl Operation for Probe {
    fn run<'a>(&'a self, conn: &'a mut dyn Conn) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move { Ok(Box::new(conn.script(&self.0).await?) as Output) })
    }
}

/// Whether `error` may mean that the cell does not answer. A full pool says nothing about any cell.
fn is_silence(error: &Error) -> bool {
    matches!(error, Error::Unavailable(_)) && error.kind() != Some(ErrorKind::PoolExhausted)
}
