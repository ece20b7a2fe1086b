//! Hands a run's crumbs to its followers: from the log if there is one, and as they come.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use storewright::sessions::{Crumb, CrumbBatch, CrumbStore, NewCrumb};
use storewright::{Error, Json, Owner, PageRequest, Result, RunId};
use tokio::sync::broadcast;

/// The kind of a run's last crumb.
pub const DONE: &str = "done";

/// The kind of the crumb, numbered 0, that tells a follower to drop what it has read.
pub const RESET: &str = "reset";

/// How soon a follower sees what another replica has logged.
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Hub {
    log: Option<Arc<dyn CrumbStore>>,
    live: broadcast::Sender<(Owner, RunId, CrumbBatch)>,
}

struct Follower {
    log: Option<Arc<dyn CrumbStore>>,
    live: broadcast::Receiver<(Owner, RunId, CrumbBatch)>,
    owner: Owner,
    run: RunId,
    seen: u64,
    ready: VecDeque<NewCrumb>,
    is_done: bool,
}

impl Hub {
    pub fn new(log: Option<Arc<dyn CrumbStore>>) -> Self {
        Self { log, live: broadcast::Sender::new(1_024) }
    }

    /// Logs crumbs before anyone sees them, so that no client can resume from one that is lost.
    pub async fn publish(
        &self,
        owner: &Owner,
        run: &RunId,
        crumbs: impl IntoIterator<Item = NewCrumb>,
    ) -> Result<()> {
        let crumbs = CrumbBatch::new(crumbs)?;
        if let Some(log) = &self.log {
            log.append_crumbs(owner, run, crumbs.clone()).await?;
        }
        // It is no error that nobody follows.
        let _ = self.live.send((owner.clone(), run.clone(), crumbs));
        Ok(())
    }

    /// Whether a reader who has `seen` this number has had the run's last crumb. Only a log can tell.
    pub async fn is_over(&self, owner: &Owner, run: &RunId, seen: u64) -> Result<bool> {
        let Some(log) = &self.log else { return Ok(false) };
        let last = log.last_crumb(owner, run).await?;
        if last == 0 || seen < last {
            return Ok(false);
        }
        let page = match log.crumbs(owner, run, last - 1, PageRequest::default()).await {
            // Only a run that has ended is purged.
            Err(Error::Gone(_)) => return Ok(true),
            page => page?,
        };
        Ok(page.records.first().is_none_or(|crumb| crumb.kind.as_str() == DONE))
    }

    /// The crumbs after `seen`, up to the run's last.
    pub fn follow(
        &self,
        owner: Owner,
        run: RunId,
        seen: u64,
    ) -> impl Stream<Item = Result<NewCrumb>> + use<> {
        let (log, live) = (self.log.clone(), self.live.subscribe());
        let follower =
            Follower { log, live, owner, run, seen, ready: VecDeque::new(), is_done: false };
        stream::try_unfold(follower, async |mut follower| {
            Ok(follower.next().await?.map(|crumb| (crumb, follower)))
        })
    }
}

impl Follower {
    async fn next(&mut self) -> Result<Option<NewCrumb>> {
        while !self.is_done {
            match self.ready.pop_front() {
                Some(crumb) if crumb.sequence <= self.seen => {}
                Some(crumb) => {
                    (self.seen, self.is_done) = (crumb.sequence, crumb.kind.as_str() == DONE);
                    return Ok(Some(crumb));
                }
                None => match self.fill().await {
                    Err(Error::Gone(_)) => {
                        self.seen = 0;
                        return Ok(Some(NewCrumb::new(0, RESET.parse()?, Json::new(())?)));
                    }
                    filled => filled?,
                },
            }
        }
        Ok(None)
    }

    async fn fill(&mut self) -> Result<()> {
        let Some(log) = &self.log else {
            // A follower that falls behind is cut off, and never sent text with a hole in it.
            let (owner, run, crumbs) = self.live.recv().await.map_err(Error::backend)?;
            self.ready.extend(
                crumbs.iter().filter(|_| (&owner, &run) == (&self.owner, &self.run)).cloned(),
            );
            return Ok(());
        };
        let page = log.crumbs(&self.owner, &self.run, self.seen, PageRequest::default()).await?;
        if let Some(row) = page.unreadable.into_iter().next() {
            return Err(row.into());
        }
        for crumb in page.records {
            self.ready.extend(deltas(crumb)?);
        }
        if self.ready.is_empty() {
            let ours =
                async { while self.live.recv().await.is_ok_and(|(_, run, _)| run != self.run) {} };
            let _ = tokio::time::timeout(POLL, ours).await;
        }
        Ok(())
    }
}

/// An entry as the crumbs that it was joined from, so that a replay looks like the live run.
fn deltas(entry: Crumb) -> Result<Vec<NewCrumb>> {
    let Some(text) = entry.data.value().as_str() else {
        return Ok(vec![NewCrumb::new(entry.sequence, entry.kind, entry.data)]);
    };
    let cuts = [&[0], &entry.joins[..], &[text.len()]].concat();
    let delta = |(sequence, cut): (u64, &[usize])| {
        Ok(NewCrumb::new(sequence, entry.kind.clone(), Json::new(text.get(cut[0]..cut[1]))?))
    };
    entry.sequences().zip(cuts.windows(2)).map(delta).collect()
}
