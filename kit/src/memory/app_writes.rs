//! What becomes of the app's own writes in a store that has no database to run them on.

use std::sync::Arc;
use std::time::Instant;

use super::MemoryStore;
use crate::Result;
use crate::runtime::{AppWriteError, Lease, Turn};

pub(super) type StandIn = Arc<dyn Fn(&Lease, &str) -> Result<(), AppWriteError> + Send + Sync>;

impl MemoryStore {
    /// This handle, calling `stand_in` in place of each of a turn's [own writes](Turn::execute), with the
    /// turn's lease and the write's name. Without one, such a turn is refused as invalid.
    ///
    /// Its error or panic refuses the turn as the write's would. It must not call the store, which is
    /// locked meanwhile.
    #[must_use]
    pub fn with_app_writes(
        self,
        stand_in: impl Fn(&Lease, &str) -> Result<(), AppWriteError> + Send + Sync + 'static,
    ) -> Self {
        Self { stand_in: Some(Arc::new(stand_in)), ..self }
    }

    pub(super) fn run_app_writes(&self, lease: &Lease, turn: &Turn) -> Result<()> {
        let (began, limit) = (Instant::now(), turn.app_write_limit());
        for write in turn.app_writes() {
            let outcome = write.run_check().unwrap_or_else(|| match &self.stand_in {
                Some(stand_in) => write.run_with(|| stand_in(lease, write.name())),
                None => Err(write.unsuited(
                    "the memory store, unless `MemoryStore::with_app_writes` gives it a stand-in",
                )),
            });
            if began.elapsed() >= limit {
                return Err(write.overran(limit));
            }
            outcome?;
        }
        Ok(())
    }
}
