//! What a worker learns when work falls due again.

use super::*;

pub(super) async fn upkeep_expires_what_is_overdue(cx: &Cx) -> Outcome {
    cx.require_exclusive()?;
    let s = Scene::new(cx).await?;
    for key in ["a", "b"] {
        s.ask(s.request(key).deadline(long_ago())).await?;
    }
    let open = s.ask(s.request("open")).await?;
    equal("upkeep counts each", s.store.run_upkeep().await?, 2)?;
    equal("they have expired", s.approvals(ApprovalState::Expired).await?.len(), 2)?;
    equal("no other has", s.approvals(ApprovalState::Pending).await?, [open])?;
    equal("it then has nothing to do", s.store.run_upkeep().await?, 0)
}

pub(super) async fn a_released_attempt_has_not_vanished(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let release = Settlement::release(s.lease("k").await?, Duration::ZERO);
        s.settle(release.with_effects(Effects::Unknown)).await?;
        let claim = s.claim_next().await?;
        equal(
            "its effects are unknown, but it answered",
            (claim.effects_unknown, claim.vanished),
            (true, false),
        )?;
    }
    Ok(())
}

pub(super) async fn a_lease_of_no_length_is_still_a_lease(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        s.enqueue("k").await?;
        let claim = s.claim_for(Duration::ZERO).await?;
        equal("a claim shows its item as leased", claim.item.state, ItemState::Leased)?;
    }
    Ok(())
}
