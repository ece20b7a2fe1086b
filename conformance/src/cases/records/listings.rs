//! Pages, by the key and by each index that the model declares.

use std::cmp::Ordering;

use storewright::Cursor;

use super::prelude::*;

/// Every listing that has one of `records`, in both directions.
fn listings_of<T: Model>(records: &[Shown<T>]) -> Vec<Listing<T>> {
    let all = records.iter().flat_map(|record| record.0.listings()).chain([Listing::all()]);
    let mut seen = std::collections::BTreeSet::new();
    let distinct = all.filter(|listing| seen.insert(format!("{listing:?}")));
    distinct.flat_map(|listing| [listing.clone(), listing.descending()]).collect()
}

pub(super) async fn each_listing_has_exactly_its_records_in_order<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let Scene { store, owner, .. } = &scene;
    let mut stored = scene.stock(15).await?;
    // An edit moves a record from one listing to another, and a removal takes it from all.
    let (edited, removed) = (scene.add(15).await?, scene.add(16).await?);
    stored.push(store.update(owner, &edited, &scene.sample(15, 1)?).await?.into_result()?);
    store.delete(owner, &removed).await?;
    for listing in listings_of(&[&stored[..], &[edited, removed]].concat()) {
        let listed = store.walk(owner, &listing, 100).await?;
        let wanted = Vec::from_iter(stored.iter().filter(|record| listing.contains(&record.0)));
        let missing = Vec::from_iter(wanted.iter().filter(|record| !listed.contains(record)));
        ensure(
            "a listing has each record that it names",
            missing.is_empty(),
            "none missing",
            &missing,
        )?;
        equal("and no other", listed.len(), wanted.len())?;
        for pair in listed.windows(2) {
            let is_in_order = listing.compare(&pair[0].0, &pair[1].0).is_none_or(Ordering::is_lt);
            ensure(
                "a listing is in its order",
                is_in_order,
                "these two the other way round",
                &pair,
            )?;
        }
        let mut backwards = store.walk(owner, &listing.clone().descending(), 100).await?;
        if !listing.is_descending() {
            backwards.reverse();
        }
        equal("its two directions mirror each other", backwards, listed)?;
    }
    Ok(())
}

pub(super) async fn a_page_keeps_to_its_limit<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    scene.stock(51).await?;
    for (request, expected) in
        [(first(1), 1), (PageRequest::default(), 50), (first(51), 51), (first(1_000), 51)]
    {
        let page = scene.store.page(&scene.owner, &Listing::all(), request).await?;
        equal("a page holds what its limit allows", page.records.len(), expected)?;
        equal("a page says whether more follows", page.more, expected < 51)?;
    }
    Ok(())
}

pub(super) async fn a_walk_yields_each_record_once_despite_deletes<T: Model>(
    cx: &Cx<T>,
) -> Outcome {
    let scene = Scene::new(cx).await?;
    let Scene { store, owner, .. } = &scene;
    for listing in listings_of(&scene.stock(15).await?) {
        let whole = store.walk(owner, &listing, 100).await?;
        for size in [1, 4] {
            equal(
                "small pages yield what one large one does",
                &store.walk(owner, &listing, size).await?,
                &whole,
            )?;
        }
        let start = store.page(owner, &listing, first(2)).await?;
        for seen in &start.records {
            store.delete(owner, seen).await?;
        }
        let rest = store.page(owner, &listing, after(&start.cursor, 100)).await?;
        let walked = [&start.records[..], &rest.records].concat();
        equal("removing what was seen makes a walk skip or repeat nothing", walked, whole)?;
        let end = store.page(owner, &listing, after(&rest.cursor, 100)).await?;
        equal("nothing follows the end", (end.records, end.more), (vec![], false))?;
        for seen in &start.records {
            store.create(owner, seen).await?;
        }
    }
    Ok(())
}

pub(super) async fn a_foreign_or_malformed_cursor_reveals_nothing<T: Model>(cx: &Cx<T>) -> Outcome {
    let scene = Scene::new(cx).await?;
    let (Scene { store, owner, .. }, strangers) = (&scene, scene.strangers(cx).await?);
    for listing in listings_of(&scene.stock(6).await?) {
        let cursor = store.page(owner, &listing, first(1)).await?.cursor;
        let half =
            &cursor.as_str()[..cursor.as_str().floor_char_boundary(cursor.as_str().len() / 2)];
        for text in ["nonsense", "' OR 1=1 --", half] {
            let page = store.page(owner, &listing, after(&Cursor::new(text)?, 10)).await;
            like!("a malformed cursor is invalid", page, Err(Error::Invalid(_)))?;
        }
        for other in &strangers {
            match store.page(other, &listing, after(&cursor, 10)).await {
                Err(Error::Invalid(_)) => {}
                page => equal("another owner's cursor reveals nothing", page?.records, [])?,
            }
        }
    }
    Ok(())
}
