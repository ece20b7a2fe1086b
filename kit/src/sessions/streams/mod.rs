//! A conversation's stream: what its handlers say while they work.
//!
//! It is one more run of the crumb log, so it needs no table of its own and is erased as crumbs are.
//! Each event is a crumb, and the run's row in `crumb_logs` holds the stream's head.
//!
//! A commit, a claim or a cancellation knows nothing of streams. The next reader or writer sees from the
//! item's stored state that an attempt or a turn is over, and appends the reset or the end.

mod entry;
mod events;
mod follow;
mod head;
mod offset;
mod storage;
mod watch;

pub use events::{StreamBatch, StreamChange, StreamEvent, StreamPage, StreamPart, TurnEnd};
pub use follow::{CrumbStoreExt, Follower};
pub(super) use head::Head;
pub use offset::StreamOffset;
pub(super) use storage::{Stream, is_stream, purge};
pub(super) use watch::{INTERVAL, wait};
