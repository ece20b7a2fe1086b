//! Turns a drawn call into one that has a single right answer, by looking at the memory store.

use std::collections::HashSet;
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Clock, ManualClock, Result};

use super::step::*;
use super::view::View;
use super::world::World;

pub(super) struct Planner<'a> {
    pub oracle: MemoryStore,
    world: &'a World,
    clock: ManualClock,
    is_exclusive: bool,
    deadlines: HashSet<At>,
}

/// What the contract leaves open in the answer to a call.
#[derive(Default)]
pub(super) struct Tolerance {
    /// The places in a claim at which the next head became claimable later than the one before.
    steps: Vec<usize>,
    /// A due head has no attempts left. It may count as ready or not.
    pub has_spent_head: bool,
}

/// On real time, whatever is not immediate is so far off that no run lives to see it.
const FAR: u32 = 86_400;

impl Tolerance {
    /// Claims of equal rank may come in any order.
    pub fn rank(&self, place: usize) -> usize {
        self.steps.partition_point(|step| *step <= place)
    }
}

impl<'a> Planner<'a> {
    pub fn new(world: &'a World, is_exclusive: bool) -> Self {
        let clock = ManualClock::new(world.start);
        let oracle = MemoryStore::with_clock(clock.clone());
        Self { oracle, world, clock, is_exclusive, deadlines: HashSet::new() }
    }

    pub fn advance(&self, by: Duration) {
        self.clock.advance(by);
    }

    pub fn now(&self) -> At {
        At(self.clock.now().as_second() - self.world.start.as_second())
    }

    /// Fills `call` in, or returns `None` if it refers to a kind of record that there is none of.
    pub async fn plan(&mut self, call: &mut Call, view: &View<'_>) -> Result<Option<Tolerance>> {
        let possible = match call {
            Call::Queue(call) => return self.queue_call(call, view).await,
            Call::Record(call) => self.record_call(call, view).await?,
            Call::CommitTurn(lease, turn) => {
                turn.approvals.iter_mut().for_each(|request| self.deadline(request));
                let mut live = self.live_leases(view);
                live.retain(|number| view.leases[*number].direction == Direction::Inbound);
                self.aim_lease(lease, view, &live)
            }
            Call::Erase { .. } => true,
        };
        Ok(possible.then(Tolerance::default))
    }

    async fn queue_call(&self, call: &mut QueueCall, view: &View<'_>) -> Result<Option<Tolerance>> {
        let (items, mut tolerance) = (view.items.len(), Tolerance::default());
        let possible = match call {
            QueueCall::Claim { from, queue, limit, lease } => {
                self.length(lease);
                tolerance = self.claim(*from, *queue, limit).await?;
                true
            }
            QueueCall::QueueStats { of, queue, .. } => {
                tolerance.has_spent_head = self.has_spent_head(*of, *queue).await?;
                true
            }
            QueueCall::Renew(all, length) => {
                self.length(length);
                let live = self.live_leases(view);
                all.iter_mut().all(|lease| self.aim_lease(lease, view, &live))
            }
            QueueCall::Settle(all) => {
                let live = self.live_leases(view);
                all.iter_mut().all(|(lease, ending)| {
                    if let Ending::Retry(delay) | Ending::Release(delay) = ending {
                        self.length(delay);
                    }
                    self.aim_lease(lease, view, &live)
                })
            }
            QueueCall::WaitingBehind { lease, .. } => {
                self.aim_lease(lease, view, &self.live_leases(view))
            }
            QueueCall::Item(item) | QueueCall::CancelItem(item) => {
                self.aim(item, items, &self.items(view, |item| item.state.is_open()).await?)
            }
            QueueCall::RequeueItem(item) => self.aim(
                item,
                items,
                &self.items(view, |item| item.state == ItemState::Dead).await?,
            ),
            QueueCall::RecordDeliveries(_, reports) => {
                let sent = self.items(view, |item| item.receipt.is_some()).await?;
                reports.iter_mut().all(|(item, _)| {
                    let possible = self.aim(item, items, &sent);
                    item.aim = Targeting::Any;
                    possible
                })
            }
            QueueCall::PurgeItems(.., purge) | QueueCall::PurgeDeliveries(purge) => {
                self.purge(purge)
            }
            QueueCall::Enqueue(..) | QueueCall::Items { .. } | QueueCall::DeadItems { .. } => true,
        };
        Ok(possible.then_some(tolerance))
    }

    async fn record_call(&mut self, call: &mut RecordCall, view: &View<'_>) -> Result<bool> {
        match call {
            RecordCall::RequestApproval(_, request) => self.deadline(request),
            RecordCall::ExpireApprovals { scope, .. } => self.confine(scope),
            RecordCall::PurgeToolSteps(purge) | RecordCall::PurgeApprovals(purge) => {
                return Ok(self.purge(purge));
            }
            RecordCall::Approval(approval)
            | RecordCall::DecideApproval { approval, .. }
            | RecordCall::CancelApproval(approval) => {
                let mut pending = Vec::new();
                for (number, (owner, id)) in view.approvals.iter().enumerate() {
                    let stored = self.oracle.approval(owner, *id).await?;
                    pending.extend(stored.filter(|one| one.finished_at.is_none()).map(|_| number));
                }
                return Ok(self.aim(approval, view.approvals.len(), &pending));
            }
            _ => {}
        }
        Ok(true)
    }

    /// Raises a claim's limit until it does not part heads that became claimable together, or those of
    /// several owners.
    async fn claim(&self, from: Direction, queue: QueueNo, limit: &mut u16) -> Result<Tolerance> {
        let mut steps = Vec::new();
        // On real time any two heads may tie. And a spent head takes no place in the answer.
        if self.world.is_timed && !self.has_spent_head(from, queue).await? {
            // With its clock set back, the memory store counts the heads that were due by then.
            for second in 0..=self.now().0 {
                self.clock.set(self.world.instant(At(second)));
                let stats = self.oracle.queue_stats(from, &Scope::All, self.world.queue(queue));
                steps.push(stats.await?.ready as usize);
            }
        }
        let mut owners = 0;
        for (owner, _) in &self.world.owners {
            let (scope, queue) = (Scope::from(owner), self.world.queue(queue));
            owners += usize::from(self.oracle.queue_stats(from, &scope, queue).await?.ready > 0);
        }
        match steps.iter().find(|step| **step >= usize::from(*limit)) {
            // Whose turn it is depends on the handle's earlier claims.
            _ if owners > 1 => *limit = 1_000,
            Some(whole) => *limit = *whole as u16,
            None if steps.is_empty() => *limit = 1_000,
            None => {}
        }
        Ok(Tolerance { steps, ..Tolerance::default() })
    }

    async fn has_spent_head(&self, of: Direction, queue: QueueNo) -> Result<bool> {
        let query = ItemQuery::new(of, self.world.queue(queue).clone(), ItemState::Pending);
        for (owner, _) in &self.world.owners {
            let page = self.oracle.items(owner, query.clone(), PageRequest::first(Limit::MAX));
            if page.await?.records.iter().any(|item| item.attempts >= item.max_attempts.get()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn live_leases(&self, view: &View<'_>) -> Vec<usize> {
        (0..view.leases.len()).filter(|number| self.oracle.holds(&view.leases[*number])).collect()
    }

    async fn items(&self, view: &View<'_>, wanted: fn(&Item) -> bool) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for (number, (direction, owner, id)) in view.items.iter().enumerate() {
            let stored = self.oracle.item(*direction, owner, *id).await?;
            found.extend(stored.filter(wanted).map(|_| number));
        }
        Ok(found)
    }

    fn aim_lease(&self, which: &mut LeaseRef, view: &View<'_>, live: &[usize]) -> bool {
        let leases = &view.leases;
        let supersedes =
            |new: usize, old: usize| new != old && leases[new].item == leases[old].item;
        let mut stale = Vec::from_iter(0..leases.len());
        stale.retain(|old| {
            which.aim == Targeting::Stale && live.iter().any(|new| supersedes(*new, *old))
        });
        self.aim(which, leases.len(), if stale.is_empty() { live } else { &stale })
    }

    fn aim<const KIND: usize>(&self, which: &mut Ref<KIND>, known: usize, live: &[usize]) -> bool {
        if which.aim == Targeting::Foreign && self.world.owners.len() == 1 {
            which.aim = Targeting::Live;
        }
        let all = Vec::from_iter(0..known);
        let pool = if which.aim == Targeting::Any || live.is_empty() { &all } else { live };
        let picked = pool.iter().rev().cycle().nth(which.number);
        picked.inspect(|number| which.number = **number).is_some()
    }

    /// No two deadlines are equal, so approvals expire in one order.
    fn deadline(&mut self, request: &mut ApprovalSpec) {
        if let Some(deadline) = &mut request.deadline {
            self.instant(deadline);
            while !self.deadlines.insert(*deadline) {
                deadline.0 += 1;
            }
        }
    }

    fn purge(&self, purge: &mut PurgeSpec) -> bool {
        self.confine(&mut purge.scope);
        self.instant(&mut purge.before);
        true
    }

    /// Keeps maintenance away from others' rows on shared data.
    fn confine(&self, scope: &mut Option<OwnerNo>) {
        if !self.is_exclusive {
            scope.get_or_insert(OwnerNo(0));
        }
    }

    fn instant(&self, at: &mut At) {
        let far = if at.0 > 0 { i64::from(FAR) } else { -i64::from(FAR) };
        at.0 += if self.world.is_timed { self.now().0 } else { far };
    }

    fn length(&self, length: &mut Seconds) {
        if !self.world.is_timed {
            length.0 = if length.0 < 2 { 0 } else { FAR };
        }
    }
}
