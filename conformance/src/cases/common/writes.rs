use super::context::DynContext;
use super::prelude::*;

pub(crate) async fn a_dropped_write_is_whole_or_absent(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let mut whole = Vec::new();
        at_each_poll(async |polls| {
            let key = format!("k{polls:03}");
            let answer = drop_after(polls, records.add(&owner, "g", &key)).await.transpose()?;
            whole.push(json(key));
            let mut listed = records.all(&owner, "g").await?;
            listed.retain(|value| !whole.contains(value));
            equal("a dropped write leaves no part of a record", listed, [])?;
            Ok(answer.is_some())
        })
        .await?;
        records.add(&owner, "g", "k999").await?;
    }
    Ok(())
}

pub(crate) async fn a_write_is_seen_by_another_handle(cx: &dyn DynContext) -> Outcome {
    for ((records, owner), elsewhere) in cx.each().await?.into_iter().zip(cx.records(1).await?) {
        equal("nothing is there yet", elsewhere.all(&owner, "g").await?, [])?;
        let name = records.add(&owner, "g", "k1").await?;
        let seen = elsewhere.get(&owner, "g", &name).await?;
        equal("another handle sees a write", seen, Some(json("k1")))?;
        equal("another handle lists it", elsewhere.all(&owner, "g").await?, [json("k1")])?;
        if let Some(removed) = records.remove(&owner, "g", &name).await? {
            equal("a removal says that there was a record", removed, true)?;
            equal("another handle sees it gone", elsewhere.get(&owner, "g", &name).await?, None)?;
            let again = elsewhere.remove(&owner, "g", &name).await?;
            equal("a second removal finds none", again, Some(false))?;
        }
    }
    Ok(())
}

pub(crate) async fn a_write_survives_reopening(cx: &dyn DynContext) -> Outcome {
    if cx.profile().volatile {
        return Err(Stop::Inapplicable("the store declares that it cannot be reopened"));
    }
    let mut written = Vec::new();
    for (records, owner) in cx.each().await? {
        written.push((records.stock(&owner, 2).await?.1, owner));
    }
    cx.restart().await?;
    for (records, (stocked, owner)) in cx.records(0).await?.into_iter().zip(written) {
        equal("what was acknowledged is still there", records.all(&owner, "g").await?, stocked)?;
    }
    Ok(())
}

pub(crate) async fn a_closed_handle_refuses_calls_and_others_go_on(cx: &dyn DynContext) -> Outcome {
    let (each, others) = (cx.each().await?, cx.records(1).await?);
    cx.close(0).await?;
    cx.close(0).await?;
    for ((closed, owner), open) in each.into_iter().zip(others) {
        like!("a write is refused", closed.add(&owner, "g", "k1").await, Err(Error::Closed))?;
        like!("a read is refused", closed.list(&owner, "g", first(1)).await, Err(Error::Closed))?;
        open.add(&owner, "g", "k2").await?;
        equal("another handle goes on", open.all(&owner, "g").await?, [json("k2")])?;
    }
    Ok(())
}

/// Checks a `write` of a `fresh` value whose record has an id of the store's, which it returns.
pub(crate) async fn repeatable<
    S: HasRecords + ?Sized,
    New: Clone,
    Id: PartialEq + std::fmt::Debug,
>(
    cx: &Context<S>,
    fresh: impl Fn() -> New,
    write: impl AsyncFn(&S, &Owner, New) -> Result<Id>,
) -> Outcome {
    let (store, owner, new) = (cx.handle(0).await?, cx.owner().await?, fresh());
    let first = write(&store, &owner, new.clone()).await?;
    cx.pass().await;
    equal(
        "a repeat gets the first record",
        &write(&*cx.handle(1).await?, &owner, new.clone()).await?,
        &first,
    )?;
    let another = write(&store, &owner, fresh()).await?;
    ensure(
        "a new value with equal content is another record",
        another != first,
        "another id",
        &another,
    )?;
    let other = cx.other_owner().await?;
    if cx.profile.own_limits().serves(&other) {
        write(&store, &other, new.clone()).await?;
    }
    equal("whatever another owner does with a clone", write(&store, &owner, new).await?, first)
}
