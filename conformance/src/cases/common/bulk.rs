//! Enough records to pass the sizes at which code works in chunks, or sorts a number as text.

use super::context::DynContext;
use super::prelude::*;

/// More than a batch or a page may hold.
const BULK: usize = 1_010;

pub(crate) async fn a_listing_and_an_erasure_hold_in_bulk(cx: &dyn DynContext) -> Outcome {
    for (records, owner) in cx.each().await? {
        let mut stocked = Vec::new();
        for key in (0..BULK).map(|number| format!("k{number:04}")) {
            records.add(&owner, "g", &key).await?;
            stocked.push(json(key));
        }
        for size in [257, 1_000] {
            let listed = walk(size, async |page| records.list(&owner, "g", page).await).await?;
            equal(
                "a long walk yields every record in order",
                &records.oldest_first(listed),
                &stocked,
            )?;
        }
        let page = records.list(&owner, "g", first(1_000)).await?;
        equal("the largest page is full", (page.records.len(), page.more), (1_000, true))?;
        records.erase_all(&owner, 1_000).await?;
        equal("nothing is left once a batch returns 0", records.all(&owner, "g").await?, [])?;
    }
    Ok(())
}

pub(crate) async fn a_purge_holds_in_bulk(cx: &dyn DynContext) -> Outcome {
    for records in cx.purged().await?.into_iter().filter(|it| it.form().retention.is_some()) {
        let owner = cx.owner().await?;
        for number in 0..BULK {
            records.put_ending(&owner, &format!("k{number:04}"), cx.short()).await?;
        }
        cx.pass().await;
        let (purge, mut left) = (Purge::new(&owner, Timestamp::MAX).limit(limit(300)), BULK as u64);
        while left > 0 {
            let removed = records.purge(purge.clone()).await?;
            like!("a purge goes on, within its limit", removed, removed if (1..=left.min(300)).contains(removed))?;
            left -= removed;
        }
        equal("then nothing is left", records.purge(purge).await?, 0)?;
    }
    Ok(())
}
