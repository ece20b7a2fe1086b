//! Rows that the fixture has damaged, so that they no longer decode.

use super::*;
use crate::cases::common::{UNDAMAGED, lists_around_damage};

/// Writes `k1`, `k2` and `k3` in `part`, and has the value of `k2` damaged.
async fn damage_the_second(s: &Scene<'_>, part: Part) -> Outcome {
    let mark = s.cx.unique_name();
    for (key, value) in [("k1", "k1"), ("k2", &mark), ("k3", "k3")] {
        s.put(part, key, &json(value)).await?;
    }
    if s.cx.damage(&mark).await? { Ok(()) } else { Err(UNDAMAGED) }
}

/// Checks the listing that `read` makes, and that the damaged row can be erased.
async fn check<T>(
    s: &Scene<'_>,
    part: Part,
    read: impl AsyncFn(PageRequest) -> Result<Page<T>>,
    value: fn(T) -> Option<Json>,
) -> Outcome {
    damage_the_second(s, part).await?;
    let values = async |request| {
        let page = read(request).await?;
        let mut values =
            Page::new(page.records.into_iter().map(value).collect(), page.cursor, page.more);
        values.unreadable = page.unreadable;
        Ok(values)
    };
    lists_around_damage([Some(json("k1")), Some(json("k3"))], values).await?;
    s.store.erase(&Erasure::owner(s.owner.clone())).await?;
    s.is_empty("an erasure takes the damaged row too").await
}

pub(super) async fn a_damaged_item_is_reported(cx: &Cx) -> Outcome {
    for direction in DIRECTIONS {
        let s = Scene::new(cx).await?.in_direction(direction);
        let read = async |page| s.page_of(ItemState::Pending, page).await;
        check(&s, direction.into(), read, |item| item.payload).await?;
    }
    Ok(())
}

pub(super) async fn a_damaged_message_is_reported(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let read = async |page| s.messages(Order::OldestFirst, page).await;
    check(&s, Part::History, read, |message| Some(message.content)).await
}

pub(super) async fn a_damaged_step_is_reported(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let read = async |page| s.store.tool_steps(&s.owner, &s.run, page).await;
    check(&s, Part::ToolSteps, read, |step| step.result).await
}

pub(super) async fn a_damaged_approval_is_reported(cx: &Cx) -> Outcome {
    let (s, pending) = (Scene::new(cx).await?, ApprovalQuery::new(ApprovalState::Pending));
    let read = async |page| s.store.approvals(&s.owner, pending.clone(), page).await;
    check(&s, Part::Approvals, read, |approval| Some(approval.subject)).await
}

pub(super) async fn a_damaged_item_dies_and_the_next_is_claimed(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        damage_the_second(&s, s.direction.into()).await?;
        let head = s.claim_next().await?.lease;
        let behind = s.store.waiting_behind(&head, Limit::MAX).await?;
        equal("what waits behind a lease stops before a damaged item", behind, [])?;
        s.complete(&head).await?;
        let (once, twice) = (s.claim(10, LONG).await?, s.claim(10, LONG).await?);
        exactly_one("a claim reports the damaged item as dead", [once.dead, twice.dead].concat())?;
        let next = exactly_one("its conversation goes on", [once.claimed, twice.claimed].concat())?;
        equal("the item after it is whole", next.item.payload, Some(json("k3")))?;
        equal("the damaged item is kept as a dead one", s.stats().await?.dead, 1)?;
    }
    Ok(())
}
