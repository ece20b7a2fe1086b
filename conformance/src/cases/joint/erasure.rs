//! What the runtime store's erasure takes from the optional stores.

use super::Cx;
use super::chat::Chat;
use crate::cases::common::prelude::*;
use crate::cases::schedules::SchedulesAndQueues;

pub(super) async fn erasing_an_owner_reaches_every_store(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let other = Some(cx.other_owner().await?).filter(|_| cx.profile.single_owner().is_none());
    let mut written = Vec::new();
    let kinds = Vec::from_iter(stores.stores.iter().map(|store| (store.records)(&cx.profile)));
    for (store, kinds) in stores.stores.iter().zip(&kinds) {
        for records in kinds {
            for (of, key) in
                [(&owner, "k1")].into_iter().chain(other.iter().map(|other| (other, "k2")))
            {
                written.push((
                    store.name,
                    records,
                    of,
                    records.put(of, "g", key, &json(key)).await?,
                ));
            }
        }
    }
    stores.get::<dyn RuntimeStore>()?.erase(&Erasure::owner(owner.clone()).limit(limit(2))).await?;
    let (mut left, mut lost) = (Vec::new(), Vec::new());
    for (store, records, of, name) in written {
        match (records.get(of, "g", &name).await?, *of == owner) {
            (Some(_), true) => left.push(store),
            (None, false) => lost.push(store),
            _ => {}
        }
    }
    equal("no store keeps a record of an erased owner", left, [""; 0])?;
    equal("no store loses another owner's", lost, [""; 0])
}

pub(super) async fn erasing_a_conversation_reaches_every_store(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (erased, kept) = (Chat::new(cx, &owner).await?, Chat::new(cx, &owner).await?);
    erased.fill().await?;
    let all = kept.fill().await?;
    kept.runtime
        .erase(&Erasure::conversation(owner.clone(), erased.id.clone()).limit(limit(2)))
        .await?;
    equal("nothing is left of an erased conversation", erased.records().await?, [""; 0])?;
    equal("another keeps all", kept.records().await?, all)?;
    kept.runtime.erase(&Erasure::owner(owner.clone())).await?;
    equal("nothing is left of an erased owner", kept.records().await?, [""; 0])?;
    let Some(schedules) = stores.find::<dyn SchedulesAndQueues>() else { return Ok(()) };
    equal(
        "so nothing writes to it again",
        schedules.fire_due(&Scope::from(&owner), Limit::MAX).await?,
        0,
    )
}
