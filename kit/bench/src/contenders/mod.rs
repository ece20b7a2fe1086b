//! Each contender loads its own tables, untimed, and then drains them. A drain ends when the
//! database has every completion.

mod apalis;
mod awa;
mod chat_models;
mod dbos;
mod floor;
mod graphile;
mod models;
mod ours;
mod river;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::dbos::Dbos;
pub use self::ours::{Tables, open, prepare};
use crate::server::Scratch;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Contender {
    Floor,
    BuiltIn(Orm),
    Mapped(Orm),
    Graphile,
    Apalis,
    Awa,
    River,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Orm {
    SeaOrm,
    Diesel,
}

impl Orm {
    pub const ALL: [Self; 2] = [Self::SeaOrm, Self::Diesel];
}

impl Contender {
    /// Events a second.
    pub async fn drain(self, scratch: &Scratch, batch: usize) -> Result<f64> {
        HANDLED.store(0, Ordering::Relaxed);
        match self {
            Self::Floor => floor::drain(scratch, batch).await,
            Self::BuiltIn(orm) => ours::drain(scratch, orm, Tables::BuiltIn, batch).await,
            Self::Mapped(orm) => ours::drain(scratch, orm, Tables::MappedQueue, batch).await,
            Self::Graphile => graphile::drain(scratch, batch).await,
            Self::Apalis => apalis::drain(scratch, batch).await,
            Self::Awa => awa::drain(scratch, batch).await,
            Self::River => river::drain(scratch, batch).await,
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Floor => write!(f, "floor"),
            Self::BuiltIn(orm) => write!(f, "{orm:?}"),
            Self::Mapped(orm) => write!(f, "{orm:?} mapped"),
            Self::Graphile => write!(f, "graphile_worker"),
            Self::Apalis => write!(f, "apalis-postgres"),
            Self::Awa => write!(f, "awa"),
            Self::River => write!(f, "river"),
        }
    }
}

/// The events that a peer's handler has run in the present drain.
static HANDLED: AtomicUsize = AtomicUsize::new(0);

/// A peer that takes longer is rated by what it has finished so far.
const PATIENCE: Duration = Duration::from_secs(20);

/// Waits until a peer that runs for ever has no `unfinished` rows, and returns its rate. The
/// database is asked only once the handlers are through.
async fn finished(scratch: &Scratch, total: usize, unfinished: &str) -> Result<f64> {
    let start = Instant::now();
    let mut left = total;
    while left > 0 {
        tokio::time::sleep(Duration::from_millis(2)).await;
        let late = start.elapsed() > PATIENCE;
        if late || HANDLED.load(Ordering::Relaxed) >= total {
            left = scratch.count(unfinished).await?;
        }
        if late {
            break;
        }
    }
    Ok((total - left) as f64 / start.elapsed().as_secs_f64())
}
