//! Snapshots. One is saved under the lock of its subject's head.

use async_trait::async_trait;

use crate::Feature::Snapshots;
use crate::operations::{NewSnapshot, Snapshot, SnapshotSaved, SnapshotStore, SubjectId};
use crate::runtime::Order;
use crate::sql::query::{Cx, Stored, of};
use crate::sql::statement::sql;
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Result, Unreadable};

impl Textual for SubjectId {}

#[derive(Clone)]
struct Head {
    latest: u64,
}

impl Stored for Head {
    type Table = tables::SnapshotHeads;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new().set(Col::LATEST, &self.latest)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self { latest: row.get(Col::LATEST)? })
    }
}

impl Stored for Snapshot {
    type Table = tables::Snapshots;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::SUBJECT, &self.subject)
            .set(Col::NUMBER, &self.number)
            .set(Col::STATE, &self.state)
            .set(Col::DIGEST, &self.digest)
            .set(Col::CREATED_AT, &self.created_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        let snapshot = Self {
            subject: row.get(Col::SUBJECT)?,
            number: row.get(Col::NUMBER)?,
            state: row.get(Col::STATE)?,
            digest: row.get(Col::DIGEST)?,
            created_at: row.get(Col::CREATED_AT)?,
        };
        match snapshot.is_intact() {
            true => Ok(snapshot),
            false => {
                Err(row.unreadable(Col::STATE, "does not have the digest that it was saved with"))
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
                .with(Col::SUBJECT, subject)
                .with_some(Col::NUMBER, number)
                .select(cx.table::<Snapshot>());
            these.order_by(&[Col::NUMBER], "DESC").record(cx)
        })
    }

    async fn snapshots(
        &self,
        owner: &Owner,
        subject: &SubjectId,
        page: PageRequest,
    ) -> Result<Page<Snapshot>> {
        reading!(self.with(Snapshots)?, "snapshots", |cx, owner, subject, page| {
            cx.list(
                of(owner).with(Col::SUBJECT, subject),
                (&[Col::NUMBER], Order::NewestFirst),
                page,
            )
        })
    }

    async fn trim_snapshots(&self, owner: &Owner, subject: &SubjectId, keep: u32) -> Result<u64> {
        writing!(self.with(Snapshots)?, "trim_snapshots", |cx, owner, subject, keep| {
            trim(cx, owner, subject, *keep)
        })
    }

    async fn erase_snapshots(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Snapshots)?, "erase_snapshots", |cx, owner, limit| {
            cx.erase_family((tables::SnapshotHeads, tables::Snapshots), owner, *limit)
        })
    }
}

async fn save(cx: &mut Cx<'_>, owner: &Owner, new: &NewSnapshot) -> Result<SnapshotSaved> {
    let (heads, place) = (cx.table::<Head>(), of(owner).with(Col::SUBJECT, &new.subject));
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
    cx.add(of(owner).with(Col::SUBJECT, &new.subject), &snapshot).await.map(SnapshotSaved::Saved)
}

async fn trim(cx: &mut Cx<'_>, owner: &Owner, subject: &SubjectId, keep: u32) -> Result<u64> {
    let (table, place) = (cx.table::<Snapshot>(), of(owner).with(Col::SUBJECT, subject));
    let Some(Head { latest }) = cx.lock(of(owner).with(Col::SUBJECT, subject)).await? else {
        return Ok(0);
    };
    let last = i64::try_from(latest.saturating_sub(keep.into())).unwrap_or(i64::MAX);
    cx.delete(table, place.filter(table).and(sql!("{table.number} <= {last}", table, last))).await
}
