//! Removing old records.

use super::owners::Bystander;
use super::prelude::*;

pub(super) async fn a_purge_keeps_to_its_owner_cut_off_and_limit<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, bystander) = (&scene, Bystander::new(cx, &scene).await?);
    let mut left = scene.stock(12).await?;
    if !T::can_be_purged() {
        let purged = store.purge(Purge::new(owner, Timestamp::MAX)).await;
        like!("a purge needs a field to go by", purged, Err(Error::NotConfigured(_)))?;
        return equal("and removes nothing without one", store.count(owner).await?, left.len());
    }
    let mut cut_offs = sorted(left.iter().filter_map(|record| record.0.purge_time()));
    let last = cut_offs
        .last()
        .copied()
        .ok_or_else(|| failure("some sample has a time to purge by", "a time", "none"))?;
    cut_offs.dedup();
    // Skipping some leaves more than one batch before the next.
    let cut_offs =
        cut_offs.into_iter().step_by(3).chain([time_after(last, Duration::from_secs(1))]);
    for cut_off in cut_offs {
        let is_old =
            |record: &mut Shown<T>| record.0.purge_time().is_some_and(|time| time < cut_off);
        let old = Vec::from_iter(left.extract_if(.., is_old));
        for expected in old.chunks(2).map(<[_]>::len).chain([0]) {
            let removed = store.purge(Purge::new(owner, cut_off).limit(limit(2))).await?;
            equal(
                "a purge takes what is strictly before its cut-off, up to its limit",
                removed,
                expected as u64,
            )?;
        }
        for record in &old {
            equal("what was purged is gone", store.get(owner, record).await?, None)?;
        }
        equal("the rest stays", store.count(owner).await?, left.len())?;
    }
    bystander.check(store).await
}
