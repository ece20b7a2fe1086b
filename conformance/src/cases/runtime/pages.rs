use storewright::limits::{BATCH_BYTES, BATCH_ITEMS};
use storewright::{ByteSize, Cursor};

use super::listings::{LISTINGS, Listing};
use super::*;

pub(super) async fn every_listing_keeps_to_its_limit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        listing.fill(&s, 3).await?;
        for size in [1, 2] {
            let page = listing.page(&s, first(size)).await?;
            let claim =
                format!("a page of {listing:?} stops at its limit, and says that more follows");
            equal(&claim, (page.records.len(), page.more), (size, true))?;
        }
    }
    Ok(())
}

pub(super) async fn a_page_holds_fifty_by_default_and_a_thousand_at_most(cx: &Cx) -> Outcome {
    let (s, listing) = (Scene::new(cx).await?, Listing::Messages(Order::OldestFirst));
    listing.fill(&s, BATCH_ITEMS).await?;
    listing.fill(&s, 1).await?;
    for (request, size) in [(PageRequest::default(), 50), (first(BATCH_ITEMS), BATCH_ITEMS)] {
        let page = listing.page(&s, request).await?;
        equal("the page stops at its limit", (page.records.len(), page.more), (size, true))?;
    }
    let recent = s.store.recent_messages(&s.owner, &s.conversation, Window::default()).await?;
    equal("the default window holds fifty", recent.messages.len(), 50)
}

/// The largest value of `part`, and how many of them fill a batch.
fn largest(s: &Scene<'_>, part: Part) -> Outcome<(Json, usize)> {
    let bytes = s.limits(part).value_bytes;
    match BATCH_BYTES / bytes.max(1) {
        count if count < BATCH_ITEMS => Ok((json_of_size(bytes), count)),
        _ => Err(Stop::Inapplicable(
            "the declared value size is too small for a page to reach 64 MiB",
        )),
    }
}

#[track_caller]
fn within_cap<'a, T: ByteSize + 'a>(records: impl IntoIterator<Item = &'a T>) -> Outcome {
    let bytes: usize = records.into_iter().map(T::byte_size).sum();
    like!("an answer holds something, and at most 64 MiB", bytes, 1..=BATCH_BYTES)
}

pub(super) async fn item_pages_and_claims_stop_at_64_mib(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (payload, count) = largest(&s, Part::Inbound)?;
    let siblings = s.siblings(count + 1).await?;
    let large = |s: &Scene<'_>| {
        NewItem::new(s.queue.clone(), s.conversation.clone(), id(&s.run), payload.clone())
    };
    s.enqueue_all(siblings[1..].iter().map(large)).await?;
    s.enqueue_all([large(&siblings[0])]).await?;

    let page = s.page_of(ItemState::Pending, first(BATCH_ITEMS)).await?;
    within_cap(&page.records)?;
    equal("a page that stops short says that more follows", page.more, true)?;
    drop(page);
    let claimed = s.claim(BATCH_ITEMS, LONG).await?.claimed;
    within_cap(claimed.iter().map(|claim| &claim.item))?;
    for claim in &claimed {
        equal("the largest payload returns whole", claim.item.payload.as_ref(), Some(&payload))?;
    }
    let rest = s.claim_all().await?;
    equal("what did not fit is left for later", claimed.len() + rest.len(), count + 1)?;

    // With a small item in front, no number of them comes to exactly 64 MiB.
    s.enqueue("small").await?;
    cx.pass().await;
    for claim in claimed.into_iter().chain(rest) {
        s.settle(Settlement::release(claim.lease, Duration::ZERO)).await?;
    }
    within_cap(s.claim(BATCH_ITEMS, LONG).await?.claimed.iter().map(|claim| &claim.item))
}

pub(super) async fn waiting_items_keep_to_their_limit(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let lease = s.lease("head").await?;
        let waiting = s.enqueue_all(["a", "b", "c"].map(|key| s.item(key))).await?;
        let behind = s.store.waiting_behind(&lease, limit(2)).await?;
        equal("the items behind a lease stop at the limit", &ids(&behind)[..], &waiting[..2])?;
    }
    Ok(())
}

pub(super) async fn waiting_items_stop_at_64_mib(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (payload, count) = largest(&s, Part::Inbound)?;
    let lease = s.lease("head").await?;
    let large = |number| {
        let mut item = s.item(&format!("k{number}"));
        item.payload = payload.clone();
        item
    };
    s.enqueue_all((0..count).map(large)).await?;
    s.enqueue_all([large(count)]).await?;
    within_cap(&s.store.waiting_behind(&lease, Limit::MAX).await?)
}

pub(super) async fn message_pages_stop_at_64_mib(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let (content, count) = largest(&s, Part::History)?;
    let large =
        |number| NewMessage::new(id(format!("k{number}")), s.message("k").role, content.clone());
    s.append((0..count).map(large)).await?;
    s.append([large(count)]).await?;

    let page = s.messages(Order::OldestFirst, first(BATCH_ITEMS)).await?;
    within_cap(&page.records)?;
    equal("a page that stops short says that more follows", page.more, true)?;
    let next = s.messages(Order::OldestFirst, after(&page.cursor, 1)).await?.records;
    equal("the next page goes on from there", keys(&next), [format!("k{}", page.records.len())])?;
    equal("the largest content returns whole", &next[0].content, &content)
}

pub(super) async fn a_walk_yields_each_record_once_in_order(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        let expected = listing.fill(&s, 6).await?;
        for size in [1, 4] {
            let walked = walk(size, async |page| listing.page(&s, page).await).await?;
            equal(&format!("{listing:?} is walked in order"), &walked, &expected)?;
        }
        let exact = listing.page(&s, first(6)).await?;
        equal("a full last page says that no more follows", exact.more, false)?;
    }
    Ok(())
}

pub(super) async fn a_write_behind_the_cursor_shifts_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        let expected = listing.fill(&s, 4).await?;
        let page = listing.page(&s, first(2)).await?;
        listing.remove_first(&s, &page, 4).await?;
        let rest = listing.page(&s, after(&page.cursor, 10)).await?;
        equal(
            &format!("{listing:?} skips and repeats nothing"),
            &rest.records[..],
            &expected[2..],
        )?;
    }
    Ok(())
}

pub(super) async fn a_walk_over_equal_times_survives_updates(cx: &Cx) -> Outcome {
    let (s, listing) = (Scene::new(cx).await?, Listing::Items(Direction::Inbound));
    let all = listing.fill(&s, 205).await?;
    let walked = walk(50, async |request| {
        let page = listing.page(&s, request).await?;
        // The head is rewritten and stays pending; a record already seen leaves the listing.
        for claim in s.claim(1, LONG).await?.claimed {
            s.store.settle_one(Settlement::release(claim.lease, Duration::ZERO)).await?;
        }
        if let Some(last) = page.records.last() {
            s.cancel(id(last)).await?;
        }
        Ok(page)
    });
    equal("each record comes once", walked.await?, all)
}

pub(super) async fn a_follower_resumes_from_the_end(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let forwards = |listing: &Listing| !matches!(listing, Listing::Messages(Order::NewestFirst));
    for listing in LISTINGS.into_iter().filter(forwards) {
        let s = listing.scene(&s).await?;
        let other = s.on_handle(1).await?;
        let mut cursor = listing.page(&s, first(10)).await?.cursor;
        for count in [2, 0, 1] {
            let added = listing.fill(&s, count).await?;
            let page = listing.page(&other, after(&Cursor::new(cursor.as_str())?, 10)).await?;
            let claim = format!("a follower of {listing:?} gets just what is new");
            equal(&claim, (page.records, page.more), (added, false))?;
            cursor = page.cursor;
        }
    }
    Ok(())
}

pub(super) async fn listings_hold_only_the_state_asked_for(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stock = s.stock("").await?;
    for stocked in &stock.queues {
        let s = s.in_direction(stocked.held.direction);
        let cancelled = s.enqueue("cancelled").await?;
        s.cancel(cancelled).await?;
        s.numbered(1).enqueue("elsewhere").await?;
        let each =
            [stocked.waiting, stocked.held.item, stocked.completed.item, stocked.dead, cancelled];
        for (state, item) in ITEM_STATES.into_iter().zip(each) {
            let item = s.get(item).await?;
            equal("the item is in its state", item.state, state)?;
            equal("a state lists its items, whole", s.items(state).await?, [item])?;
        }
    }
    let sibling = s.sibling().await?;
    let elsewhere = sibling.ask(sibling.request("elsewhere")).await?.id;
    let pending = ApprovalQuery::new(ApprovalState::Pending);
    for (query, expected) in [
        (pending.clone(), vec![stock.approvals[0], stock.approvals[1], elsewhere]),
        (pending.conversation(sibling.conversation), vec![elsewhere]),
        (ApprovalQuery::new(ApprovalState::Approved), vec![stock.approvals[2]]),
        (ApprovalQuery::new(ApprovalState::Denied), vec![]),
    ] {
        let listed =
            walk(2, async |page| s.store.approvals(&s.owner, query.clone(), page).await).await?;
        let listed: Vec<_> = listed.iter().map(|approval| approval.id).collect();
        equal("a query lists its approvals", listed, sorted(expected))?;
    }
    Ok(())
}

pub(super) async fn the_dead_list_spans_owners_by_ascending_id(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let other = s.neighbour_in(s.direction).await?;
        let dead = [s.dead("a").await?, other.dead("b").await?, s.dead("c").await?];
        s.numbered(1).dead("elsewhere").await?;
        let page = async |page| s.store.dead_items(s.direction, &Scope::All, &s.queue, page).await;
        equal("all owners' dead items are listed", ids(&walk(2, page).await?), sorted(dead))?;
    }
    Ok(())
}

pub(super) async fn a_malformed_cursor_is_invalid(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        // The store must refuse it whether or not there is anything to list.
        for count in [0, 1] {
            listing.fill(&s, count).await?;
            for text in ["not a cursor", "' OR 1=1 --", "e30", "é"] {
                let page = listing.page(&s, after(&Cursor::new(text)?, 10)).await;
                like!(&format!("{listing:?} refuses the cursor"), page, Err(Error::Invalid(_)))?;
            }
        }
    }
    Ok(())
}

pub(super) async fn a_foreign_cursor_reveals_nothing(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stranger = cx.other_owner().await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        listing.fill(&s, 2).await?;
        let cursor = listing.page(&s, first(1)).await?.cursor;
        for other in [s.as_owner(stranger.clone()), listing.scene(&s).await?] {
            let page = listing.page(&other, after(&cursor, 10)).await;
            let claim = format!("{listing:?} shows nothing for another owner's or query's cursor");
            let shown = page.map(|page| (page.records.len(), page.unreadable.len(), page.more));
            like!(&claim, shown, Err(Error::Invalid(_)) | Ok((0, 0, false)))?;
        }
    }
    Ok(())
}

pub(super) async fn later_pages_leave_out_what_the_first_does(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for listing in LISTINGS {
        let s = listing.scene(&s).await?;
        // Each of these differs in one thing that the listing asks for.
        let mut others = vec![s.as_owner(cx.other_owner().await?)];
        others.retain(|other| Part::VALUED.into_iter().all(|part| other.served(part)));
        others.extend(match listing {
            Listing::Items(_) | Listing::Dead(_) => {
                let opposite = DIRECTIONS.into_iter().find(|direction| *direction != s.direction);
                vec![s.numbered(1), s.in_direction(opposite.unwrap_or(s.direction))]
            }
            Listing::Steps => vec![s.numbered(1)],
            Listing::Messages(_) | Listing::Approvals => vec![s.sibling().await?],
        });
        let mut expected = Vec::new();
        for _ in 0..3 {
            expected.extend(listing.fill(&s, 1).await?);
            for other in &others {
                listing.fill(other, 1).await?;
            }
            if matches!(listing, Listing::Items(_) | Listing::Dead(_) | Listing::Approvals) {
                listing.add_finished(&s).await?;
            }
        }
        match listing {
            Listing::Messages(Order::OldestFirst) => {}
            Listing::Messages(Order::NewestFirst) => expected.reverse(),
            _ => expected.sort(),
        }
        let walked = walk(1, async |page| listing.page(&s, page).await).await?;
        equal(&format!("every page of {listing:?} keeps to its query"), walked, expected)?;
    }
    Ok(())
}
