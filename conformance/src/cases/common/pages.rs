use storewright::limits::{BATCH_BYTES, VALUE_BYTES};
use storewright::{ByteSize, Cursor};

use super::context::DynContext;
use super::prelude::*;

pub(crate) async fn a_page_keeps_to_its_limit(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        records.stock(&owner, 51).await?;
        let requests = [first(1), PageRequest::default(), first(51), first(1_000)];
        for (request, expected) in requests.into_iter().zip([1, 50, 51, 51]) {
            let page = records.list(&owner, "g", request).await?;
            equal("a page holds what its limit allows", page.records.len(), expected)?;
            equal("a page says whether more follows", page.more, expected < 51)?;
        }
    }
    Ok(())
}

pub(crate) async fn a_page_stops_at_64_mib(cx: &dyn DynContext) -> Outcome {
    if cx.profile().own_limits().value_bytes < VALUE_BYTES {
        return Err(Stop::Inapplicable("the store declares smaller values"));
    }
    let value = json_of_size(VALUE_BYTES);
    for (records, owner) in cx.each().await? {
        if records.form().value_bytes < VALUE_BYTES {
            continue;
        }
        for number in 0..9 {
            records.put(&owner, "g", &format!("k{number}"), &value).await?;
        }
        let page = records.list(&owner, "g", first(100)).await?;
        let bytes: usize = page.records.iter().map(Json::byte_size).sum();
        like!("a page holds at most 64 MiB", bytes, VALUE_BYTES..=BATCH_BYTES)?;
        equal("a page that is cut short says that more follows", page.more, true)?;
        let rest = records.list(&owner, "g", after(&page.cursor, 100)).await?;
        equal("the next page has the rest", page.records.len() + rest.records.len(), 9)?;
        records.erase_all(&owner, 100).await?;
    }
    Ok(())
}

pub(crate) async fn a_walk_yields_each_record_once_despite_writes(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let (names, stocked) = records.stock(&owner, 9).await?;
        for size in [1, 3, 9] {
            let listed = walk(size, async |page| records.list(&owner, "g", page).await).await?;
            equal("a walk yields every record in order", &records.oldest_first(listed), &stocked)?;
        }

        let newest_first = records.form().order == Order::NewestFirst;
        let start = records.list(&owner, "g", first(4)).await?;
        // Delete one record that was seen and the one at the cursor, and add a new one.
        for seen in if newest_first { [8, 5] } else { [0, 3] } {
            records.remove(&owner, "g", &names[seen]).await?;
        }
        records.add(&owner, "g", "k900").await?;
        let rest = records.list(&owner, "g", after(&start.cursor, 100)).await?;
        let mut listed = records.oldest_first([start.records, rest.records].concat());
        listed.retain(|value| *value != json("k900"));
        equal("writes during a walk make it skip or repeat nothing", listed, stocked)?;

        let end = records.list(&owner, "g", after(&rest.cursor, 100)).await?;
        equal("nothing follows the end", (end.records, end.more), (vec![], false))?;
        if !newest_first {
            records.add(&owner, "g", "k901").await?;
            let followed = records.list(&owner, "g", after(&end.cursor, 100)).await?;
            equal("a follower resumes from the end", followed.records, [json("k901")])?;
        }
    }
    Ok(())
}

pub(crate) async fn a_foreign_or_malformed_cursor_reveals_nothing(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        records.stock(&owner, 3).await?;
        let cursor = records.list(&owner, "g", first(1)).await?.cursor;
        let half =
            &cursor.as_str()[..cursor.as_str().floor_char_boundary(cursor.as_str().len() / 2)];
        for text in ["nonsense", "' OR 1=1 --", half] {
            let page = records.list(&owner, "g", after(&Cursor::new(text)?, 10)).await;
            like!("a malformed cursor is invalid", page, Err(Error::Invalid(_)))?;
        }
        let other = cx.other_owner().await?;
        let groups = records.form().grouped.then_some((&owner, "h"));
        for (owner, group) in [(&other, "g")].into_iter().chain(groups) {
            match records.list(owner, group, after(&cursor, 10)).await {
                Err(Error::Invalid(_)) => {}
                page => equal("another listing's cursor reveals nothing", page?.records, [])?,
            }
        }
    }
    Ok(())
}
