//! A bundle of stores, for a host that picks them at run time.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use crate::backend::Storage;
use crate::knowledge::*;
use crate::memory::MemoryStore;
use crate::operations::*;
use crate::runtime::{Erasure, RuntimeStore, RuntimeStoreExt};
use crate::sessions::*;
use crate::sql::SqlStore;
use crate::{Error, Feature, Lifecycle, Limit, Owner, Result};

const BLOBS: &str = "blobs";

/// The runtime store, and whichever optional stores the host has. Cheap to clone.
///
/// `config.explicit`: nothing stands in for a missing store. Building fails without the runtime
/// store or a required one, and asking for any other that is absent is [`Error::NotConfigured`].
///
/// ```
/// use storewright::{Feature, Stores, memory::MemoryStore};
///
/// let store = MemoryStore::new();
/// let builder = Stores::builder().runtime(store.clone()).sessions(store);
/// let error = builder.clone().require([Feature::Sessions, Feature::Loops]).build().unwrap_err();
/// assert_eq!(error.to_string(), "the required `loops` store is not configured");
///
/// let stores = builder.build()?;
/// assert!(stores.sessions().is_ok() && stores.blobs().is_err());
/// # Ok::<(), storewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Stores {
    runtime: Arc<dyn RuntimeStore>,
    optional: Slots,
}

/// Gathers [`Stores`]. Start from [`Stores::builder`], or from all that one store has:
/// [`MemoryStore::stores`] or [`SqlStore::stores`].
#[derive(Clone, Default)]
#[must_use]
pub struct StoresBuilder {
    runtime: Option<Arc<dyn RuntimeStore>>,
    optional: Slots,
    required: BTreeSet<&'static str>,
}

/// Takes one line for each [`Feature`]: its variant, its name, its trait and its erasure.
macro_rules! bundle {
    ($($feature:ident $name:ident $store:ident $erase:ident;)*) => {
        #[derive(Clone, Default)]
        struct Slots {
            $($name: Option<Arc<dyn $store>>,)*
            blobs: Option<Arc<dyn BlobStore>>,
        }

        impl Slots {
            /// The stores that are there, by name.
            fn present(&self) -> Vec<(&'static str, &dyn Lifecycle)> {
                let slots = [
                    $((Feature::$feature.name(), self.$name.as_deref().map(|it| it as _)),)*
                    (BLOBS, self.blobs.as_deref().map(|it| it as &dyn Lifecycle)),
                ];
                slots.into_iter().filter_map(|(name, store)| Some((name, store?))).collect()
            }

            async fn erase(&self, owner: &Owner) -> Result<()> {
                $(while let Some(store) = &self.$name && store.$erase(owner, Limit::MAX).await? > 0 {})*
                while let Some(store) = &self.blobs && store.erase_blobs(owner, Limit::MAX).await? > 0 {}
                Ok(())
            }
        }

        impl Stores {$(
            #[doc = concat!("The [`", stringify!($store), "`], or an error that names it.")]
            pub fn $name(&self) -> Result<&Arc<dyn $store>> {
                self.optional.$name.as_ref().ok_or_else(|| absent(Feature::$feature.name()))
            }
        )*}

        impl StoresBuilder {
            $(#[doc = concat!("Sets the [`", stringify!($store), "`].")]
            pub fn $name(mut self, store: impl $store + 'static) -> Self {
                self.optional.$name = Some(Arc::new(store));
                self
            })*

            /// Sets each optional store that `has` picks to `store`.
            fn each(
                mut self,
                store: impl Clone + 'static $(+ $store)*,
                has: impl Fn(Feature) -> bool,
            ) -> Self {
                for feature in Feature::ALL.iter().copied().filter(|feature| has(*feature)) {
                    self = match feature {
                        $(Feature::$feature => self.$name(store.clone()),)*
                        _ => self,
                    };
                }
                self
            }
        }
    };
}

bundle! {
    Schedules schedules ScheduleStore erase_schedules;
    Tasks tasks TaskStore erase_tasks;
    Sessions sessions SessionStore erase_sessions;
    Checkpoints checkpoints CheckpointStore erase_checkpoints;
    Loops loops LoopStore erase_loops;
    Crumbs crumbs CrumbStore erase_crumbs;
    TaskRuns task_runs TaskRunStore erase_task_runs;
    Graph graph GraphStore erase_graph;
    Documents documents DocumentStore erase_documents;
    Blackboard blackboard BlackboardStore erase_blackboard;
    Entities entities EntityStore erase_entities;
    Facts facts FactStore erase_facts;
    Skills skills SkillStore erase_skills;
    Capabilities capabilities CapabilityStore erase_capabilities;
    Sandboxes sandboxes SandboxStore erase_sandboxes;
    Connections connections ConnectionStore erase_connections;
    Secrets secrets SecretStore erase_secrets;
    Traces traces TraceStore erase_traces;
    Usage usage UsageStore erase_usage;
    Snapshots snapshots SnapshotStore erase_snapshots;
    Quality quality QualityStore erase_quality;
}

impl Stores {
    /// A builder with no store.
    pub fn builder() -> StoresBuilder {
        StoresBuilder::default()
    }

    /// The runtime store.
    pub fn runtime(&self) -> &Arc<dyn RuntimeStore> {
        &self.runtime
    }

    /// The [`BlobStore`], or an error that names it.
    pub fn blobs(&self) -> Result<&Arc<dyn BlobStore>> {
        self.optional.blobs.as_ref().ok_or_else(|| absent(BLOBS))
    }

    /// Erases all that every store here holds for `owner`, blobs included, in bounded batches. If
    /// it fails or is dropped, call it again.
    ///
    /// Stop the app's own writes for that owner first: a later one is stored like any other.
    pub async fn erase_owner(&self, owner: &Owner) -> Result<()> {
        // Schedules make events, and leases write: they end before what they would write to.
        while let Some(store) = &self.optional.schedules
            && store.erase_schedules(owner, Limit::MAX).await? > 0
        {}
        self.runtime.erase(&Erasure::owner(owner.clone())).await?;
        self.optional.erase(owner).await
    }
}

impl StoresBuilder {
    /// Sets the runtime store.
    pub fn runtime(mut self, store: impl RuntimeStore + 'static) -> Self {
        self.runtime = Some(Arc::new(store));
        self
    }

    /// Sets the [`BlobStore`].
    pub fn blobs(mut self, store: impl BlobStore + 'static) -> Self {
        self.optional.blobs = Some(Arc::new(store));
        self
    }

    /// Makes [`build`](Self::build) fail without these stores.
    pub fn require(mut self, features: impl IntoIterator<Item = Feature>) -> Self {
        self.required.extend(features.into_iter().map(Feature::name));
        self
    }

    /// Makes [`build`](Self::build) fail without a blob store.
    pub fn require_blobs(mut self) -> Self {
        self.required.insert(BLOBS);
        self
    }

    /// The bundle, or [`Error::NotConfigured`] naming every store that it must have and lacks.
    pub fn build(mut self) -> Result<Stores> {
        for (name, _) in self.optional.present() {
            self.required.remove(name);
        }
        let missing = self.runtime.is_none().then_some("runtime").into_iter().chain(self.required);
        let missing = Vec::from_iter(missing).join("`, `");
        match self.runtime.filter(|_| missing.is_empty()) {
            Some(runtime) => Ok(Stores { runtime, optional: self.optional }),
            None => Err(Error::not_configured(format_args!("the required `{missing}` store"))),
        }
    }
}

impl MemoryStore {
    /// A builder with this as every store, blobs included.
    pub fn stores(&self) -> StoresBuilder {
        Stores::builder().runtime(self.clone()).blobs(self.clone()).each(self.clone(), |_| true)
    }
}

impl SqlStore<'static> {
    /// A builder with this as the runtime store, and as each optional store that it has enabled.
    pub fn stores(&self) -> StoresBuilder {
        let optional: Arc<dyn Storage> = Arc::new(self.clone());
        Stores::builder().runtime(self.clone()).each(optional, |feature| self.is_enabled(feature))
    }
}

fn absent(name: &str) -> Error {
    Error::not_configured(format_args!("the `{name}` store"))
}

/// Closes every store in the bundle.
#[async_trait]
impl Lifecycle for Stores {
    async fn close(&self) {
        self.runtime.close().await;
        for (_, store) in self.optional.present() {
            store.close().await;
        }
    }
}

impl fmt::Debug for Stores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stores").field("optional", &self.optional).finish_non_exhaustive()
    }
}

impl fmt::Debug for StoresBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoresBuilder").field("optional", &self.optional).finish_non_exhaustive()
    }
}

impl fmt::Debug for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.present().into_iter().map(|(name, _)| name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Limit, Owner};

    #[test]
    fn every_feature_has_a_place() {
        let all = MemoryStore::new().stores().require(Feature::ALL.iter().copied());
        all.require_blobs().build().expect("each has a line in `bundle!`");
    }

    #[test]
    fn building_names_every_missing_store() {
        let builder = Stores::builder().loops(MemoryStore::new());
        let required = [Feature::Sessions, Feature::Checkpoints, Feature::Loops];
        let error = builder.require(required).require_blobs().build().unwrap_err();
        let expected = "the required `runtime`, `blobs`, `checkpoints`, `sessions` store";
        assert!(matches!(error, Error::NotConfigured(_)));
        assert_eq!(error.to_string(), format!("{expected} is not configured"));
    }

    #[test]
    fn an_absent_store_names_itself() {
        let stores = Stores::builder().runtime(MemoryStore::new()).build().unwrap();
        let errors = [stores.blobs().err(), stores.task_runs().err()];
        for (error, name) in errors.into_iter().zip(["blobs", "task_runs"]) {
            assert!(matches!(error, Some(Error::NotConfigured(_))));
            assert_eq!(error.unwrap().to_string(), format!("the `{name}` store is not configured"));
        }
    }

    #[tokio::test]
    async fn closing_reaches_every_store() {
        let (runtime, blobs) = (MemoryStore::new(), MemoryStore::new());
        Stores::builder()
            .runtime(runtime.clone())
            .blobs(blobs.clone())
            .build()
            .unwrap()
            .close()
            .await;
        for store in [runtime, blobs] {
            let refused = store.erase_blobs(&Owner::user("1").unwrap(), Limit::ONE).await;
            assert!(matches!(refused, Err(Error::Closed)));
        }
    }
}
