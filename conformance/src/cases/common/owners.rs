use super::context::DynContext;
use super::prelude::*;

pub(crate) async fn another_owners_records_look_missing(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let name = records.add(&owner, "g", "k1").await?;
        let other = cx.other_owner().await?;
        equal("another owner reads nothing", records.get(&other, "g", &name).await?, None)?;
        equal("another owner lists nothing", records.all(&other, "g").await?, [])?;
        let removed = records.remove(&other, "g", &name).await?;
        like!("another owner removes nothing", removed, None | Some(false))?;
        equal("another owner has nothing to erase", records.erase(&other, Limit::MAX).await?, 0)?;
        if cx.can_share_keys(&other) {
            records.put(&other, "g", "k1", &json("theirs")).await?;
            equal("two owners can use one key", records.all(&other, "g").await?, [json("theirs")])?;
            records.erase_all(&other, 100).await?;
        }
        equal("the record is untouched", records.get(&owner, "g", &name).await?, Some(json("k1")))?;
        equal("it is still listed", records.all(&owner, "g").await?, [json("k1")])?;
    }
    Ok(())
}

pub(crate) async fn one_id_under_each_kind_is_a_separate_owner(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let name = records.add(&owner, "g", "k1").await?;
        for &kind in OwnerKind::ALL.iter().filter(|&&kind| kind != owner.kind()) {
            let twin = Owner::new(kind, owner.id())?;
            equal("another kind reads nothing", records.get(&twin, "g", &name).await?, None)?;
            equal("another kind lists nothing", records.all(&twin, "g").await?, [])?;
            let removed = records.remove(&twin, "g", &name).await?;
            like!("another kind removes nothing", removed, None | Some(false))?;
            equal("another kind erases nothing", records.erase(&twin, Limit::MAX).await?, 0)?;
            if cx.can_share_keys(&twin) {
                let value = json(kind.as_str());
                records.put(&twin, "g", "k1", &value).await?;
                equal("each kind has its own record", records.all(&twin, "g").await?, [value])?;
            }
        }
        equal("the first kind's is untouched", records.all(&owner, "g").await?, [json("k1")])?;
    }
    Ok(())
}

pub(crate) async fn an_erasure_is_bounded_and_leaves_nothing(cx: &dyn DynContext) -> Outcome {
    for ((records, owner), elsewhere) in cx.each().await?.into_iter().zip(cx.records(1).await?) {
        let (names, _) = records.stock(&owner, 5).await?;
        let count = async || {
            let apart =
                if records.form().grouped { records.all(&owner, "h").await? } else { vec![] };
            Outcome::Ok(records.all(&owner, "g").await?.len() + apart.len())
        };
        records.add(&owner, "h", "k9").await?;
        let counted = records.erase(&owner, limit(2)).await?;
        like!("a batch removes some rows, up to its limit", counted, 1..=2)?;
        like!("no more records go than were counted", count().await?, left if *left as u64 >= 6 - counted)?;
        elsewhere.erase_all(&owner, 2).await?;
        equal("nothing is listed once a batch returns 0", count().await?, 0)?;
        for name in &names {
            equal("nothing can be read", records.get(&owner, "g", name).await?, None)?;
        }
        records.put(&owner, "g", "k000", &json("again")).await?;
        equal("an erased key is free", records.all(&owner, "g").await?, [json("again")])?;
    }
    Ok(())
}

pub(crate) async fn the_declared_limits_hold(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    for (records, owner) in cx.each().await? {
        let refuses = async |claim, owner: &Owner, key: &str, value: Json| {
            like!(claim, records.put(owner, "g", key, &value).await, Err(Error::Invalid(_)))?;
            equal("a refused write leaves nothing", records.all(owner, "g").await?, [])
        };
        let form = records.form();
        if form.key_bytes.is_some_and(|bytes| limits.key_bytes < bytes) {
            let key = "k".repeat(limits.key_bytes + 1);
            refuses("a key past the limit is refused", &owner, &key, json("v")).await?;
        }
        if limits.value_bytes < form.value_bytes {
            let value = json_of_size(limits.value_bytes + 3);
            refuses("a value past the limit is refused", &owner, "k1", value).await?;
        }
        if limits.no_nul {
            refuses("NUL is refused", &owner, "k1", json("a\0b")).await?;
        }
        if limits.typed_owners {
            let untyped = Owner::new(owner.kind(), format!("0{}", owner.id()))?;
            refuses("only an id's own text is an id", &untyped, "k1", json("v")).await?;
        }
        for (number, &kind) in OwnerKind::ALL.iter().enumerate() {
            let (other, key) = (cx.owner_of_kind(kind).await?, format!("k{number}"));
            if limits.serves(&other) {
                records.add(&other, "g", &key).await?;
            } else {
                refuses("an owner that is not served is refused", &other, &key, json("v")).await?;
            }
        }
        if limits.global_keys && limits.single_owner.is_none() {
            records.add(&owner, "g", "k8").await?;
            let taken = records.add(&cx.other_owner().await?, "g", "k8").await;
            like!("another owner's key is a conflict", taken, Err(Error::Conflict(_)))?;
        }
    }
    Ok(())
}
