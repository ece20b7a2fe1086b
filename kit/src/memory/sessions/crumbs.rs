use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Sessions;
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::memory::index::fill;
use crate::runtime::Order;
use crate::sessions::{Crumb, CrumbBatch, CrumbStore};
use crate::{Limit, Owner, Page, PageBuilder, PageRequest, Purge, Result, RunId};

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

impl Sessions {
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
        self.tables(|data, now| {
            let mut fresh = Vec::new();
            for new in crumbs.iter() {
                match data.crumbs_after((owner, run), new.sequence - 1).next() {
                    Some(stored) if new.is_in(stored)? => {}
                    _ => fresh.push(new),
                }
            }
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
            let rest = data.crumbs_after((owner, run), page.after().map_or(after, |at| *at));
            fill(page, rest.map(|crumb| (crumb.sequence, crumb.clone().rest_after(after))))
        })
    }

    async fn last_crumb(&self, owner: &Owner, run: &RunId) -> Result<u64> {
        self.tables(|data, _| {
            let of_run = [facet("run", Some(run))];
            let last = data.crumbs.walk(owner, of_run, Order::NewestFirst, None).next();
            Ok(last.map_or(0, |(_, crumb)| crumb.sequence))
        })
    }

    async fn purge_crumbs(&self, purge: Purge) -> Result<u64> {
        self.tables(|data, _| {
            let mut seen = BTreeSet::new();
            let over: Vec<_> = (data.crumbs.by_age(&purge.scope, None))
                .take_while(|(at, ..)| *at < purge.before)
                .map(|(_, owner, (run, _))| (owner, run.clone()))
                .filter(|run| seen.insert(run.clone()))
                .filter(|(owner, run)| {
                    data.crumbs_after((owner, run), 0).all(|crumb| crumb.created_at < purge.before)
                })
                .take(purge.limit.get())
                .collect();
            for (owner, run) in &over {
                data.crumbs.remove_with(owner, facet("run", Some(run)), usize::MAX);
            }
            Ok(over.len() as u64)
        })
    }

    async fn erase_crumbs(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.tables(|data, _| Ok(data.crumbs.erase(owner, limit)))
    }
}
