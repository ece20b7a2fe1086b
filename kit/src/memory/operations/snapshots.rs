use async_trait::async_trait;

use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{NewSnapshot, Snapshot, SnapshotSaved, SnapshotStore, SubjectId};
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageRequest, Result};

/// A subject, and its latest number.
pub(super) type Head = (SubjectId, u64);

impl Filed for Head {
    type Key = SubjectId;
    type Place = SubjectId;

    fn key(&self) -> Self::Key {
        self.0.clone()
    }

    fn place(&self) -> Self::Place {
        self.key()
    }
}

impl Filed for Snapshot {
    type Key = (SubjectId, u64);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.subject.clone(), self.number)
    }

    fn place(&self) -> Self::Place {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![about(&self.subject)]
    }
}

fn about(subject: &SubjectId) -> Option<Facet> {
    facet("subject", Some(subject))
}

#[async_trait]
impl SnapshotStore for MemoryStore {
    async fn save_snapshot(&self, owner: &Owner, snapshot: NewSnapshot) -> Result<SnapshotSaved> {
        self.operations(|data, now| {
            let latest =
                data.subjects.get(owner, &snapshot.subject).map_or(0, |(_, latest)| *latest);
            let saved = snapshot.to_snapshot(latest, now);
            if let SnapshotSaved::Saved(it) = &saved {
                data.subjects.put(owner, (it.subject.clone(), it.number));
                data.snapshots.put(owner, it.clone());
            }
            Ok(saved)
        })
    }

    async fn snapshot(
        &self,
        owner: &Owner,
        subject: &SubjectId,
        number: Option<u64>,
    ) -> Result<Option<Snapshot>> {
        self.operations(|data, _| {
            Ok(match number {
                Some(number) => data.snapshots.get(owner, &(subject.clone(), number)).cloned(),
                None => data
                    .snapshots
                    .walk(owner, [about(subject)], Order::NewestFirst, None)
                    .next()
                    .cloned(),
            })
        })
    }

    async fn snapshots(
        &self,
        owner: &Owner,
        subject: &SubjectId,
        page: PageRequest,
    ) -> Result<Page<Snapshot>> {
        self.operations(|data, _| {
            data.snapshots.page(
                ("snapshots", Order::NewestFirst),
                owner,
                vec![about(subject)],
                &page,
            )
        })
    }

    async fn trim_snapshots(&self, owner: &Owner, subject: &SubjectId, keep: u32) -> Result<u64> {
        self.operations(|data, _| {
            let all = data.snapshots.walk(owner, [about(subject)], Order::NewestFirst, None);
            let old: Vec<_> = all.skip(keep as usize).map(Snapshot::key).collect();
            Ok(old.iter().filter_map(|key| data.snapshots.remove(owner, key)).count() as u64)
        })
    }

    async fn erase_snapshots(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| Ok(data.subjects.erase_after(&mut data.snapshots, owner, limit)))
    }
}
