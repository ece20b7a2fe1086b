use storewright::operations::*;

use super::prelude::*;

storewright::__snapshot_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewSnapshot| new.state = without_nul(&new.state)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .save_snapshot(async |s, owner, mut new| {
                new.state = blank();
                s.save_snapshot(owner, new).await
            })
            .save_snapshot(async |s, owner, new| s.save_snapshot(owner, new).await),
        Flaw::new(Law::SnapshotNumbered, "appends whatever was expected")
            .also(Law::ModelAgrees)
            .save_snapshot(async |s, owner, mut new| {
                if let SnapshotSaved::Stale(latest) = s
                    .save_snapshot(owner, NewSnapshot::new(new.subject.clone(), u64::MAX, blank()))
                    .await?
                {
                    new.expected = latest;
                }
                s.save_snapshot(owner, new).await
            }),
        Flaw::new(Law::SnapshotNumbered, "counts from what is kept").trim_snapshots(
            async |s, owner, subject, keep| {
                let removed = s.trim_snapshots(owner, subject, keep).await?;
                if keep == 0 {
                    s.erase_snapshots(owner, Limit::MAX).await?;
                }
                Ok(removed)
            },
        ),
        Flaw::new(Law::SnapshotDigest, "digests the state's text").snapshot(
            async |s, owner, subject, number| {
                let mut found = s.snapshot(owner, subject, number).await?;
                found
                    .iter_mut()
                    .for_each(|it| it.digest = Json::new(it.state.as_text()).unwrap().digest());
                Ok(found)
            },
        ),
    ]
}
