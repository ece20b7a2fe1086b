//! Rows that the fixture has damaged, so that they no longer decode.

use std::fmt::Debug;

use super::context::DynContext;
use super::prelude::*;

/// How a case ends if the fixture has damaged nothing.
pub(crate) const UNDAMAGED: Stop = Stop::Inapplicable("the fixture damages no stored value");

/// Walks a listing that has one damaged row, in pages of each size, and checks that the rest are `whole`.
pub(crate) async fn lists_around_damage<T: Debug + PartialEq>(
    whole: [T; 2],
    read: impl AsyncFn(PageRequest) -> Result<Page<T>>,
) -> Outcome {
    for size in [1, 2, 10] {
        let (mut records, mut unreadable, mut request) = (Vec::new(), Vec::new(), first(size));
        // A page for each row and an empty one are the most that a walk can need.
        for _ in 0..4 {
            let page = read(request).await?;
            records.extend(page.records);
            unreadable.extend(page.unreadable);
            if !page.more {
                break;
            }
            request = after(&page.cursor, size);
        }
        equal("the rows around a damaged one are listed", &records[..], &whole[..])?;
        let row = exactly_one("the damaged row is reported as unreadable", unreadable)?;
        like!("the report names the row", row.id, id if !id.is_empty())?;
    }
    Ok(())
}

pub(crate) async fn a_damaged_row_is_reported_and_can_be_erased(cx: &dyn DynContext) -> Outcome {
    let mut outcome = Err(UNDAMAGED);
    for (records, owner) in cx.each().await? {
        let mark = cx.unique_name();
        records.add(&owner, "g", "k1").await?;
        let name = records.put(&owner, "g", "k2", &json(&*mark)).await?;
        records.add(&owner, "g", "k3").await?;
        if !cx.damage(&mark).await? {
            continue;
        }
        let mut others = [json("k1"), json("k3")];
        if records.form().order == Order::NewestFirst {
            others.reverse();
        }
        lists_around_damage(others, async |page| records.list(&owner, "g", page).await).await?;
        let alone = records.get(&owner, "g", &name).await;
        like!("a damaged record does not pass for a missing one", alone, Err(Error::Backend(_)))?;
        records.erase_all(&owner, 100).await?;
        equal("an erasure takes the damaged row too", records.all(&owner, "g").await?, [])?;
        outcome = Ok(());
    }
    outcome
}
