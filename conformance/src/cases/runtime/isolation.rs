use super::*;

/// What [`victim`] adds to an id.
const TAIL: &str = "/y";

/// A scene whose owner's id starts with another's, if the store takes such an id.
async fn victim(cx: &Cx) -> Outcome<Scene<'_>> {
    let s = Scene::new(cx).await?;
    let longer = s.as_owner_id(&format!("{}{TAIL}", s.owner.id()))?;
    Ok(if Part::ALL.into_iter().all(|part| longer.served(part)) { longer } else { s })
}

/// Another owner, the one whose id starts the scene's, and the same id under each other kind, all using
/// the scene's names.
async fn intruders<'a>(s: &Scene<'a>) -> Outcome<Vec<Scene<'a>>> {
    let mut owners = vec![s.cx.other_owner().await?];
    if let Some(start) = s.owner.id().strip_suffix(TAIL) {
        owners.push(Owner::new(s.owner.kind(), start)?);
    }
    let mut kinds = OwnerKind::ALL.to_vec();
    kinds.retain(|&kind| kind != s.owner.kind());
    kinds.sort_by_key(|kind| !s.cx.profile.owner_kinds().contains(kind));
    for kind in kinds {
        owners.push(Owner::new(kind, s.owner.id())?);
    }
    Ok(owners.into_iter().map(|owner| s.as_owner(owner)).collect())
}

impl Scene<'_> {
    /// The answer of a call on `part`, or none if the part does not serve this owner and says so.
    fn answered<T>(&self, part: impl Into<Part>, answer: Result<T>) -> Result<Option<T>> {
        match answer {
            Err(Error::Invalid(_)) if !self.limits(part).serves(&self.owner) => Ok(None),
            answer => answer.map(Some),
        }
    }

    #[track_caller]
    fn finds_nothing<T>(&self, part: impl Into<Part>, answer: Result<T>) -> Outcome
    where
        T: Default + PartialEq + Debug,
    {
        let found = self.answered(part, answer)?.unwrap_or_default();
        equal("another owner's record looks like a missing one", found, T::default())
    }

    #[track_caller]
    fn lists_nothing<T: Debug>(&self, part: impl Into<Part>, page: Result<Page<T>>) -> Outcome {
        let empty = |page: &Page<T>| page.records.is_empty() && page.unreadable.is_empty();
        let page = self.answered(part, page)?;
        let holds = page.as_ref().is_none_or(|page| empty(page) && !page.more);
        ensure("another owner's records are not listed", holds, "an empty last page", &page)
    }

    #[track_caller]
    fn is_not_found<T: Debug>(&self, part: impl Into<Part>, answer: Result<T>) -> Outcome {
        let answer = self.answered(part, answer);
        like!("another owner's record is not found", answer, Err(Error::NotFound(_)) | Ok(None))
    }
}

pub(super) async fn no_read_shows_another_owners_records(cx: &Cx) -> Outcome {
    let s = victim(cx).await?;
    let stock = s.stock("").await?;
    for other in intruders(&s).await? {
        let Scene { store, owner, conversation, run, queue, .. } = &other;
        for stocked in &stock.queues {
            let direction = stocked.held.direction;
            let other = other.in_direction(direction);
            for item in [stocked.completed.item, stocked.dead, stocked.held.item, stocked.waiting] {
                other.finds_nothing(direction, other.find(item).await)?;
            }
            for state in ITEM_STATES {
                other.lists_nothing(direction, other.page_of(state, first(50)).await)?;
            }
            let dead = store.dead_items(direction, &other.scope(), queue, first(50)).await;
            other.lists_nothing(direction, dead)?;
            other.finds_nothing(direction, other.stats().await)?;
        }
        for order in [Order::OldestFirst, Order::NewestFirst] {
            other.lists_nothing(Part::History, other.messages(order, first(50)).await)?;
        }
        let recent = store.recent_messages(owner, conversation, Window::default()).await;
        other.finds_nothing(Part::History, recent)?;
        other.finds_nothing(Part::ToolSteps, other.step("saved").await)?;
        other.lists_nothing(Part::ToolSteps, store.tool_steps(owner, run, first(50)).await)?;
        for &approval in &stock.approvals {
            other.finds_nothing(Part::Approvals, store.approval(owner, approval).await)?;
        }
        for state in [ApprovalState::Pending, ApprovalState::Approved] {
            let all = ApprovalQuery::new(state);
            for query in [all.clone().conversation(conversation.clone()), all] {
                let page = store.approvals(owner, query, first(50)).await;
                other.lists_nothing(Part::Approvals, page)?;
            }
        }
    }
    Ok(())
}

pub(super) async fn no_write_reaches_another_owners_records(cx: &Cx) -> Outcome {
    let s = victim(cx).await?;
    let stock = s.stock("").await?;
    let before = s.snapshot().await?;
    for other in intruders(&s).await? {
        for stocked in &stock.queues {
            let other = other.in_direction(stocked.held.direction);
            for item in [stocked.dead, stocked.held.item, stocked.waiting] {
                other.is_not_found(other.direction, other.cancel(item).await)?;
                other.is_not_found(other.direction, other.requeue(item).await)?;
            }
        }
        for &approval in &stock.approvals {
            other.is_not_found(Part::Approvals, other.approve(approval).await)?;
            let cancelled = other.store.cancel_approval(&other.owner, approval).await;
            other.is_not_found(Part::Approvals, cancelled)?;
        }
        other.finds_nothing(Part::ToolSteps, other.abandon("begun").await)?;
        for keep in [1, 0] {
            match other.trim(keep).await {
                Err(Error::NotFound(_)) if s.limits(Part::History).parent_conversations => {}
                trimmed => other.finds_nothing(Part::History, trimmed)?,
            }
        }
    }
    s.unchanged("another owner's writes change nothing", &before).await
}

pub(super) async fn a_lease_does_not_work_for_another_owner(cx: &Cx) -> Outcome {
    let s = victim(cx).await?;
    let stock = s.stock("").await?;
    let before = s.snapshot().await?;
    for other in intruders(&s).await? {
        for stocked in &stock.queues {
            for mut lease in [stocked.held.clone(), stocked.completed.clone()] {
                lease.owner = other.owner.clone();
                let claim = "a lease with another owner is lost";
                if other.limits(lease.direction).serves(&other.owner) && other.served(Part::History)
                {
                    other.is_lost(claim, &lease).await?;
                    continue;
                }
                // A part that cannot hold this owner may refuse the call before it looks.
                let settled = other.store.complete(&lease).await;
                like!(claim, settled, Err(Error::LeaseLost | Error::Invalid(_)))?;
                let renewed = other.store.renew_one(&lease, LONG).await;
                like!(claim, renewed, Err(Error::LeaseLost | Error::Invalid(_)))?;
                let behind = other.store.waiting_behind(&lease, Limit::MAX).await;
                like!(claim, behind, Err(Error::LeaseLost | Error::Invalid(_)))?;
                let commit = other.store.commit_turn(&lease, Turn::new()).await;
                like!(claim, commit, Err(Error::LeaseLost | Error::Invalid(_)))?;
            }
        }
    }
    s.unchanged("a lease with another owner changes nothing", &before).await
}

pub(super) async fn maintenance_keeps_to_its_owner(cx: &Cx) -> Outcome {
    let s = victim(cx).await?;
    s.stock("").await?;
    // The stocked run is spared by its open items, so it would not show a purge that strays.
    let idle = s.sibling().await?;
    idle.save("old", "result").await?;
    let (before, idle_before) = (s.snapshot().await?, idle.snapshot().await?);
    for other in intruders(&s).await? {
        let Scene { store, owner, conversation, .. } = &other;
        for other in other.both() {
            for what in [QueuePurge::Payloads, QueuePurge::Finished, QueuePurge::Dead] {
                other
                    .finds_nothing(other.direction, other.purge_items(what, other.purge()).await)?;
            }
        }
        other.finds_nothing(Part::Deliveries, store.purge_deliveries(other.purge()).await)?;
        other.finds_nothing(Part::ToolSteps, store.purge_tool_steps(other.purge()).await)?;
        other.finds_nothing(Part::Approvals, store.purge_approvals(other.purge()).await)?;
        let expired = store.expire_approvals(&other.scope(), Limit::MAX).await;
        other.finds_nothing(Part::Approvals, expired)?;
        let one = Erasure::conversation(owner.clone(), conversation.clone());
        for erasure in [one, Erasure::owner(owner.clone())] {
            // Any part that serves the owner must be erasable, whatever the others serve.
            let part = Part::ALL.into_iter().find(|&part| other.limits(part).serves(owner));
            other
                .finds_nothing(part.unwrap_or(Part::Inbound), store.erase_batch(&erasure).await)?;
        }
    }
    s.unchanged("another owner's maintenance changes nothing", &before).await?;
    idle.unchanged("another owner's maintenance changes nothing", &idle_before).await
}

pub(super) async fn two_owners_can_use_the_same_names(cx: &Cx) -> Outcome {
    let s = victim(cx).await?;
    s.stock("").await?;
    let before = s.snapshot().await?;
    for other in intruders(&s).await?.into_iter().take(3) {
        for stocked in other.stock("").await?.queues {
            let behind = other.store.waiting_behind(&stocked.held, Limit::MAX).await?;
            equal("only the owner's items wait behind its lease", ids(&behind), [stocked.waiting])?;
            let shown =
                other.in_direction(stocked.held.direction).get(stocked.completed.item).await?;
            like!("an item shows only its own owner's reports", shown.deliveries.len(), 0 | 1)?;
        }
        if other.served(Part::Deliveries) {
            other.report("sent", DeliveryStatus::Failed).await?;
        }
        if other.served(Part::ToolSteps) {
            let saved = other.save("begun", "theirs").await?;
            like!("a save is the owner's", saved, Saved::Won(step) if step.owner == other.owner)?;
        }
        if other.served(Part::History) {
            equal("a trim counts only the owner's messages", other.trim(1).await?, 1)?;
        }
        let mut shared = other.snapshot().await?;
        shared.retain(|record| before.contains(record));
        equal("each owner sees only its own records", shared, [])?;
    }
    s.unchanged("another owner's records leave these alone", &before).await
}

pub(super) async fn one_id_under_each_kind_is_a_separate_owner(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let twins = intruders(&s).await?;
    for part in Part::ALL {
        for twin in twins.iter().chain([&s]).filter(|twin| twin.served(part)) {
            let value = json(twin.owner.to_string());
            twin.keeps("each owner has its own record under a key", part, "key", &value).await?;
        }
    }
    Ok(())
}

pub(super) async fn a_claim_spans_owners_and_names_each(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let other = s.neighbour_in(s.direction).await?;
        let expected =
            [(s.enqueue("a").await?, &s.owner), (other.enqueue("b").await?, &other.owner)];
        let claims = s.claim_all().await?;
        let of_items = sorted(claims.iter().map(|claim| (claim.item.id, &claim.item.owner)));
        equal("each claimed item has its owner", of_items, sorted(expected))?;
        let of_leases = sorted(claims.iter().map(|claim| (claim.lease.item, &claim.lease.owner)));
        equal("each lease has its item's owner", of_leases, sorted(expected))?;
    }
    Ok(())
}

pub(super) async fn a_turn_cannot_absorb_another_owners_item(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let lease = s.lease("head").await?;
    let other = s.as_owner(cx.other_owner().await?);
    let other = if other.served(Part::Inbound) { other } else { s.sibling().await? };
    let theirs = other.get(other.enqueue("theirs").await?).await?;
    let commit = s.store.commit_turn(&lease, Turn::new().absorb(&theirs)?).await;
    like!("an item that is not behind the lease is a conflict", commit, Err(Error::Conflict(_)))?;
    equal("the item is untouched", other.get(theirs.id).await?, theirs)
}
