//! Snapshots. One is saved under the lock of its subject's head.

use async_trait::async_trait;
use storewright_roles::{Role, SNAPSHOT_HEADS, SNAPSHOTS};

use crate::Feature::Snapshots;
use crate::operations::{NewSnapshot, Snapshot, SnapshotSaved, SnapshotStore, SubjectId};
use crate::runtime::Order;
use crate::sql::query::{Cx, Stored, of};
use crate::sql::statement::sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Result, Unreadable};

impl Textual for SubjectId {}

#[derive(Clone)]
struct Head {
    latest: u64,
}

impl Stored for Head {
    const ROLE: &'static Role = &SNAPSHOT_HEADS;

    fn cells(&self) -> Cells {
        Cells::new().set("latest", &self.latest)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self { latest: row.get("latest")? })
    }
}

impl Stored for Snapshot {
    const ROLE: &'static Role = &SNAPSHOTS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("subject", &self.subject)
            .set("number", &self.number)
            .set("state", &self.state)
            .set("digest", &self.digest)
            .set("created_at", &self.created_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        let snapshot = Self {
            subject: row.get("subject")?,
            number: row.get("number")?,
            state: row.get("state")?,
            digest: row.get("digest")?,
            created_at: row.get("created_at")?,
        };
        match snapshot.is_intact() {
            true => Ok(snapshot),
            false => {
                Err(row.unreadable("state", "does not have the digest that it was saved with"))
            }
        }
    }
}

#[async_trait]
impl SnapshotStore for Optional<'_> {
    async fn save_snapshot(&self, owner: &Owner, snapshot: NewSnapshot) -> Result<SnapshotSaved> {
        writing!(self.with(Snapshots)?, "save_snapshot", |cx, owner, snapshot| {
            save(cx, owner, snapshot)
        })
    }

    async fn snapshot(
        &self,
        owner: &Owner,
        subject: &SubjectId,
        number: Option<u64>,
    ) -> Result<Option<Snapshot>> {
        reading!(self.with(Snapshots)?, "snapshot", |cx, owner, subject, number| {
            let these = of(owner)
                .with("subject", subject)
                .with("number", number)
                .select(cx.table::<Snapshot>());
            these.order_by(&["number"], "DESC").record(cx)
        })
    }

    async fn snapshots(
        &self,
        owner: &Owner,
        subject: &SubjectId,
        page: PageRequest,
    ) -> Result<Page<Snapshot>> {
        reading!(self.with(Snapshots)?, "snapshots", |cx, owner, subject, page| {
            cx.list(of(owner).with("subject", subject), (&["number"], Order::NewestFirst), page)
        })
    }

    async fn trim_snapshots(&self, owner: &Owner, subject: &SubjectId, keep: u32) -> Result<u64> {
        writing!(self.with(Snapshots)?, "trim_snapshots", |cx, owner, subject, keep| {
            trim(cx, owner, subject, *keep)
        })
    }

    async fn erase_snapshots(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Snapshots)?, "erase_snapshots", |cx, owner, limit| {
            cx.erase_family((&SNAPSHOT_HEADS, &SNAPSHOTS), owner, *limit)
        })
    }
}

async fn save(cx: &mut Cx<'_>, owner: &Owner, new: &NewSnapshot) -> Result<SnapshotSaved> {
    let (heads, place) = (cx.table::<Head>(), of(owner).with("subject", &new.subject));
    let head = match new.expected {
        0 => {
            let row = heads.row(owner, &place.cells(&Head { latest: 0 }))?;
            Head::read(&cx.insert_or_lock(row, place.select(heads)).await?)?
        }
        _ => cx.lock(place.clone()).await?.unwrap_or(Head { latest: 0 }),
    };
    let snapshot = match new.to_snapshot(head.latest, cx.now().await?) {
        SnapshotSaved::Saved(snapshot) => snapshot,
        stale => return Ok(stale),
    };
    cx.replace(place.clone(), &head, &Head { latest: snapshot.number }).await?;
    cx.add(place, &snapshot).await.map(SnapshotSaved::Saved)
}

async fn trim(cx: &mut Cx<'_>, owner: &Owner, subject: &SubjectId, keep: u32) -> Result<u64> {
    let (table, place) = (cx.table::<Snapshot>(), of(owner).with("subject", subject));
    let Some(Head { latest }) = cx.lock(place.clone()).await? else { return Ok(0) };
    let last = i64::try_from(latest.saturating_sub(keep.into())).unwrap_or(i64::MAX);
    cx.delete(table, place.filter(table).and(sql!("{table.number} <= {last}", table, last))).await
}
