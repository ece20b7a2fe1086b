use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

macro_rules! laws {
    ($($variant:ident $name:literal $sentence:literal)*) => {
        /// A rule that every store keeps. Its name is stable, and every case checks one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Law {
            $(#[doc = concat!("`", $name, "`: ", $sentence)] $variant,)*
        }

        impl Law {
            /// Every law, in the order of the book.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The law's name, such as `queue.dedup`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What holds.
            pub fn sentence(self) -> &'static str {
                match self {
                    $(Self::$variant => $sentence,)*
                }
            }
        }
    };
}

laws! {
    OwnerIsolation "owner.isolation"
    "Every call checks its owner, by kind and id, and another owner's record looks like a missing one."
    OwnerErase "owner.erase"
    "All that is held for an owner or a conversation, in every store of its database, can be erased in bounded batches, which ends its leases and touches nothing else."
    KeyExact "key.exact"
    "Text keys compare byte for byte: case, accents and trailing spaces matter, and no character is special."
    ValueExact "value.exact"
    "JSON, free text and instants return equal to what was stored."
    PageBounded "page.bounded"
    "No call returns more records than its limit, or more than 64 MiB."
    PageComplete "page.complete"
    "A walk over pages yields each record that existed throughout exactly once, in order, and can resume from its end."
    PageCursor "page.cursor"
    "A malformed cursor is invalid, and one from another owner or query reveals nothing."
    WriteAtomic "write.atomic"
    "A call takes effect wholly or not at all, even if its future is dropped; calls on leases are atomic for each lease."
    WriteDurable "write.durable"
    "What was acknowledged is seen by every other handle, and after reopening."
    WriteRepeatable "write.repeatable"
    "A write whose record has no key of the caller's can be repeated with the same value, and returns the first record."
    PurgeBounded "purge.bounded"
    "Nothing is deleted unless asked; a purge keeps to its cut-off and limit, returns a count, and never removes live work."
    LimitsDeclared "limits.declared"
    "A store takes everything up to the limits that it declares; beyond them it refuses the call and writes nothing."
    CloseOnce "close.once"
    "Closing lets calls in flight finish, refuses new ones, leaves other handles open, and is harmless twice."
    QueueDedup "queue.dedup"
    "There is one item per owner, queue and key; the first write wins, every repeat gets its id, and another conversation's is a conflict."
    QueueOrigin "queue.origin"
    "No caller's item passes for a schedule's event."
    QueueExclusive "queue.exclusive"
    "A conversation has at most one current lease in a queue, across all handles, and a claim never exceeds its limit or its queue."
    QueueOrder "queue.order"
    "A conversation's items are handed out in the order they were enqueued; nothing overtakes one that is leased or waiting to retry."
    QueueLive "queue.live"
    "No item is stranded: repeated claims reach every due item, longest-waiting conversation first."
    QueueAttempts "queue.attempts"
    "Each claim spends an attempt and a release gives it back; at its cap an item is dead, keeps its last error and unblocks its conversation."
    LeaseExpiry "lease.expiry"
    "An item is claimable once its lease or delay ends and not before, and the claim says if the last attempt vanished."
    LeaseEffects "lease.effects"
    "Once an item's effects are unknown every claim says so, through retries and requeues, until a settlement clears that."
    LeaseFenced "lease.fenced"
    "Each claim has its own token, and calls on a lease that has ended report it lost and change no item."
    LeaseCancelled "lease.cancelled"
    "After a leased item is cancelled, its conversation goes on once that lease is settled or has run out, and not before."
    LeaseRepeatable "lease.repeatable"
    "Repeating the same kind of completion with the lease that made it reports that it is done, and writes nothing."
    OutboundReceipt "outbound.receipt"
    "Completing an outbound item stores its provider's receipt in the same atomic step."
    OutboundDelivery "outbound.delivery"
    "A delivery report is recorded once per owner, receipt and status, in any order, and the item shows them all."
    HistoryIdempotent "history.idempotent"
    "There is one message per owner, conversation and key while it is stored; a repeat changes nothing and returns the first."
    HistoryOrder "history.order"
    "Messages return in append order whatever the clock does, a batch stays contiguous, and a follower misses none."
    HistoryWindow "history.window"
    "A window is the newest whole exchanges that fit. It opens on a user's message, parts no result from its call, and has the exchange in progress."
    HistoryTrim "history.trim"
    "A trim keeps the newest messages, and more if that is what it takes to keep an exchange whole."
    StepFirstWins "step.first-wins"
    "A saved result is never overwritten or abandoned; exactly one save wins, and every other gets its record."
    StepIntent "step.intent"
    "Exactly one begin is told that a step is fresh; the others learn its result, or that its outcome is unknown."
    StepMismatch "step.mismatch"
    "A begin or save with another tool, input or conversation than the stored step's is told so, and changes nothing."
    StepFenced "step.fenced"
    "A begin or save under a lease that has ended is told so and writes nothing, even if it races the end."
    StepRetention "step.retention"
    "A purge removes whole runs, and spares any whose conversation has an open or dead item or a pending approval."
    ApprovalIdempotent "approval.idempotent"
    "There is one approval per owner and key; asking again returns its present state and never reopens it."
    ApprovalMismatch "approval.mismatch"
    "The same key for a request that differs, in more than the instant of its deadline, is a conflict."
    ApprovalOnce "approval.once"
    "Of all decisions, cancellations and expiries exactly one wins; a late decision expires the approval, and one not allowed changes nothing."
    ApprovalResume "approval.resume"
    "A winning decision or expiry enqueues its resume event in the same atomic step, exactly once, for the run that asked; a request says if nothing is to resume."
    TurnAtomic "turn.atomic"
    "A turn writes all its parts and completes its item, or with a lost lease or a conflict writes nothing."
    TurnRepeats "turn.repeats"
    "A part of a turn whose key is stored must say what is stored; otherwise the turn is a conflict."
    TurnAbsorb "turn.absorb"
    "A lease holder can read the items waiting behind its own, and a turn can complete exactly the next of them."
    TurnReplay "turn.replay"
    "A later attempt is shown the waiting items that the first was shown before its run's next step, and no others."
    ModelAgrees "model.agrees"
    "Any sequence of calls gets the answers that the memory store gives, wherever the contract allows only one."

    BlackboardScope "blackboard.scope"
    "An entry is invisible to every other execution, and clearing one execution spares the others."
    BlackboardRevision "blackboard.revision"
    "Of the writers that expect one revision exactly one wins, and the others learn the current one; no revision outlives its entry."
    BlackboardExpiry "blackboard.expiry"
    "An entry lasts for its lifetime, 24 hours by default, from its latest put, and for as long as its run is live; then every call treats it as missing."
    EntityUnique "entity.unique"
    "An owner has one entity for each id, across definitions; of racing creators exactly one wins, and the others meet a conflict."
    EntityDefinition "entity.definition"
    "Under another definition an entity looks missing to every call."
    EntityRevision "entity.revision"
    "Of the updates and deletes that expect one revision exactly one wins, and the others learn the current one; no revision outlives its entity."
    FactIdempotent "fact.idempotent"
    "There is one fact per owner, category and text; a repeat changes nothing and returns the first."
    FactRecall "fact.recall"
    "A recall gives the facts of its category that contain its keyword in any letter case, newest first."
    FactExpiry "fact.expiry"
    "From its expiry on, every call treats a fact as missing."
    LearningValidated "learning.validated"
    "Of an extractor's candidates only the valid ones are stored, with their own expiry and in the host's scope, and each other is refused with its reason."
    SkillImmutable "skill.immutable"
    "An installed version never changes: the same digest again is a no-op, and another digest is a conflict."
    SkillVerified "skill.verified"
    "A skill loads whole, and only if it has the digest that it was installed with and the host has all that it needs."
    CapabilityRevision "capability.revision"
    "Of the changes that expect one revision exactly one wins, and the others learn the current one."
    CapabilityRules "capability.rules"
    "Only a reviewed version is installed; an upgrade gains no permission; a rollback restores the previous version, and never a revoked one."
    CapabilityAudit "capability.audit"
    "Every applied change, and no other, is logged in order with who made it."
    CapabilityLoad "capability.load"
    "A factory runs only if the capability and each dependency is installed, reviewed, granted and has a factory with its digest."
    SessionIdempotent "session.idempotent"
    "There is one session per owner and id; creating it again returns it untouched."
    SessionActivity "session.activity"
    "Appending a new message moves its session's time forward, by the store's clock, and nothing else does."
    SessionTags "session.tags"
    "A listing has the sessions with all of its tags, compared exactly."
    SessionCascade "session.cascade"
    "Deleting a session removes its messages, checkpoints, crumbs and schedules and ends its work, and does nothing else."
    SessionCleanup "session.cleanup"
    "A cleanup deletes only sessions that have its tags, no work that can come back, and neither an update nor a message within its age."
    CheckpointRevision "checkpoint.revision"
    "Of the writers that expect one revision of a run's checkpoint exactly one wins; no revision outlives its checkpoint."
    CheckpointTake "checkpoint.take"
    "Exactly one taker gets a checkpoint, and gets it again; exactly one delete returns it."
    CheckpointSuspend "checkpoint.suspend"
    "A suspension stores its checkpoint and its messages, or neither."
    LoopIterations "loop.iterations"
    "Each number up to the cap is recorded and counted once, and iterations go with their loop."
    LoopFinal "loop.final"
    "The first end of a loop wins, and a finished loop does not change."
    LoopListing "loop.listing"
    "A listing has the loops that pass all of its filters, newest first."
    CrumbIdempotent "crumb.idempotent"
    "A crumb that is stored already changes nothing, however it is batched."
    CrumbConflict "crumb.conflict"
    "Other content for a stored sequence number, or a new crumb below the run's last, fails the whole batch."
    CrumbResume "crumb.resume"
    "A read ascends after its sequence number, and inside joined deltas gives exactly the rest of the text."
    CrumbGap "crumb.gap"
    "A reader never misses a crumb in silence: a live run is not purged, and after a purge the reader is told."
    CrumbRetry "crumb.retry"
    "When a new attempt streams another answer, the earlier one's crumbs are withdrawn and their readers are told to start over."
    TaskRunOnce "task-run.once"
    "The first end of a task run wins, and is kept whole."
    TaskRunListing "task-run.listing"
    "A listing has the task runs that pass all of its filters, newest first."
    GraphEdges "graph.edges"
    "There is one edge per source, relation and target, and it joins two nodes of one owner."
    GraphCascade "graph.cascade"
    "A node's edges go with it, in both directions."
    SearchLiteral "search.literal"
    "Without an embedder, a search finds the records that contain its text in any letter case and Unicode form, newest first."
    SearchNearest "search.nearest"
    "With an embedder, a search gives the owner's nearest records by cosine similarity."
    SearchVectors "search.vectors"
    "A vector of the wrong dimension, of zeros or with NaN is refused, and nothing is stored."
    SearchBackfill "search.backfill"
    "A search names the records that it could not look at, and after a walk over a backfill's pages it reaches every one that the embedder takes."
    BlobExact "blob.exact"
    "A blob returns with the bytes and the type that were put, until it is deleted."
    ScheduleRevision "schedule.revision"
    "Of the edits, pauses and resumes that expect one revision exactly one wins; a paused schedule fires nothing, and keeps its rhythm."
    ScheduleOnce "schedule.once"
    "A schedule is advanced and its event enqueued in one atomic step, once for each occurrence across all handles, and never early."
    ScheduleMissed "schedule.missed"
    "After an outage a schedule skips what it missed, fires once, or catches up to its cap, as its policy says; only one that catches up has several events waiting."
    ScheduleZones "schedule.zones"
    "A daily time that a clock change skips or repeats fires once."
    TaskIdempotent "task.idempotent"
    "There is one task per owner, kind and key; a repeat returns the first."
    TaskExclusive "task.exclusive"
    "A task has at most one current lease, across all handles."
    TaskOrder "task.order"
    "A claim takes due tasks of its kind up to its limit, highest priority first and then the longest due."
    TaskAttempts "task.attempts"
    "Each claim spends an attempt and a release gives it back; at its cap a task fails and keeps its last error, until it is requeued."
    TaskFenced "task.fenced"
    "A lease that has ended changes nothing, and only a repeat of its own completion succeeds."
    TaskCancel "task.cancel"
    "Cancelling is final: a pending task never runs, and a running one loses its lease and never completes."
    SandboxSingle "sandbox.single"
    "Of the callers that find no live sandbox exactly one provisions it, and that right passes on when its lease runs out."
    SandboxFenced "sandbox.fenced"
    "A lease on a sandbox that has ended or passed on changes nothing."
    SandboxReap "sandbox.reap"
    "An idle sandbox is claimed for stopping by exactly one reaper, and never after a newer use; one that could not be stopped is claimed again."
    ConnectionStateOnce "connection.state-once"
    "An authorization's state value is consumed exactly once, and not after it has expired."
    ConnectionRefresh "connection.refresh"
    "One caller at a time refreshes a connection, under a fenced lease, and nobody who saw it before a refresh does it again."
    ConnectionRevoked "connection.revoked"
    "No refresh brings back a revoked connection."
    ConnectionToken "connection.token"
    "A refreshed token is stored in one step with the end of its refresh, and never over a newer or a deleted one."
    SecretVersions "secret.versions"
    "A secret's versions are numbered without a gap, exactly one writer takes each number, and none changes."
    SecretReseal "secret.reseal"
    "A version is found by its key, and is sealed anew only if it is still what the caller read."
    TraceMerge "trace.merge"
    "Spans may be recorded in any order and any number of times, and one that has ended never changes."
    TraceListing "trace.listing"
    "A listing has the traces of its status and period, newest first."
    UsageIdempotent "usage.idempotent"
    "There is one record per owner, meter and key; a repeat changes nothing and returns the first."
    UsageTotal "usage.total"
    "A total is the exact sum over its meter, model and period, or an error if that overflows."
    BudgetCap "budget.cap"
    "Reservations are granted only while they fit the cap with all that is spent and reserved, across all handles."
    BudgetExpiry "budget.expiry"
    "A reservation that is neither settled nor released stops counting at its end."
    BudgetSettle "budget.settle"
    "The first settlement of a reservation wins, and what was spent is counted once and in full, even after a release."
    SnapshotNumbered "snapshot.numbered"
    "Exactly one save takes each number of a subject, and no number is used again, even after a trim."
    SnapshotDigest "snapshot.digest"
    "A snapshot returns with the digest of its state."
    QualityRevision "quality.revision"
    "There is one score per target, metric and evaluator, and of the writers that expect one revision exactly one wins."
    QualitySummary "quality.summary"
    "A summary counts each finite score of its metric and period once, with its present value."
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Law {
    type Err = storewright::Error;
    fn from_str(name: &str) -> storewright::Result<Self> {
        let found = Self::ALL.iter().copied().find(|law| law.name() == name);
        found.ok_or_else(|| Self::Err::invalid("law", format_args!("none is named {name:?}")))
    }
}

impl Serialize for Law {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}
