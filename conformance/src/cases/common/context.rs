//! A case's context with its store's type erased, so that the shared cases are compiled once.

use storewright::ManualClock;

use super::prelude::*;
use crate::Profile;

/// See [`Context`] for the methods of the same names.
#[async_trait(?Send)]
pub(crate) trait DynContext {
    /// Each kind of record, through the handle numbered `handle`.
    async fn records(&self, handle: usize) -> Outcome<Vec<Box<dyn Records>>>;
    async fn purged(&self) -> Outcome<Vec<Box<dyn Records>>>;
    async fn close(&self, handle: usize) -> Outcome;
    async fn restart(&self) -> Outcome;
    async fn owner(&self) -> Outcome<Owner>;
    async fn other_owner(&self) -> Outcome<Owner>;
    async fn owner_of_kind(&self, kind: OwnerKind) -> Outcome<Owner>;
    async fn pass(&self);
    async fn damage(&self, text: &str) -> Outcome<bool>;
    fn unique_name(&self) -> String;
    fn profile(&self) -> &Profile;
    fn now(&self) -> Timestamp;
    fn short(&self) -> Duration;
    fn require_clock(&self) -> Outcome<&ManualClock>;
    fn require_exclusive(&self) -> Outcome;
}

#[async_trait(?Send)]
impl<S: HasRecords + ?Sized> DynContext for Context<S> {
    async fn records(&self, handle: usize) -> Outcome<Vec<Box<dyn Records>>> {
        Ok(S::records_within(self.handle(handle).await?, &self.profile))
    }

    async fn purged(&self) -> Outcome<Vec<Box<dyn Records>>> {
        Ok(S::purged(self.handle(0).await?, &self.profile))
    }

    async fn close(&self, handle: usize) -> Outcome {
        self.handle(handle).await?.close().await;
        Ok(())
    }

    async fn restart(&self) -> Outcome {
        Self::restart(self).await
    }

    async fn owner(&self) -> Outcome<Owner> {
        Self::owner(self).await
    }

    async fn other_owner(&self) -> Outcome<Owner> {
        Self::other_owner(self).await
    }

    async fn owner_of_kind(&self, kind: OwnerKind) -> Outcome<Owner> {
        Self::owner_of_kind(self, kind).await
    }

    async fn pass(&self) {
        Self::pass(self).await;
    }

    async fn damage(&self, text: &str) -> Outcome<bool> {
        Self::damage(self, text).await
    }

    fn unique_name(&self) -> String {
        Self::unique_name(self)
    }

    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn now(&self) -> Timestamp {
        Self::now(self)
    }

    fn short(&self) -> Duration {
        Self::short(self)
    }

    fn require_clock(&self) -> Outcome<&ManualClock> {
        Self::require_clock(self)
    }

    fn require_exclusive(&self) -> Outcome {
        Self::require_exclusive(self)
    }
}

impl dyn DynContext + '_ {
    /// Each kind of record through the first handle, with an owner that has no records.
    pub(super) async fn each(&self) -> Outcome<Vec<(Box<dyn Records>, Owner)>> {
        let mut each = Vec::new();
        for records in self.records(0).await? {
            each.push((records, self.owner().await?));
        }
        Ok(each)
    }

    /// Whether the store takes writes of `owner` under a key that another owner has used.
    pub(super) fn can_share_keys(&self, owner: &Owner) -> bool {
        let limits = self.profile().own_limits();
        limits.serves(owner) && !limits.global_keys
    }
}
