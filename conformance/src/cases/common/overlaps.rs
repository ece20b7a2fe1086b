//! Owners, groups and keys whose names overlap.

use super::context::DynContext;
use super::prelude::*;
use crate::Limits;

/// The owner of `owner`'s kind with `id`, if the store takes an id that the fixture did not make.
fn made_up(limits: &Limits, owner: &Owner, id: &str) -> Option<Owner> {
    let other = Owner::new(owner.kind(), id).ok()?;
    (limits.serves(&other) && limits.takes_any_owner_id() && id.len() <= limits.owner_bytes)
        .then_some(other)
}

/// Gives another owner a record of each kind, under the names that most cases use.
pub(crate) async fn add_bystander<S: HasRecords + ?Sized>(
    cx: &Context<S>,
    owner: &Owner,
) -> Outcome {
    let limits = cx.profile.own_limits();
    cx.add_bystander(owner, async |id| {
        let other = match made_up(limits, owner, &id) {
            Some(other) => other,
            None => cx.other_owner().await?,
        };
        let (key, mut names) = (if limits.global_keys { "b7" } else { "k1" }, Vec::new());
        for records in S::records_within(cx.handle(0).await?, &cx.profile) {
            names.push(records.put(&other, "g", key, &json("bystander")).await?);
        }
        let profile = cx.profile.clone();
        Ok(Box::new(move |store| {
            let (other, names) = (other.clone(), names.clone());
            let each = S::records_within(store, &profile);
            Box::pin(async move {
                let mut harmed = Vec::new();
                for (records, name) in each.into_iter().zip(names) {
                    if records.get(&other, "g", &name).await? != Some(json("bystander")) {
                        harmed.push(format!("the record {name} of {other}"));
                    }
                }
                Ok(harmed)
            }) as LocalBoxFuture<'_, _>
        }) as _)
    })
    .await
}

pub(crate) async fn no_call_reaches_an_owner_whose_id_overlaps(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    for (records, owner) in cx.each().await? {
        // The bystander already has one of the ids that overlap the owner's own.
        let owner = made_up(limits, &owner, &format!("{}o", owner.id())).unwrap_or(owner);
        let others = longer(owner.id());
        let mut others = Vec::from_iter(others.iter().filter_map(|id| made_up(limits, &owner, id)));
        others.extend(Some(cx.other_owner().await?).filter(|other| limits.serves(other)));
        let mut theirs = Vec::new();
        for (number, other) in others.iter().enumerate() {
            let key = format!("k{}", if limits.global_keys { number + 2 } else { 1 });
            theirs.push((records.add(other, "g", &key).await?, json(key)));
        }
        equal("the owner lists none of theirs", records.all(&owner, "g").await?, [])?;
        for (name, _) in &theirs {
            equal("it reads none", records.get(&owner, "g", name).await?, None)?;
            like!("it removes none", records.remove(&owner, "g", name).await?, None | Some(false))?;
        }
        if records.form().retention.is_some() {
            equal("it purges none", records.purge(Purge::new(&owner, Timestamp::MAX)).await?, 0)?;
        }
        records.add(&owner, "g", "k1").await?;
        records.erase_all(&owner, 100).await?;
        for (other, (_, value)) in others.iter().zip(theirs) {
            equal("its erasure takes none", records.all(other, "g").await?, [value])?;
        }
    }
    Ok(())
}

pub(crate) async fn names_that_start_alike_are_separate(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    for (records, owner) in cx.each().await? {
        let (form, mut others) = (records.form(), Vec::new());
        let groups =
            if form.group_bytes.is_some() { overlapping("g1") } else { vec!["g10".into()] };
        for (number, group) in groups.into_iter().enumerate().filter(|_| form.grouped) {
            others.push((owner.clone(), group, format!("g{number}")));
        }
        let keys = if form.key_bytes.is_some() { overlapping("k1") } else { Vec::new() };
        others.extend(keys.into_iter().map(|key| (owner.clone(), "g1".to_owned(), key)));
        for (number, pairs) in same_when_joined(owner.id(), "n").into_iter().enumerate() {
            for (side, (id, inner)) in pairs.into_iter().enumerate() {
                let place = match (form.group_bytes, form.key_bytes) {
                    (Some(_), _) if limits.global_keys => (inner, format!("j{number}{side}")),
                    (Some(_), _) => (inner, "j1".to_owned()),
                    (None, Some(_)) => ("g1".to_owned(), inner),
                    (None, None) => continue,
                };
                others.extend(made_up(limits, &owner, &id).map(|other| (other, place.0, place.1)));
            }
        }
        let mut written = Vec::new();
        for (number, (owner, group, key)) in others.iter().enumerate() {
            let value = json(format!("v{number}"));
            written.push((records.put(owner, group, key, &value).await?, value));
        }
        let before = records.all(&owner, "g1").await?.len();
        let in_group = others.iter().filter(|(of, group, _)| *of == owner && group == "g1").count();
        equal("a group lists no longer or shorter group's records", before, in_group)?;
        let name = records.add(&owner, "g1", "k1").await?;
        equal(
            "a key that starts others is its own",
            records.get(&owner, "g1", &name).await?,
            Some(json("k1")),
        )?;
        records.remove(&owner, "g1", &name).await?;
        for ((owner, group, _), (name, value)) in others.iter().zip(written) {
            equal(
                "removing it takes no other",
                records.get(owner, group, &name).await?,
                Some(value),
            )?;
        }
    }
    Ok(())
}

pub(crate) async fn later_pages_leave_out_what_the_first_does(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let other = Some(cx.other_owner().await?).filter(|it| cx.profile().own_limits().serves(it));
        let mut own = Vec::new();
        for number in 0..4 {
            let key = |place| format!("k{number}{place}");
            records.add(&owner, "g", &key(0)).await?;
            own.push(json(key(0)));
            if records.form().grouped {
                records.add(&owner, "h", &key(1)).await?;
            }
            if let Some(other) = &other {
                records.add(other, "g", &key(2)).await?;
            }
        }
        let listed = walk(1, async |page| records.list(&owner, "g", page).await).await?;
        equal("no page has another group's or owner's record", records.oldest_first(listed), own)?;
    }
    Ok(())
}
