//! The calls of a sequence. They name things by number, so each store can fill in its own ids.

use std::fmt;

use storewright::prelude::*;

/// A call, after some seconds have passed.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub wait: u8,
    pub call: Call,
}

#[derive(Clone, Debug)]
pub(super) enum Call {
    Queue(QueueCall),
    Record(RecordCall),
    CommitTurn(LeaseRef, Box<TurnSpec>),
    Erase { owner: OwnerNo, only: Option<ConversationNo>, limit: u16 },
}

#[derive(Clone, Debug)]
pub(super) enum QueueCall {
    Enqueue(Direction, OwnerNo, Vec<ItemSpec>),
    Claim {
        from: Direction,
        queue: QueueNo,
        limit: u16,
        lease: Seconds,
    },
    Renew(Vec<LeaseRef>, Seconds),
    Settle(Vec<(LeaseRef, Ending)>),
    WaitingBehind {
        lease: LeaseRef,
        limit: u16,
    },
    Item(ItemRef),
    Items {
        of: Direction,
        owner: OwnerNo,
        queue: QueueNo,
        state: ItemState,
        limit: u16,
    },
    DeadItems {
        of: Direction,
        scope: Option<OwnerNo>,
        queue: QueueNo,
        limit: u16,
    },
    CancelItem(ItemRef),
    RequeueItem(ItemRef),
    QueueStats {
        of: Direction,
        scope: Option<OwnerNo>,
        queue: QueueNo,
    },
    PurgeItems(Direction, QueuePurge, PurgeSpec),
    /// Reports on the receipts that these items have or will get.
    RecordDeliveries(OwnerNo, Vec<(ItemRef, DeliveryStatus)>),
    PurgeDeliveries(PurgeSpec),
}

#[derive(Clone, Debug)]
pub(super) enum RecordCall {
    AppendMessages(OwnerNo, ConversationNo, Vec<MessageSpec>),
    Messages { owner: OwnerNo, of: ConversationNo, order: Order, limit: u16, resume: bool },
    RecentMessages { owner: OwnerNo, of: ConversationNo, limit: u16, max_bytes: Option<usize> },
    TrimMessages { owner: OwnerNo, of: ConversationNo, keep: u32 },
    BeginToolStep(OwnerNo, ToolSpec),
    SaveToolStep(OwnerNo, ToolSpec, ValueNo),
    AbandonToolStep(OwnerNo, RunNo, KeyNo),
    ToolStep(OwnerNo, RunNo, KeyNo),
    ToolSteps { owner: OwnerNo, run: RunNo, limit: u16 },
    PurgeToolSteps(PurgeSpec),
    RequestApproval(OwnerNo, ApprovalSpec),
    Approval(ApprovalRef),
    Approvals { owner: OwnerNo, state: ApprovalState, only: Option<ConversationNo>, limit: u16 },
    DecideApproval { approval: ApprovalRef, verdict: Verdict, by: ActorNo, with_reason: bool },
    CancelApproval(ApprovalRef),
    ExpireApprovals { scope: Option<OwnerNo>, limit: u16 },
    PurgeApprovals(PurgeSpec),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Ending {
    Complete,
    /// With a receipt, if the item is outbound.
    Sent,
    Retry(Seconds),
    GiveUp,
    Release(Seconds),
}

#[derive(Clone, Debug)]
pub(super) struct TurnSpec {
    pub messages: Vec<MessageSpec>,
    pub approvals: Vec<ApprovalSpec>,
    pub outbound: Vec<ItemSpec>,
    pub handoffs: Vec<ItemSpec>,
    /// Which of the waiting items to absorb. Any but the first few is a conflict.
    pub absorb: std::ops::Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ItemSpec {
    pub queue: QueueNo,
    pub conversation: ConversationNo,
    pub key: KeyNo,
    pub payload: ValueNo,
    pub max_attempts: u16,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MessageSpec {
    pub key: KeyNo,
    pub role: RoleNo,
    pub content: ValueNo,
    pub metadata: Option<ValueNo>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ToolSpec {
    pub conversation: ConversationNo,
    pub run: RunNo,
    pub name: KeyNo,
    pub tool: ToolNo,
    pub input: ValueNo,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ApprovalSpec {
    pub key: KeyNo,
    pub conversation: ConversationNo,
    pub subject: ValueNo,
    pub run: Option<RunNo>,
    pub deadline: Option<At>,
    pub decider: Option<ActorNo>,
    pub resume_on: ResumeSpec,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ResumeSpec {
    TurnQueue,
    Queue(QueueNo),
    Nothing,
}

/// A purge that is repeated until it returns 0. No scope means all owners.
#[derive(Clone, Copy, Debug)]
pub(super) struct PurgeSpec {
    pub scope: Option<OwnerNo>,
    pub before: At,
    pub limit: u16,
}

/// Something that an earlier answer named. It is drawn as a count back from the latest, which
/// survives shrinking, and planning turns that into its number.
#[derive(Clone, Copy)]
pub(super) struct Ref<const KIND: usize> {
    pub number: usize,
    pub aim: Targeting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Targeting {
    /// At one that the call can change, if there is any.
    Live,
    Any,
    /// At an ended lease whose item another now holds, if there is any, and else at a live one.
    Stale,
    /// At a live one, but in another owner's name.
    Foreign,
}

pub(super) type ItemRef = Ref<0>;
pub(super) type LeaseRef = Ref<1>;
pub(super) type ApprovalRef = Ref<2>;

impl<const KIND: usize> fmt::Debug for Ref<KIND> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let foreign = if self.aim == Targeting::Foreign { " as the other owner" } else { "" };
        write!(f, "{}{}{foreign}", ["item", "lease", "approval"][KIND], self.number)
    }
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($type:ty) $shown:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) struct $name(pub $type);

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $shown, self.0)
            }
        }
    )*};
}

numbers! {
    OwnerNo(usize) "owner{}"
    ConversationNo(usize) "conversation{}"
    QueueNo(usize) "queue{}"
    KeyNo(usize) "key{}"
    ValueNo(usize) "value{}"
    RoleNo(usize) "role{}"
    RunNo(usize) "run{}"
    ToolNo(usize) "tool{}"
    ActorNo(usize) "actor{}"
    Seconds(u32) "{}s"
    /// An instant: drawn in seconds from the present, and planned in seconds from the start.
    At(i64) "t{:+}s"
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(call) => write!(f, "{call:?}"),
            Self::Record(call) => write!(f, "{call:?}"),
            call => write!(f, "{call:?}"),
        }
    }
}
