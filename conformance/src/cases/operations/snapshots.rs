//! The cases of [`SnapshotStore`].

use storewright::operations::SnapshotSaved::{Saved, Stale};
use storewright::operations::*;

use super::sizes;
use crate::cases::common::prelude::*;

register! {
    snapshots: SnapshotStore, __snapshot_store_methods, __snapshots_cases, [large]
    owner_isolation_of_calls: OwnerIsolation in self {
        another_owner_cannot_follow_or_trim
    }
    snapshot_numbered: SnapshotNumbered in self {
        one_of_racing_saves_takes_each_number
        a_trim_keeps_the_newest_and_frees_no_number
    }
    snapshot_digest: SnapshotDigest in self {
        a_snapshot_has_the_digest_of_its_state
    }
    key_exact_of_calls: KeyExact in self { each_call_keeps_to_what_it_names }
    page_bounded_in_size: PageBounded in sizes { a_state_counts }
    model_agrees: ModelAgrees in self { ; random_calls }
}

impl HasRecords for dyn SnapshotStore {
    fn records(store: Arc<Self>) -> Vec<Box<dyn Records>> {
        vec![Box::new(Snapshots(store))]
    }
}

struct Snapshots(Arc<dyn SnapshotStore>);

#[async_trait]
impl Records for Snapshots {
    fn form(&self) -> RecordShape {
        RecordShape { key_bytes: None, order: Order::NewestFirst, ..RecordShape::FULL }
    }

    async fn put(&self, owner: &Owner, group: &str, _: &str, value: &Json) -> Result<String> {
        // No subject is at this number, so the answer tells the latest.
        let probe =
            self.0.save_snapshot(owner, NewSnapshot::new(id(group), u64::MAX, json(0))).await?;
        let latest = if let Stale(latest) = probe { latest } else { 0 };
        let saved =
            self.0.save_snapshot(owner, NewSnapshot::new(id(group), latest, value.clone())).await?;
        Ok(kept(saved).map_or(0, |it| it.number).to_string())
    }

    async fn get(&self, owner: &Owner, group: &str, name: &str) -> Result<Option<Json>> {
        Ok(self.0.snapshot(owner, &id(group), name.parse().ok()).await?.map(|it| it.state))
    }

    async fn list(&self, owner: &Owner, group: &str, page: PageRequest) -> Result<Page<Json>> {
        Ok(values(self.0.snapshots(owner, &id(group), page).await?, |it| it.state))
    }

    async fn erase(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.0.erase_snapshots(owner, limit).await
    }
}

fn new(expected: u64, state: usize) -> NewSnapshot {
    NewSnapshot::new(id("s"), expected, json(state))
}

fn kept(saved: SnapshotSaved) -> Option<Snapshot> {
    if let Saved(snapshot) = saved { Some(snapshot) } else { None }
}

async fn another_owner_cannot_follow_or_trim(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let saved = kept(store.save_snapshot(&owner, new(0, 1)).await?);
    for other in strangers(cx, &owner).await? {
        equal("the subject looks new", store.save_snapshot(&other, new(1, 2)).await?, Stale(0))?;
        equal("it trims nothing", store.trim_snapshots(&other, &id("s"), 0).await?, 0)?;
    }
    equal("it is untouched", store.snapshot(&owner, &id("s"), None).await?, saved)
}

async fn one_of_racing_saves_takes_each_number(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let race = cx.race(ROUNDS, async |store, round, racer| {
        let new = NewSnapshot::new(id(format!("s{}", round / 3)), round as u64 % 3, json(racer));
        Ok(store.save_snapshot(&owner, new).await?)
    });
    for answers in race.await? {
        let won = exactly_one("exactly one wins", answers.iter().cloned().filter_map(kept))?;
        equal(
            "the others learn its number",
            answers.iter().filter(|it| **it == Stale(won.number)).count(),
            RACERS - 1,
        )?;
        equal(
            "the winner's is stored",
            store.snapshot(&owner, &won.subject, Some(won.number)).await?,
            Some(won),
        )?;
    }
    Ok(())
}

async fn a_trim_keeps_the_newest_and_frees_no_number(cx: &Cx) -> Outcome {
    let ((store, owner), subject) = (scene(cx).await?, id("s"));
    for latest in 0..5 {
        like!("each follows the last", store.save_snapshot(&owner, new(latest, 0)).await?, Saved(it) if it.number == latest + 1)?;
    }
    let trims: [(_, _, &[_]); 4] =
        [(9, 0, &[5, 4, 3, 2, 1]), (2, 3, &[5, 4]), (2, 0, &[5, 4]), (0, 2, &[])];
    for (keep, removed, left) in trims {
        equal(
            "a trim counts what it removed",
            store.trim_snapshots(&owner, &subject, keep).await?,
            removed,
        )?;
        let numbers = Vec::from_iter(
            store.snapshots(&owner, &subject, first(9)).await?.records.iter().map(|it| it.number),
        );
        equal("the newest stay", &numbers[..], left)?;
    }
    equal("the numbers do not start again", store.save_snapshot(&owner, new(0, 0)).await?, Stale(5))
}

async fn a_snapshot_has_the_digest_of_its_state(cx: &Cx) -> Outcome {
    let ((store, owner), state) =
        (scene(cx).await?, json(serde_json::json!({"b": [1, "é"], "a": null})));
    let saved =
        kept(store.save_snapshot(&owner, NewSnapshot::new(id("s"), 0, state.clone())).await?);
    for snapshot in [saved, store.snapshot(&owner, &id("s"), None).await?] {
        equal(
            "it has its state's digest",
            snapshot.map(|it| (it.digest, it.state)),
            Some((state.digest(), state.clone())),
        )?;
    }
    Ok(())
}

async fn each_call_keeps_to_what_it_names(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let limits = cx.profile.own_limits();
    let other = Some(cx.other_owner().await?).filter(|it| limits.serves(it) && !limits.global_keys);
    let own = [(&owner, "a", 5), (&owner, "b", 3), (&owner, "c", 1)];
    for (owner, subject, count) in other.iter().map(|other| (other, "b", 6)).chain(own) {
        for latest in 0..count {
            let saved =
                store.save_snapshot(owner, NewSnapshot::new(id(subject), latest, json(1))).await?;
            like!("each follows the last", saved, Saved(_))?;
        }
    }
    equal(
        "a trim counts from its own subject's newest",
        store.trim_snapshots(&owner, &id("b"), 1).await?,
        2,
    )?;
    for (subject, left) in [("a", 5), ("b", 1), ("c", 1)] {
        let found = store.snapshots(&owner, &id(subject), first(9)).await?.records.len();
        equal("and spares the others", (subject, found), (subject, left))?;
    }
    Ok(())
}

async fn random_calls(cx: &Cx) -> Outcome {
    random::agrees(
        cx,
        |memory| Arc::new(memory),
        async |store, draw, (): &mut ()| {
            let owner = &draw.owner.clone();
            let (subject, number) = (draw.name::<SubjectId>("s", 2), draw.rng.u64(..5));
            Ok(match draw.rng.u8(..12) {
                0..=5 => {
                    let newest = store.snapshot(owner, &subject, None).await?.map(|it| it.number);
                    let expected = newest.filter(|_| draw.rng.bool()).unwrap_or(number / 2);
                    shown(
                        store
                            .save_snapshot(owner, NewSnapshot::new(subject, expected, draw.value()))
                            .await?,
                    )
                }
                6..=8 => shown(store.snapshot(owner, &subject, Some(number)).await?),
                9 | 10 => {
                    draw.pages(async |page| store.snapshots(owner, &subject, page).await).await?
                }
                _ => shown(store.trim_snapshots(owner, &subject, draw.rng.u32(1..4)).await?),
            })
        },
    )
    .await
}
