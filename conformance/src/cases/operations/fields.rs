//! What each change of state leaves in a record's other fields.

use storewright::operations::*;

use super::schedules::SchedulesAndQueues;
use crate::cases::common::prelude::*;

pub(super) async fn an_ended_reservation_says_how_and_when(
    cx: &Context<dyn UsageStore>,
) -> Outcome {
    let (_, (store, owner), budget) = (cx.require_clock()?, scene(cx).await?, id("b"));
    store.set_budget(&owner, &budget, 10.into()).await?;
    for (key, spent, state) in [
        (id::<Key>("released"), None, ReservationState::Released),
        (id("settled"), Some(3.into()), ReservationState::Settled),
    ] {
        let held = store
            .reserve_budget(&owner, NewReservation::new(budget.clone(), key.clone(), 4.into()))
            .await?;
        like!("it fits", held, Reserved::Granted(_))?;
        cx.pass().await;
        let ended = store.settle_reservation(&owner, &budget, &key, spent).await?.into_inner();
        equal("it has ended now", (ended.state, ended.ends_at), (state, cx.now()))?;
        cx.pass().await;
        let again = store.settle_reservation(&owner, &budget, &key, spent).await?;
        equal("a repeat changes nothing", again, Written::Existing(ended))?;
    }
    Ok(())
}

pub(super) async fn a_refresh_ends_once_and_moves_the_time(
    cx: &Context<dyn ConnectionStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = NewConnection::new(Account::new(id("mail"), id("a")), id("token"));
    let seen = store.connect_account(&owner, new).await?;
    let request = RefreshRequest::new(seen.account, seen.revision).lease(Duration::from_hours(1));
    let begin = async || match store.begin_refresh(&owner, request.clone()).await? {
        Refresh::Yours(lease, _) => Ok(lease),
        other => Err(failure("the caller is told to refresh", "`Yours`", format!("{other:?}"))),
    };
    let failed = begin().await?;
    store.finish_refresh(&failed, RefreshEnd::Failed).await?;
    let late = store.finish_refresh(&failed, RefreshEnd::Refreshed(None)).await;
    like!("a refresh that has failed cannot succeed", late, Err(Error::LeaseLost))?;
    cx.pass().await;
    let lease = begin().await?;
    let ended = store.finish_refresh(&lease, RefreshEnd::Refreshed(None)).await?;
    like!("one that succeeds moves the time", ended.updated_at, time if *time > seen.updated_at)?;
    equal("its first end stands", store.finish_refresh(&lease, RefreshEnd::Refused).await?, ended)
}

async fn provision(store: &dyn SandboxStore, owner: &Owner) -> Outcome<SandboxLease> {
    match store.acquire_sandbox(owner, SandboxRequest::new(id("k"), id("docker"))).await? {
        Acquired::Provision(claim) => Ok(claim.lease),
        other => {
            Err(failure("the caller is told to provision", "`Provision`", format!("{other:?}")))
        }
    }
}

pub(super) async fn a_failed_sandbox_says_why(cx: &Context<dyn SandboxStore>) -> Outcome {
    let ((store, owner), why) = (scene(cx).await?, FailureText::new("no room"));
    let end = |it: Sandbox| (it.state, it.error, it.finished_at.is_some());
    let failed = (SandboxState::Failed, Some(why.clone()), true);
    let lease = provision(&*store, &owner).await?;
    let sandbox = store.update_sandbox(&lease, SandboxUpdate::Failed(why.clone())).await?;
    equal("one that never started has failed for good", &end(sandbox), &failed)?;
    let lease = provision(&*store, &owner).await?;
    store.update_sandbox(&lease, SandboxUpdate::Ready(id("box"))).await?;
    store.abandon_sandbox(&owner, &id("k"), &id("box"), why.clone()).await?;
    equal(
        "so has one that vanished",
        store.sandbox(&owner, &id("k")).await?.map(end),
        Some(failed),
    )?;
    let late = store.update_sandbox(&lease, SandboxUpdate::Failed(why)).await;
    like!("its lease did not end it", late, Err(Error::LeaseLost))
}

pub(super) async fn a_reaper_can_only_stop_it_and_starts_without_an_error(
    cx: &Context<dyn SandboxStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (lease, ready) = (provision(&*store, &owner).await?, SandboxUpdate::Ready(id("box")));
    let before = exactly_one("it is there", store.sandbox(&owner, &id("k")).await?)?.last_used_at;
    cx.pass().await;
    let used = store.update_sandbox(&lease, ready.clone()).await?.last_used_at;
    like!("becoming ready is a use", used, used if *used > before)?;
    cx.pass().await;
    for _ in 0..2 {
        let claims = store.claim_idle_sandboxes(Reaping::new(&owner, cx.short())).await?;
        let claim = exactly_one("it is idle", claims)?;
        equal("a reaper gets no earlier one's error", claim.sandbox.error, None)?;
        let revived = store.update_sandbox(&claim.lease, ready.clone()).await;
        like!("it cannot make it ready", revived, Err(Error::Conflict(_)))?;
        let stuck =
            store.update_sandbox(&claim.lease, SandboxUpdate::Failed("stuck".into())).await?;
        equal("it says why it could not stop it", stuck.error, Some("stuck".into()))?;
    }
    Ok(())
}

pub(super) async fn another_timing_moves_the_next_occurrence_and_ends_no_pause(
    cx: &Context<dyn SchedulesAndQueues>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let [june, july, august] =
        ["06", "07", "08"].map(|it| instant(&format!("2999-{it}-01T00:00:00Z")));
    let put = async |time, expected| {
        let new = NewSchedule::new(id("k"), Timing::once(time), id("q"), id("c"), json(1));
        store.put_schedule(&owner, new, expected).await?.into_result()
    };
    let moved = put(july, Some(put(june, None).await?.revision)).await?;
    equal("the new timing counts", moved.next_at, Some(july))?;
    let paused =
        store.set_schedule_paused(&owner, &id("k"), true, moved.revision).await?.into_result()?;
    let edited = put(august, Some(paused.revision)).await?;
    equal("a paused one stays so", (edited.state, edited.next_at), (ScheduleState::Paused, None))?;
    let resumed =
        store.set_schedule_paused(&owner, &id("k"), false, edited.revision).await?.into_result()?;
    equal("and then goes by its new timing", resumed.next_at, Some(august))
}

pub(super) async fn a_task_shows_its_worker_its_lease_and_its_requeueing(
    cx: &Context<dyn TaskStore>,
) -> Outcome {
    let ((store, owner), kind) = (scene(cx).await?, id::<TaskKind>(cx.unique_name()));
    store.submit_task(&owner, NewTask::new(kind.clone(), id("k"), json(1))).await?;
    let claim = async |worker| {
        let claims = store.claim_tasks(TaskRequest::new(kind.clone(), id(worker))).await?;
        let claim = exactly_one("the task is claimed", claims.claimed)?;
        equal("it names its worker", claim.task.worker, Some(id(worker))).map(|()| claim.lease)
    };
    let ended = claim("ada").await?;
    store.update_task(&ended, TaskUpdate::GiveUp("no use".into())).await?;
    let requeued = store.requeue_task(&owner, ended.task).await?.into_inner();
    equal("a requeued task has not finished", requeued.finished_at, None)?;
    let current = claim("bob").await?;
    let mut stolen = current.clone();
    stolen.owner = cx.other_owner().await?;
    let leases = Batch::new([ended, current.clone(), stolen])?;
    equal(
        "only the current lease is held",
        store.are_tasks_held(leases.clone()).await?,
        [false, true, false],
    )?;
    store.update_task(&current, TaskUpdate::Complete(json(2))).await?;
    equal("until it completes the task", store.are_tasks_held(leases).await?, [false; 3])
}

pub(super) async fn the_spans_that_change_anything_are_counted(
    cx: &Context<dyn TraceStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let span = |digit: &str| {
        Span::new(id("a".repeat(32)), id(digit.repeat(16)), id("call"), long_ago(), json(1))
    };
    equal(
        "new ones count",
        store.record_spans(&owner, Batch::new([span("1"), span("2")])?).await?,
        2,
    )?;
    let again = Batch::new([span("1"), span("2").ended_at(long_ago())])?;
    equal("an end counts, and a repeat does not", store.record_spans(&owner, again).await?, 1)
}
