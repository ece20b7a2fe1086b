//! The cases of several stores together. Each runs whenever its stores are all named.

mod chat;
mod conversation;
mod erasure;
mod reach;
mod runs;
mod sessions;
mod stream_ends;
mod stream_removal;
mod streamer;
mod streams;
mod tokens;

use std::any::Any;

use super::common::prelude::*;
use crate::{Fixture, Profile, Runner};

/// What the profile knows these cases by.
pub(crate) const JOINT: &str = "joint";

/// One handle, seen as each of the stores that are named.
pub(crate) struct Joint {
    stores: Arc<[Store]>,
    logger: Option<CallLogger>,
}

pub(crate) struct Store {
    name: &'static str,
    /// An `Arc` of its trait.
    handle: Box<dyn Any + Send + Sync>,
    lifecycle: Arc<dyn Lifecycle>,
    records: Box<RecordsWithin>,
}

type RecordsWithin = dyn Fn(&Profile) -> Vec<Box<dyn Records>> + Send + Sync;

/// A store that a runner was told to check, and how to see a fixture's handle as that.
pub(crate) struct Named {
    name: &'static str,
    view: Arc<View>,
}

type View = dyn Fn(Arc<dyn Any + Send + Sync>) -> Option<Store> + Send + Sync;

type Cx = Context<Joint>;

/// `home [other] [either, or]: group: Law in file::case` is a case of the store `home` that also needs
/// one store from each pair of brackets.
macro_rules! cases {
    ($($home:ident $([$($other:ident),+])+: $group:ident: $law:ident in $file:ident::$case:ident;)*) => {
        static CASES: &[(&str, &[&[&str]], Case<Joint>)] = &[$((
            stringify!($home),
            &[$(&[$(stringify!($other)),+]),+],
            crate::__suite!(@case true $group $law $file $case),
        )),*];
    };
}

cases! {
    runtime [
        blackboard, capabilities, checkpoints, connections, crumbs, documents, entities, facts, graph,
        loops, quality, sandboxes, schedules, secrets, sessions, skills, snapshots, task_runs, tasks,
        traces, usage
    ]: owner_erase_together: OwnerErase in erasure::erasing_an_owner_reaches_every_store;
    runtime [sessions, checkpoints, crumbs, schedules]:
        owner_erase_together: OwnerErase in erasure::erasing_a_conversation_reaches_every_store;
    runtime [checkpoints, crumbs, loops, task_runs, graph]:
        owner_erase_together: OwnerErase in sessions::erasing_a_conversation_spares_its_namesakes;
    sessions [checkpoints, crumbs, loops, task_runs, graph]:
        session_cascade_together: SessionCascade in sessions::checkpoints_and_crumbs_go_and_the_rest_stays;
    sessions [runtime]:
        session_cascade_together: SessionCascade in sessions::a_deleted_sessions_work_ends_with_it;
    sessions [runtime]:
        session_cascade_together: SessionCascade in conversation::a_sessions_summary_and_state_go_with_it;
    sessions [runtime]:
        session_cleanup_together: SessionCleanup in sessions::a_run_that_can_come_back_keeps_its_session;
    blackboard [runtime]:
        blackboard_expiry_together: BlackboardExpiry in runs::a_waiting_run_keeps_its_blackboard;
    crumbs [runtime]: crumb_gap_together: CrumbGap in runs::a_waiting_run_keeps_its_crumbs;
    crumbs [runtime]: crumb_retry_together: CrumbRetry in runs::a_retrys_answer_withdraws_the_first;
    crumbs [runtime]: crumb_retry_together: CrumbRetry in runs::a_retry_may_repeat_the_first_answer;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::parts_return_exactly_and_in_order;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::a_repeat_changes_nothing_and_a_hole_is_refused;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::racing_repeats_are_stored_once;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::turns_that_stream_at_once_each_say_whose_they_are;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::a_resumed_turn_streams_under_its_first_run;
    crumbs [runtime]: stream_order_together: StreamOrder in streams::children_stream_beside_their_parent_and_each_other;
    crumbs [runtime]: stream_resume_together: StreamResume in streams::a_reader_resumes_after_every_event;
    crumbs [runtime]: stream_resume_together: StreamResume in streams::a_newcomer_gets_the_turns_in_progress_whole;
    crumbs [runtime]: stream_resume_together: StreamResume in streams::a_follower_hears_of_what_another_handle_does;
    crumbs [runtime]: stream_fenced_together: StreamFenced in streams::a_lease_that_has_ended_adds_nothing;
    crumbs [runtime]: stream_fenced_together: StreamFenced in streams::a_forged_or_outbound_lease_adds_nothing;
    crumbs [runtime]: owner_isolation_of_stream_together: OwnerIsolation in streams::another_owners_conversation_looks_silent;
    crumbs [runtime]: key_exact_of_stream_together: KeyExact in streams::a_conversation_whose_name_overlaps_looks_silent;
    crumbs [runtime]: stream_reset_together: StreamReset in stream_ends::each_new_lease_starts_over_whatever_it_spent;
    crumbs [runtime]: stream_reset_together: StreamReset in stream_ends::a_reset_is_told_once_and_before_the_retry_begins;
    crumbs [runtime]: stream_reset_together: StreamReset in stream_ends::a_silent_retry_that_commits_withdraws_the_first_answer;
    crumbs [runtime]: stream_end_together: StreamEnd in stream_ends::a_turn_ends_as_its_item_does;
    crumbs [runtime]: stream_end_together: StreamEnd in stream_ends::a_turn_ends_when_its_last_worker_vanishes;
    crumbs [runtime]: stream_end_together: StreamEnd in stream_ends::a_turn_ends_before_the_next_starts;
    crumbs [runtime]: stream_end_together: StreamEnd in stream_ends::racing_readers_see_one_end_and_then_the_history;
    crumbs [runtime]: stream_end_together: StreamEnd in stream_ends::no_part_follows_the_end_of_a_cancelled_turn;
    crumbs [runtime]: stream_gone_together: StreamGone in stream_removal::a_purge_takes_old_turns_and_tells_their_readers;
    crumbs [runtime]: stream_gone_together: StreamGone in stream_removal::a_purge_spares_a_turn_in_progress;
    crumbs [runtime]: stream_gone_together: StreamGone in stream_removal::a_purge_that_takes_an_unread_end_tells_the_reader;
    crumbs [runtime]: stream_gone_together: StreamGone in stream_removal::an_erased_streams_offset_fits_no_later_one;
    crumbs [runtime]: owner_erase_of_stream_together: OwnerErase in stream_removal::an_erasure_takes_the_stream_and_stops_its_writer;
    crumbs [runtime] [sessions]: session_cascade_of_stream_together: SessionCascade in stream_removal::a_deleted_sessions_stream_goes_with_it;
    crumbs [runtime]: crumb_retry_together: CrumbRetry in reach::a_retry_withdraws_only_its_own_items_crumbs;
    blackboard [runtime]:
        owner_erase_together: OwnerErase in reach::a_conversation_takes_the_blackboard_of_each_of_its_runs;
    sessions [checkpoints]:
        session_cascade_together: SessionCascade in reach::checkpoints_go_with_their_session_in_bulk;
    sessions [schedules]:
        session_cascade_together: SessionCascade in reach::schedules_go_with_their_session_in_bulk;
    schedules [runtime]: schedule_once_together: ScheduleOnce in reach::upkeep_fires_what_is_due;
    connections [secrets]:
        connection_token_together: ConnectionToken in tokens::a_token_for_another_secret_is_refused;
    connections [secrets]:
        connection_token_together: ConnectionToken in tokens::a_refresh_stores_its_token_and_ends;
    connections [secrets]:
        connection_token_together: ConnectionToken in tokens::an_overtaken_refresh_stores_nothing;
}

impl<F: Fixture> Runner<F> {
    /// Notes that the store `S` is named, and plans the cases that can now run.
    pub(crate) fn with_joint_cases<S: HasRecords + ?Sized>(
        mut self,
        cast: fn(Arc<F::Store>) -> Arc<S>,
    ) -> Self {
        let view = move |handle: Arc<dyn Any + Send + Sync>| {
            Some(Store::new(cast(handle.downcast().ok()?)))
        };
        self.named.push(Named { name: S::NAME, view: Arc::new(view) });
        let views = Vec::from_iter(self.named.iter().map(|named| named.view.clone()));
        let make = erase_type(&self.make, move |store| {
            let store = Arc::new(store);
            let stores = views.iter().filter_map(|view| view(store.clone())).collect();
            Arc::new(Joint { stores, logger: None })
        });
        self.plan.joint =
            planned(&make, &Vec::from_iter(self.named.iter().map(|named| named.name)));
        self
    }
}

fn planned(make: &Make<Box<dyn Fixture<Store = Arc<Joint>>>>, named: &[&str]) -> Vec<Planned> {
    let has_one = |stores: &&[&str]| stores.iter().any(|store| named.contains(store));
    let cases =
        CASES.iter().filter(|(home, others, _)| named.contains(home) && others.iter().all(has_one));
    cases.map(|(home, _, case)| plan_case(make, home, case)).collect()
}

impl Store {
    fn new<S: HasRecords + ?Sized>(store: Arc<S>) -> Self {
        let (lifecycle, viewed) = (Arc::new(store.clone()), store.clone());
        let records = Box::new(move |profile: &Profile| S::purged(viewed.clone(), profile));
        Self { name: S::NAME, handle: Box::new(store), lifecycle, records }
    }
}

impl Joint {
    /// The store `S`, if it is named.
    fn find<S: Subject + ?Sized>(&self) -> Option<Arc<S>> {
        let store = self.stores.iter().find_map(|store| store.handle.downcast_ref::<Arc<S>>())?;
        Some(S::record(store.clone(), self.logger.clone()?))
    }

    /// One that the case needs.
    fn get<S: Subject + ?Sized>(&self) -> Result<Arc<S>> {
        self.find().ok_or_else(|| Error::not_configured(S::NAME))
    }
}

impl Subject for Joint {
    const NAME: &str = JOINT;
    const CASES: &[Case<Self>] = &[];

    fn record(store: Arc<Self>, logger: CallLogger) -> Arc<Self> {
        Arc::new(Self { stores: store.stores.clone(), logger: Some(logger) })
    }
}

#[async_trait]
impl Lifecycle for Joint {
    async fn close(&self) {
        if let Some(store) = self.stores.first() {
            store.lifecycle.close().await;
        }
    }
}
