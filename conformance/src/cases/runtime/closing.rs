use super::*;

#[track_caller]
fn closed<T: Debug>(answer: Result<T>) -> Outcome {
    like!("a closed handle refuses the call", answer, Err(Error::Closed))
}

pub(super) async fn a_closed_handle_refuses_every_call(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let other = s.on_handle(1).await?;
    let (lease, approval) = (s.lease("k").await?, s.ask(s.request("k")).await?.id);
    let before = other.snapshot().await?;
    let Scene { store, owner, .. } = &s;
    store.close().await;

    for part in Part::ALL {
        closed(s.put(part, "late", &json("value")).await)?;
    }
    closed(s.claim(1, LONG).await)?;
    closed(store.renew_one(&lease, LONG).await)?;
    closed(store.complete(&lease).await)?;
    closed(store.waiting_behind(&lease, Limit::ONE).await)?;
    closed(s.find(lease.item).await)?;
    closed(s.page_of(ItemState::Leased, first(1)).await)?;
    closed(store.dead_items(s.direction, &s.scope(), &s.queue, first(1)).await)?;
    closed(s.cancel(lease.item).await)?;
    closed(s.requeue(lease.item).await)?;
    closed(s.stats().await)?;
    closed(s.purge_items(QueuePurge::Finished, s.purge()).await)?;
    closed(store.purge_deliveries(s.purge()).await)?;
    closed(s.messages(Order::OldestFirst, first(1)).await)?;
    closed(store.recent_messages(owner, &s.conversation, Window::default()).await)?;
    closed(s.trim(0).await)?;
    closed(s.begin("k").await)?;
    closed(s.abandon("k").await)?;
    closed(s.step("k").await)?;
    closed(store.tool_steps(owner, &s.run, first(1)).await)?;
    closed(store.purge_tool_steps(s.purge()).await)?;
    closed(store.approval(owner, approval).await)?;
    closed(store.approvals(owner, ApprovalQuery::new(ApprovalState::Pending), first(1)).await)?;
    closed(s.approve(approval).await)?;
    closed(store.cancel_approval(owner, approval).await)?;
    closed(store.expire_approvals(&s.scope(), Limit::ONE).await)?;
    closed(store.purge_approvals(s.purge()).await)?;
    closed(store.commit_turn(&lease, Turn::new()).await)?;
    closed(store.erase_batch(&Erasure::owner(owner.clone())).await)?;
    other.unchanged("a refused call changes nothing", &before).await
}

pub(super) async fn closing_twice_leaves_other_handles_open(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let other = s.on_handle(1).await?;
    let lease = s.lease("k").await?;
    tokio::join!(s.store.close(), s.store.close());
    closed(s.find(lease.item).await)?;
    s.store.close().await;
    closed(s.find(lease.item).await)?;
    other.complete(&lease).await?;
    let opened_later = s.on_handle(2).await?.get(lease.item).await?;
    equal("a handle opened afterwards works", opened_later.state, ItemState::Done)
}

pub(super) async fn closing_waits_for_a_call_in_flight(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for polls in 1..=3 {
        let (s, closing) = (s.numbered(polls), s.numbered(polls).on_handle(polls).await?);
        let mut call = Box::pin(closing.offer([s.item("a"), s.item("b")]));
        let early = drop_after(polls, &mut call).await;
        let rest = async {
            match early {
                Some(answer) => answer,
                None => call.await,
            }
        };
        let (answer, at_close) = tokio::join!(rest, async {
            closing.store.close().await;
            s.items(ItemState::Pending).await
        });
        // A call that was polled but not yet admitted may be refused, if it then writes nothing.
        let written = match answer {
            Err(Error::Closed) => 0,
            answer => answer?.len(),
        };
        equal("the call had ended when closing returned", at_close?.len(), written)?;
        equal("nothing is written afterwards", s.items(ItemState::Pending).await?.len(), written)?;
    }
    Ok(())
}
