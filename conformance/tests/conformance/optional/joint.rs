//! Broken stores for the cases that need several stores together.

use std::sync::{Arc, OnceLock};

use storewright::knowledge::{BlackboardStore as _, ExecutionId};
use storewright::operations::*;
use storewright::sessions::*;
use storewright_conformance::CaseId;

use super::prelude::*;
use super::{Broken, Runner, runner};

fn with_joint(flaw: impl Fn() -> Flaw + Send + Sync + 'static) -> Runner<Broken> {
    runner(flaw).runtime().case("_together::")
}

pub(super) fn is_joint(case: &CaseId) -> bool {
    case.name.contains("_together::")
}

/// Each with the store whose case must catch it.
fn flaws() -> Vec<(&'static str, Flaw)> {
    let aside = MemoryStore::new();
    let (written, read, unseen) = (aside.clone(), aside.clone(), aside);
    let rename = |run: &mut RunId| *run = id(&format!("own {run}"));
    let mut flaws = vec![
        (
            "sessions",
            Flaw::new(Law::SessionCascade, "leaves the checkpoint")
                .change_argument(|new: &mut NewCheckpoint| new.session = id("elsewhere")),
        ),
        (
            "runtime",
            Flaw::new(Law::OwnerErase, "keeps schedules where no erasure reaches")
                .put_schedule(async move |_, owner, new, at| {
                    written.put_schedule(owner, new, at).await
                })
                .schedule(async move |_, owner, key| read.schedule(owner, key).await),
        ),
        (
            "sessions",
            Flaw::new(Law::SessionCascade, "deletes nothing that has work")
                .delete_session(async |_, _, _| Ok(true)),
        ),
        (
            "sessions",
            Flaw::new(Law::SessionCleanup, "takes a checkpoint for idle")
                .change_argument(|new: &mut NewCheckpoint| new.session = id("elsewhere")),
        ),
        (
            "blackboard",
            Flaw::new(Law::BlackboardExpiry, "knows of no run")
                .put_entry(async |s, owner, _, entry| s.put_entry(owner, &id("one"), entry).await)
                .entry(async |s, owner, _, key| s.entry(owner, &id("one"), key).await),
        ),
        (
            "blackboard",
            Flaw::new(Law::OwnerErase, "keeps entries under a name that is no run's")
                .change_argument(|execution: &mut ExecutionId| {
                    *execution = id(&format!("own {execution}"))
                }),
        ),
        (
            "schedules",
            Flaw::new(Law::ScheduleOnce, "keeps schedules where no upkeep reaches").put_schedule(
                async move |_, owner, new, at| unseen.put_schedule(owner, new, at).await,
            ),
        ),
        ("crumbs", Flaw::new(Law::CrumbGap, "purges a run that waits").change_argument(rename)),
        ("crumbs", Flaw::new(Law::CrumbRetry, "splices two attempts").change_argument(rename)),
        (
            "connections",
            Flaw::new(Law::ConnectionToken, "stores the token, and then ends the refresh")
                .finish_refresh_with(async |s, lease, token, expires_at| {
                    s.put_secret(&lease.owner, token).await?;
                    s.finish_refresh(lease, RefreshEnd::Refreshed(expires_at)).await
                }),
        ),
    ];
    flaws.extend(super::streams::flaws().into_iter().map(|flaw| ("crumbs", flaw)));
    flaws
}

#[tokio::test(flavor = "multi_thread")]
async fn each_is_caught_by_a_case_of_its_law() {
    for (index, (group, flaw)) in flaws().into_iter().enumerate() {
        let runner = with_joint(move || flaws().swap_remove(index).1);
        let report = runner.law(flaw.laws[0]).run().await;
        assert!(report.failures().any(|case| case.id.store == group), "{}:\n{report}", flaw.name);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_law_has_one_and_without_any_every_case_passes() {
    let sound = with_joint(|| Flaw::new(Law::ModelAgrees, "none"));
    for case in sound.cases() {
        assert!(
            flaws().iter().any(|(of, flaw)| *of == case.store && flaw.laws[0] == case.law),
            "{case}"
        );
    }
    let report = sound.run().await;
    assert!(report.is_success() && report.skipped() == 0, "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn two_stores_are_checked_together_as_soon_as_both_are_named() {
    let flaw = || Arc::new(flaws().swap_remove(0).1);
    let runner =
        || Runner::new(move || std::future::ready(Broken { data: OnceLock::new(), flaw: flaw() }));
    assert!(!runner().sessions().cases().iter().any(is_joint));
    let report = runner().checkpoints().sessions().case("_together::").run().await;
    assert_eq!((report.cases.len(), report.failed()), (2, 2), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crumb_log_with_no_streams_skips_their_cases() {
    let none = || {
        Flaw::new(Law::ModelAgrees, "has no streams")
            .read_stream(async |_, _, _, _, _| Err(Error::not_configured("streaming")))
    };
    let report = runner(none).runtime().case("stream_").run().await;
    assert!(report.skipped() > 0 && report.skipped() == report.cases.len(), "{report}");
}
