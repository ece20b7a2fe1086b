//! What holds at the very instant at which a lease, a lifetime or a pause ends.

use storewright::operations::*;

use super::schedules::SchedulesAndQueues;
use crate::cases::common::prelude::*;

const MINUTE: Duration = Duration::from_mins(1);

pub(super) async fn a_reservation_starts_afresh_at_its_expiry(
    cx: &Context<dyn UsageStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    store.set_budget(&owner, &id("b"), 10.into()).await?;
    for _ in 0..2 {
        let new = NewReservation::new(id("b"), id("k"), 4.into()).lifetime(MINUTE);
        let (reserved, end) =
            (store.reserve_budget(&owner, new).await?, time_after(cx.now(), MINUTE));
        like!("it lasts its whole lifetime", reserved, Reserved::Granted(it) if it.ends_at == end)?;
        clock.advance(MINUTE);
    }
    Ok(())
}

pub(super) async fn an_authorization_is_gone_at_its_expiry(
    cx: &Context<dyn ConnectionStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    for (wait, is_there) in [(MINUTE - cx.profile.time_precision(), true), (MINUTE, false)] {
        let new = NewAuthorization::new(id("mail"), json(1)).lifetime(MINUTE);
        let state = store.begin_authorization(&owner, new).await?;
        clock.advance(wait);
        let found = store.consume_authorization(&owner, state).await?;
        equal("it lasts until just before its expiry", found.is_some(), is_there)?;
    }
    Ok(())
}

pub(super) async fn a_refresh_passes_on_at_the_end_of_its_lease(
    cx: &Context<dyn ConnectionStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    let new = NewConnection::new(Account::new(id("mail"), id("a")), id("token"));
    let seen = store.connect_account(&owner, new).await?;
    let request = RefreshRequest::new(seen.account, seen.revision).lease(MINUTE);
    let (begin, instant) =
        (async || store.begin_refresh(&owner, request.clone()).await, cx.profile.time_precision());
    like!("the first caller refreshes", begin().await?, Refresh::Yours(..))?;
    clock.advance(MINUTE - instant);
    like!("its lease lasts until just before its end", begin().await?, Refresh::Busy)?;
    clock.advance(instant);
    like!("and no longer", begin().await?, Refresh::Yours(..))
}

pub(super) async fn provisioning_passes_on_at_the_end_of_its_lease(
    cx: &Context<dyn SandboxStore>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    let request = SandboxRequest::new(id("k"), id("docker")).lease(MINUTE);
    let (acquire, instant) = (
        async || store.acquire_sandbox(&owner, request.clone()).await,
        cx.profile.time_precision(),
    );
    like!("the first caller provisions", acquire().await?, Acquired::Provision(_))?;
    clock.advance(MINUTE - instant);
    like!("its lease lasts until just before its end", acquire().await?, Acquired::Busy(_))?;
    clock.advance(instant);
    like!("and no longer", acquire().await?, Acquired::Provision(_))
}

pub(super) async fn a_resumed_interval_keeps_its_rhythm(
    cx: &Context<dyn SchedulesAndQueues>,
) -> Outcome {
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    for (paused_for, next_in) in [(4, 10), (10, 20), (25, 30)] {
        let (start, key) = (cx.now(), id::<Key>(format!("k{paused_for}")));
        let new =
            NewSchedule::new(key.clone(), Timing::every(MINUTE * 10)?, id("q"), id("c"), json(1));
        let made = store.put_schedule(&owner, new.clone(), None).await?.into_result()?;
        let paused =
            store.set_schedule_paused(&owner, &key, true, made.revision).await?.into_result()?;
        clock.advance(MINUTE * paused_for);
        // An edit that keeps the timing changes nothing about that.
        let edited = store.put_schedule(&owner, new, Some(paused.revision)).await?.into_result()?;
        let resumed =
            store.set_schedule_paused(&owner, &key, false, edited.revision).await?.into_result()?;
        equal(
            "it is active, and due at its first occurrence after the present",
            (resumed.state, resumed.next_at),
            (ScheduleState::Active, Some(time_after(start, MINUTE * next_in))),
        )?;
    }
    Ok(())
}

pub(super) async fn a_spans_times_are_cut_to_the_microsecond(
    cx: &Context<dyn TraceStore>,
) -> Outcome {
    let ((store, owner), trace) = (scene(cx).await?, id("a".repeat(32)));
    let (start, end) = (long_ago(), time_after(long_ago(), MINUTE));
    let [late_start, late_end] = [start, end].map(|it| it + Duration::from_nanos(400));
    let span = Span::new(trace, id("b".repeat(16)), id("call"), late_start, json(1));
    store.record_spans(&owner, span.ended_at(late_end).into()).await?;
    let span = only(store.spans(&owner, trace, first(9)).await?)?;
    equal("no store keeps nanoseconds", (span.started_at, span.ended_at), (start, Some(end)))
}
