use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Sessions;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::memory::{Data, MemoryStore};
use crate::runtime::Order;
use crate::sessions::{Crumb, CrumbBatch, CrumbLog, CrumbStore};
use crate::{ConversationId, Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, RunId};

/// A crumb, with its run.
pub(super) type Entry = (RunId, Crumb);

impl Filed for Entry {
    type Key = (RunId, u64);
    type Place = Self::Key;

    fn key(&self) -> Self::Key {
        (self.0.clone(), self.1.sequence)
    }

    fn place(&self) -> Self::Key {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("run", Some(&self.0)), facet("session", self.1.session.as_ref())]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.1.created_at)
    }
}

/// What a run's crumbs have been through.
#[derive(Clone)]
pub(super) struct Log {
    run: RunId,
    session: Option<ConversationId>,
    state: CrumbLog,
}

impl Filed for Log {
    type Key = RunId;
    type Place = RunId;

    fn key(&self) -> RunId {
        self.run.clone()
    }

    fn place(&self) -> RunId {
        self.key()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("session", self.session.as_ref())]
    }
}

impl Data {
    /// Every run that any record ties to a conversation.
    pub(in crate::memory) fn runs_in(&self, owner: &Owner, id: &ConversationId) -> BTreeSet<RunId> {
        let (mut runs, of_session) =
            (self.runtime.runs_in(owner, id), || [facet("session", Some(id))]);
        runs.extend(self.sessions.checkpoints.all(owner, of_session()).map(Filed::key));
        runs.extend(self.sessions.crumb_logs.all(owner, of_session()).map(Filed::key));
        runs
    }
}

impl Sessions {
    pub(in crate::memory) fn has_crumbs(&self, owner: &Owner) -> bool {
        self.crumb_logs.all(owner, []).next().is_some()
    }

    /// Removes one crumb of a conversation or of its `runs`, or else the log of one of those.
    pub(in crate::memory) fn erase_crumb(
        &mut self,
        (owner, id): (&Owner, &ConversationId),
        runs: &BTreeSet<RunId>,
    ) -> bool {
        self.crumbs.erase_one(owner, facet("session", Some(id)))
            || runs.iter().any(|run| {
                let unnamed =
                    self.crumbs_after((owner, run), 0).find(|crumb| crumb.session.is_none());
                match unnamed.map(|crumb| crumb.sequence) {
                    Some(sequence) => self.crumbs.remove(owner, &(run.clone(), sequence)).is_some(),
                    None => self.crumb_logs.remove(owner, run).is_some(),
                }
            })
    }

    fn log(&self, owner: &Owner, run: &RunId) -> Log {
        let new = || Log { run: run.clone(), session: None, state: CrumbLog::default() };
        self.crumb_logs.get(owner, run).cloned().unwrap_or_else(new)
    }

    fn last_stored(&self, owner: &Owner, run: &RunId) -> u64 {
        let mut newest_first =
            self.crumbs.walk(owner, [facet("run", Some(run))], Order::NewestFirst, None);
        newest_first.next().map_or(0, |(_, crumb)| crumb.sequence)
    }

    fn crumbs_after<'a>(
        &'a self,
        (owner, run): (&'a Owner, &RunId),
        after: u64,
    ) -> impl Iterator<Item = &'a Crumb> + use<'a> {
        let after = Some((run.clone(), after));
        let entries = self.crumbs.walk(owner, [facet("run", Some(run))], Order::OldestFirst, after);
        entries.map(|(_, crumb)| crumb)
    }
}

#[async_trait]
impl CrumbStore for MemoryStore {
    async fn append_crumbs(&self, owner: &Owner, run: &RunId, crumbs: CrumbBatch) -> Result<u64> {
        self.step(|Data { sessions: data, runtime, .. }, now| {
            if crumbs.is_empty() {
                return Ok(0);
            }
            let mut fresh = Vec::new();
            for new in crumbs.iter() {
                match data.crumbs_after((owner, run), new.sequence - 1).next() {
                    Some(stored) if new.is_in(stored)? => {}
                    _ => fresh.push(new),
                }
            }
            let mut log = data.log(owner, run);
            let named = || crumbs.iter().find_map(|crumb| crumb.session.clone());
            log.session =
                log.session.or_else(|| runtime.conversation_of(owner, run)).or_else(named);
            let attempt = log.session.as_ref().and_then(|id| runtime.attempt_at((owner, id), run));
            if let Some(start) =
                log.state.admit((&crumbs, &fresh), data.last_stored(owner, run), attempt)?
            {
                for withdrawn in
                    Vec::from_iter(data.crumbs_after((owner, run), start).map(|it| it.sequence))
                {
                    data.crumbs.remove(owner, &(run.clone(), withdrawn));
                }
            }
            data.crumb_logs.put(owner, log);
            for entry in Crumb::join(&fresh, now) {
                data.crumbs.put(owner, (run.clone(), entry));
            }
            Ok(fresh.len() as u64)
        })
    }

    async fn crumbs(
        &self,
        owner: &Owner,
        run: &RunId,
        after: u64,
        page: PageRequest,
    ) -> Result<Page<Crumb>> {
        self.tables(|data, _| {
            let page = PageBuilder::<_, u64>::new(&("crumbs", owner, run, after), &page)?;
            let seen = page.after().map_or(after, |at| *at);
            let purged = data.log(owner, run).state.check_reader(seen)?;
            let rest = data.crumbs_after((owner, run), seen);
            let mut page =
                fill(page, rest.map(|crumb| (crumb.sequence, crumb.clone().rest_after(after))))?;
            page.unreadable.extend(purged);
            Ok(page)
        })
    }

    async fn last_crumb(&self, owner: &Owner, run: &RunId) -> Result<u64> {
        self.tables(|data, _| Ok(data.log(owner, run).state.last(data.last_stored(owner, run))))
    }

    async fn purge_crumbs(&self, purge: Purge) -> Result<u64> {
        self.step(|all, _| {
            let (data, mut seen) = (&all.sessions, BTreeSet::new());
            let over: Vec<_> = (data.crumbs.by_age(&purge.scope, None))
                .take_while(|(at, ..)| *at < purge.before)
                .map(|(_, owner, (run, _))| (owner, run.clone()))
                .filter(|run| seen.insert(run.clone()))
                .filter(|(owner, run)| {
                    data.crumbs_after((owner, run), 0).all(|crumb| crumb.created_at < purge.before)
                        && !all.is_run_live(owner, run)
                })
                .take(purge.limit.get())
                .collect();
            let data = &mut all.sessions;
            for (owner, run) in &over {
                let mut log = data.log(owner, run);
                log.state.purge(data.last_stored(owner, run));
                data.crumb_logs.put(owner, log);
                data.crumbs.remove_with(owner, facet("run", Some(run)), usize::MAX);
            }
            Ok(over.len() as u64)
        })
    }

    async fn erase_crumbs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.crumb_logs.erase_after(&mut data.crumbs, owner, limit)))
    }
}
