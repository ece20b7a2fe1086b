//! Every way in which the store can be broken, under the law that must catch it.
//!
//! A fault with fields stands for each combination of them. One that `Races` has a gap between a
//! check and its write, and one that `Tears` has a gap between two writes.

use storewright_conformance::Law;

macro_rules! faults {
    ($($law:ident: $($name:ident $(($($field:ty),+))?),+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault {
            $($($name $(($($field),+))?,)+)*
        }

        impl Fault {
            pub fn all() -> Vec<(Law, Self)> {
                let mut all = Vec::new();
                $($(all.extend(Self::$name.each().into_iter().map(|fault| (Law::$law, fault)));)+)*
                all
            }
        }
    };
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident: $($choice:ident),+;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($choice),+
        }

        impl Choice for $name {
            const ALL: &[Self] = &[$(Self::$choice),+];
        }
    )*};
}

faults! {
    OwnerIsolation: NoOwnerCheck(Check), OwnerKindIgnored(Check), OwnerPrefixMatches(Check),
        ForeignItemIsNotMissing,
        ForeignApprovalIsNotMissing;
    OwnerErase: EraseSkips(Table), EraseTakesOtherConversations(Table),
        EraseTakesOtherOwners(Table), EraseIgnoresLimit, EraseSkipsOutbox, EraseSparesLeasedItems,
        EraseSparesFinishedItems, EraseOfConversationLeavesReports;
    KeyExact: Collates(Collation, KeyColumn), KeyPartsAreJoined;
    ValueExact: Loses(Loss, ValueColumn), NullIsAbsent(Nullable), ReasonLosesNul,
        FailureTextLosesNul, FailureTextIsNotEvenNear, DeadlineLosesMicroseconds,
        UnknownRoleBecomesUser;
    PageBounded: IgnoresLimit(Listing), PagesIgnoreBytes, ClaimIgnoresBytes, WaitingIgnoresLimit,
        WaitingIgnoresBytes;
    PageComplete: PagesByOffset(Listing), PagesByTime(Listing), FullPageSaysMore(Listing),
        LastCursorStartsOver(Listing), ApprovalsIgnoreConversation, ItemsIgnoreQueue;
    PageCursor: BadCursorStartsOver(Listing), CursorChoosesOwner(Listing);
    WriteAtomic: EnqueueTears, AppendTears, ReportsTears, LostLeaseFailsBatch, RefusesFullBatches;
    WriteDurable: RestartLoses(Table), RestartLosesLeases, HandleCachesApprovals;
    PurgeBounded: PurgeIgnoresLimit(Purged), PurgeIgnoresCutOff(Purged), PurgeTakesCutOff(Purged),
        PurgeGoesByItemCreation, PurgeGoesByApprovalCreation, PurgeTakesOpenItems,
        PurgeTakesDeadItems, PurgeTakesBothDirections, PurgeTakesPendingApprovals,
        PayloadPurgeNeverEnds, PayloadPurgeKeepsError;
    LimitsDeclared: RefusesLongKeys, RefusesLargeValues, CutsKeysBeyondDeclaredLimit;
    CloseOnce: CloseDoesNothing, CloseClosesEveryHandle, SecondCloseReopens;
    QueueDedup: EnqueueRaces, LastEnqueueWins, DuplicateGetsNewId, DedupSkipsOwnBatch,
        DedupOnlyWhileOpen, DedupForgetsCancelled, DedupForgetsDead, DedupPerConversation, DedupIgnoresConversation,
        DedupAcrossQueues, DedupAcrossDirections, PayloadPurgeForgetsKeys, ResumeTakesCallersKey;
    QueueOrigin: SchedulesKeysAreFree;
    QueueExclusive: ClaimRaces, ClaimTakesWholeConversation, ClaimIgnoresLimit, ClaimIgnoresQueue,
        ClaimIgnoresDirection, EnqueueWakesLeasedConversation;
    QueueOrder: QueueOrdersByTime, QueueOrdersByKey, RetryIsOvertaken, ReleaseGoesToBack,
        ConversationSpansQueues, DelayedHeadBlocksQueue;
    QueueLive: WakeUpRaces, NewestConversationFirst, BusyConversationKeepsItsPlace,
        CancelStrandsConversation, TurnStrandsConversation, StatsCountEveryPendingAsReady,
        AgeCountsFromEnqueue;
    QueueAttempts: OnlyFailuresSpendAttempts, ReleaseSpendsAttempt, OneAttemptTooMany,
        VanishedItemNeverDies, DeadItemBlocksConversation, DeathLosesError, GiveUpRetries,
        DeathGoesUnreported, RequeueKeepsAttempts, RequeueKeepsPlace, RequeueRevivesDoneItems,
        RequeueRaces;
    LeaseExpiry: LeaseNeverRunsOut, LeaseRunsOutEarly, DueOnlyAfterTheInstant, RetryIgnoresDelay,
        ReleaseIgnoresDelay, RenewalIsNotStored, RenewalShortens, RenewalAddsToTheEnd,
        EffectsNeverUnknown, EffectsUnknownAfterAnyAttempt, ReleaseForgetsUnknownEffects,
        RunOutItemShowsLeased, RunOutLeaseIsRefused, VanishedAfterAFailure;
    LeaseEffects: RetryForgetsUnknownEffects, DeathForgetsUnknownEffects, EffectsCannotBeSet,
        EffectsCannotBeCleared, LostLeaseClearsEffects;
    LeaseCancelled: CancelWaitsForNoHandler, LaterItemWaitsForNoHandler, CancelledLeaseIsNeverHeard,
        AnyLeaseEndsTheWait, CancelledLeaseNeverRunsOut;
    LeaseFenced: FencedByWorkerName, FencedByAttemptNumber, TokenIgnored(Fenced), CancelKeepsLease,
        RetryKeepsLease, SettleRaces, RenewRaces, CancelRaces, SweepRaces;
    LeaseRepeatable: RepeatedCompletionIsLost, RepeatedTurnIsLost, RepeatedTurnWritesAgain,
        AnyLeaseRepeats, AnyKindOfCompletionRepeats, RepeatReplacesReceipt, RepeatedTurnRaces;
    OutboundReceipt: ReceiptIsDropped, LostLeaseStoresReceipt, ReceiptTears;
    OutboundDelivery: EarlyReportIsDropped, OnlyLatestReportShows, ReportsShowInArrivalOrder,
        ReportsIgnoreProvider, RepeatedReportMovesItsTime, ReportRaces;
    HistoryIdempotent: AppendRaces, LastAppendWins, AppendSkipsOwnBatch,
        MessageKeysSpanConversations, TrimKeepsKeys;
    HistoryOrder: HistoryOrdersByTime, HistoryBreaksTiesByKey, MessageTimeStepsBack,
        PositionsRestartAfterClear, PositionRaces, BatchRaces;
    HistoryWindow: WindowTakesOldest, WindowIsNewestFirst, WindowCutsAnywhere, WindowOpensOnAssistant,
        WindowOpensOnAnyUser, WindowDropsALongExchange, WindowHidesThatItIsOver, WindowIgnoresBytes,
        WindowIgnoresMetadata, WindowSkipsLargeMessages, ResultsAreKnownOnlyByRole;
    HistoryTrim: TrimKeepsOldest, TrimCutsAnywhere, TrimKeepsLess, TrimOpensOnAssistant,
        TrimOpensOnAnyUser;
    StepFirstWins: LastSaveWins, LoserGetsItsOwnResult, EqualResultWinsAgain, AbandonRemovesResult,
        SaveRaces, AbandonRaces;
    StepIntent: BeginRaces, BegunStepIsFreshAgain, BeginHidesResult, AbandonKeepsStep,
        StepNamesSpanRuns;
    StepMismatch: BeginIgnoresTool, BeginIgnoresInput, SaveIgnoresTool, SaveIgnoresInput,
        FinishedStepNeverMismatches, StepIgnoresConversation;
    StepFenced: BeginIgnoresLease, SaveIgnoresLease, StepFenceRaces;
    StepRetention: PurgeSplitsRuns, PurgeLimitSplitsRuns, PurgeGoesByStepCreation,
        PurgeIgnoresPendingItems, PurgeIgnoresLeasedItems, PurgeIgnoresPendingApprovals,
        PurgeChecksOneConversation, PurgeIgnoresDeadItems;
    ApprovalIdempotent: RequestRaces, RequestReopens, RequestMovesDeadline;
    ApprovalMismatch: SubjectIsNotCompared, SubjectComparedOnlyWhilePending,
        SubjectComparedAsFloats, RequestIgnores(Field), ApprovalKeysPerConversation;
    ApprovalOnce: DecisionRaces, CancelApprovalRaces, ExpiryRaces, LastDecisionWins,
        CancelOverridesDecision, ExpiryOverridesDecision, DecidersIgnored, NoDecidersMeansAnyone,
        DeadlineIgnored, LateDecisionLeavesPending, ExpiryComesEarly, ExpiryIgnoresLimit;
    ApprovalResume: DenialDoesNotResume, ExpiryDoesNotResume, LateDecisionDoesNotResume,
        CancellationResumes, LosingDecisionResumes, TurnQueueIsForgotten, ResumeRaces,
        DecisionTears, ExpiryTears, RequestNeedsNoQueue, TurnsRunIsForgotten;
    TurnAtomic: TurnCommitsHalfway, ConflictCompletesItem, ConflictKeepsEarlierApprovals,
        StaleTurnStillSends, TurnLeavesItemOpen, TurnDropsHandOffs, TurnTakesOutboundLease,
        TurnRaces, TurnTears, TurnSkipsDedup, TurnDoesNotCompareSubject;
    TurnAbsorb: AbsorbedItemsStayOpen, AbsorbTakesAllWaiting, AbsorbGoesByCount, AbsorbMaySkip,
        WaitingShowsFinishedItems, WaitingShowsOtherConversations;
    TurnRepeats: TurnDropsOtherMessage, TurnDropsOtherItem;
    TurnReplay: ReplaySeesAllThatWaits, ReplaySeesTheFirstLook, ReplaySeesTheLastLook;
    ModelAgrees: AgeCountsFinishedItems, TrimCountsWhatItKeeps;
}

choices! {
    /// Each place where a call compares owners.
    Check: Enqueue, Lane, Renew, Settle, WaitingBehind, Item, Items, DeadItems, CancelItem,
        RequeueItem, QueueStats, PurgeItems, RecordDeliveries, ShownDeliveries, PurgeDeliveries,
        AppendMessages, Messages, RecentMessages, TrimMessages, BeginToolStep, SaveToolStep,
        AbandonToolStep, ToolStep, ToolSteps, PurgeToolSteps, RequestApproval, Approval, Approvals,
        DecideApproval, CancelApproval, ExpireApprovals, PurgeApprovals, CommitTurn, Erase;
    Table: Items, Reports, Messages, Steps, Approvals;
    /// What a database can ignore when it compares text.
    Collation: Case, Accents, TrailingSpaces, LongTails, Wildcards, Prefixes;
    KeyColumn: Owner, Queue, ItemKey, ItemConversation, Provider, ProviderMessageId, MessageKey,
        MessageConversation, Run, StepName, ApprovalKey, ApprovalConversation;
    /// What a column can lose of a JSON value.
    Loss: Nul, Emoji, LargeIntegers, FloatDigits, Beyond64KiB;
    ValueColumn: Payload, Content, Metadata, Result, Subject;
    Nullable: Payload, Metadata, Result;
    Listing: Items, DeadItems, Messages, Steps, Approvals;
    Purged: Items, Reports, Steps, Approvals;
    /// What else a request for a decision says.
    Field: Conversation, Run, Deciders, Deadline, Queue;
    /// Each call that takes a lease.
    Fenced: Renew, Complete, Retry, GiveUp, Release, WaitingBehind, CommitTurn;
}

impl Fault {
    /// Whether it shows only when calls overlap or are dropped.
    pub fn depends_on_timing(self) -> bool {
        let name = format!("{self:?}");
        name.ends_with("Races") || name.ends_with("Tears")
    }
}

trait Choice: Copy + 'static {
    const ALL: &[Self];
}

/// The faults that a variant stands for. `Fields` only keeps the implementations apart.
trait Variant<Fields> {
    fn each(self) -> Vec<Fault>;
}

impl Variant<()> for Fault {
    fn each(self) -> Vec<Fault> {
        vec![self]
    }
}

impl<A: Choice, F: Fn(A) -> Fault> Variant<(A,)> for F {
    fn each(self) -> Vec<Fault> {
        A::ALL.iter().copied().map(self).collect()
    }
}

impl<A: Choice, B: Choice, F: Fn(A, B) -> Fault> Variant<(A, B)> for F {
    fn each(self) -> Vec<Fault> {
        A::ALL.iter().flat_map(|&a| (|b| self(a, b)).each()).collect()
    }
}
