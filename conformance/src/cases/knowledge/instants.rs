//! What a write finds just before a record's expiry, at it, and after it.

use storewright::knowledge::*;

use crate::cases::common::prelude::*;

const MINUTE: Duration = Duration::from_mins(1);

/// How long to wait, and whether a record that lasts a minute is then still there.
fn waits<S: ?Sized>(cx: &Context<S>) -> [(Duration, bool); 3] {
    [(MINUTE - cx.profile.time_precision(), true), (MINUTE, false), (MINUTE * 2, false)]
}

pub(super) async fn a_fact_is_remembered_anew_from_its_expiry_on(
    cx: &Context<dyn FactStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    for (wait, is_there) in waits(cx) {
        let fact = NewFact::new(id("habit"), text(&format!("{wait:?}")), id("run"));
        store.remember_fact(&owner, fact.clone().expires_at(time_after(cx.now(), MINUTE))).await?;
        clock.advance(wait);
        let is_new = store.remember_fact(&owner, fact).await?.is_new();
        equal("a repeat is new once the first has expired", (wait, is_new), (wait, !is_there))?;
    }
    Ok(())
}

pub(super) async fn a_revision_is_void_from_its_expiry_on(
    cx: &Context<dyn BlackboardStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    for (wait, is_there) in waits(cx) {
        let entry = NewEntry::new(id(format!("{wait:?}")), json(1)).lifetime(MINUTE);
        let seen = store.put_entry(&owner, &id("run"), entry.clone()).await?.revision;
        clock.advance(wait);
        let put = store.put_entry_if(&owner, &id("run"), entry, Some(seen)).await?;
        equal("an expired entry has no revision", (wait, put.is_applied()), (wait, is_there))?;
    }
    Ok(())
}
