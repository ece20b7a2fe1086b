use std::time::Duration;

use storewright::limits::{KEY_BYTES, VALUE_BYTES};
use storewright::runtime::{Direction, Role};
use storewright::{Owner, OwnerKind};

use crate::SessionIds;

/// A part of a store that can have [`Limits`] of its own, usually because it is an app's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The inbound queues. Their value is the payload.
    Inbound,
    /// The outbox. Its value is the payload.
    Outbound,
    /// Delivery reports, which have no conversation or value.
    Deliveries,
    /// Messages. Their value is the content.
    History,
    /// Tool steps. Their keys are the run and the step name, and their value is the result.
    ToolSteps,
    /// Approvals. Their value is the subject.
    Approvals,
}

/// Where one [`Part`], or an optional store, is narrower than the contract.
///
/// Cases stay within these limits, and `limits.declared` checks that a write beyond one is
/// `Invalid` and leaves nothing behind. Cases need 32 bytes for a key, 16 for an id and 1 KiB
/// for a value.
#[derive(Clone, Debug)]
#[must_use]
pub struct Limits {
    pub(crate) owner_kinds: Option<Vec<OwnerKind>>,
    pub(crate) single_owner: Option<Owner>,
    pub(crate) typed_owners: bool,
    pub(crate) typed_conversations: bool,
    pub(crate) parent_conversations: bool,
    pub(crate) known_owners: bool,
    pub(crate) known_conversations: bool,
    pub(crate) owner_bytes: usize,
    pub(crate) conversation_bytes: usize,
    pub(crate) key_bytes: usize,
    pub(crate) receipt_bytes: usize,
    pub(crate) value_bytes: usize,
    pub(crate) roles: Option<Vec<Role>>,
    pub(crate) global_keys: bool,
    pub(crate) session_ids: SessionIds,
    pub(crate) text_only: bool,
    pub(crate) no_metadata: bool,
    pub(crate) partial_branches: bool,
    pub(crate) no_nul: bool,
    pub(crate) no_exact_floats: bool,
    pub(crate) no_exact_failures: bool,
    pub(crate) time_precision: Duration,
}

impl Part {
    pub(crate) const ALL: [Self; 6] = [
        Self::Inbound,
        Self::Outbound,
        Self::History,
        Self::ToolSteps,
        Self::Approvals,
        Self::Deliveries,
    ];

    /// The parts whose records have a conversation and a value.
    pub(crate) const VALUED: [Self; 5] =
        [Self::Inbound, Self::Outbound, Self::History, Self::ToolSteps, Self::Approvals];
}

impl Limits {
    /// The contract's full limits.
    pub const fn new() -> Self {
        Self {
            owner_kinds: None,
            single_owner: None,
            typed_owners: false,
            typed_conversations: false,
            parent_conversations: false,
            known_owners: false,
            known_conversations: false,
            owner_bytes: KEY_BYTES,
            conversation_bytes: KEY_BYTES,
            key_bytes: KEY_BYTES,
            receipt_bytes: KEY_BYTES,
            value_bytes: VALUE_BYTES,
            roles: None,
            global_keys: false,
            session_ids: SessionIds::Text,
            text_only: false,
            no_metadata: false,
            partial_branches: false,
            no_nul: false,
            no_exact_floats: false,
            no_exact_failures: false,
            time_precision: Duration::from_micros(1),
        }
    }

    /// It serves only owners of these kinds.
    pub fn owner_kinds(mut self, kinds: impl IntoIterator<Item = OwnerKind>) -> Self {
        self.owner_kinds = Some(kinds.into_iter().collect());
        self
    }

    /// It serves only `owner`. Cases then share that owner, so the fixture's data must be
    /// [`exclusive`](crate::Profile::exclusive).
    pub fn single_owner(mut self, owner: Owner) -> Self {
        self.single_owner = Some(owner);
        self
    }

    /// Owner ids are integers or UUIDs, from [`Fixture::owner`](crate::Fixture::owner). Any
    /// text but an id's canonical one finds nothing on read, and is `Invalid` on write.
    pub fn typed_owners(mut self) -> Self {
        self.typed_owners = true;
        self
    }

    /// The same for conversation ids, from
    /// [`Fixture::conversation`](crate::Fixture::conversation).
    pub fn typed_conversations(mut self) -> Self {
        self.typed_conversations = true;
        self
    }

    /// A conversation is a parent row of exactly one owner, made by
    /// [`Fixture::conversation`](crate::Fixture::conversation). A missing or foreign one reads
    /// empty, and is `NotFound` on write. Among the limits of sessions, it says that a message needs
    /// its session.
    pub fn parent_conversations(mut self) -> Self {
        self.parent_conversations = true;
        self
    }

    /// A foreign key refuses any owner but those of [`Fixture::owner`](crate::Fixture::owner).
    pub fn known_owners(mut self) -> Self {
        self.known_owners = true;
        self
    }

    /// The same for conversations, where their rows do not say who owns them.
    pub fn known_conversations(mut self) -> Self {
        self.known_conversations = true;
        self
    }

    /// The longest owner id.
    pub fn owner_bytes(mut self, bytes: usize) -> Self {
        self.owner_bytes = bytes.min(KEY_BYTES);
        self
    }

    /// The longest conversation id.
    pub fn conversation_bytes(mut self, bytes: usize) -> Self {
        self.conversation_bytes = bytes.min(KEY_BYTES);
        self
    }

    /// The longest key.
    pub fn key_bytes(mut self, bytes: usize) -> Self {
        self.key_bytes = bytes.min(KEY_BYTES);
        self
    }

    /// The longest provider's message id, in the outbox or in delivery reports.
    pub fn receipt_bytes(mut self, bytes: usize) -> Self {
        self.receipt_bytes = bytes.min(KEY_BYTES);
        self
    }

    /// The largest value. A string's quotes may count or not.
    pub fn value_bytes(mut self, bytes: usize) -> Self {
        self.value_bytes = bytes.min(VALUE_BYTES);
        self
    }

    /// Messages can have only these roles, of which one must be no tool's.
    pub fn roles(mut self, roles: impl IntoIterator<Item = Role>) -> Self {
        self.roles = Some(roles.into_iter().collect());
        self
    }

    /// An optional store's ids are a primary key across all owners, so one that another owner has
    /// is a `Conflict`. The fixture's data must be [`exclusive`](crate::Profile::exclusive).
    pub fn global_keys(mut self) -> Self {
        self.global_keys = true;
        self
    }

    /// The ids of sessions have this type, and cases choose such ids. Those of
    /// [`Fixture::conversation`](crate::Fixture::conversation) must have it too.
    pub fn session_ids(mut self, ids: SessionIds) -> Self {
        self.session_ids = ids;
        self
    }

    /// A value can only be a JSON string.
    pub fn text_only(mut self) -> Self {
        self.text_only = true;
        self
    }

    /// Messages cannot have metadata.
    pub fn no_metadata(mut self) -> Self {
        self.no_metadata = true;
        self
    }

    /// The history has branches that cannot start at every message. A rewind may then be `Invalid`,
    /// and must change nothing. Its case is skipped from there on.
    pub fn partial_branches(mut self) -> Self {
        self.partial_branches = true;
        self
    }

    /// A value cannot hold NUL.
    pub fn no_nul(mut self) -> Self {
        self.no_nul = true;
        self
    }

    /// Some floats cannot be kept exactly. Each must then be refused or return exactly.
    pub fn no_exact_floats(mut self) -> Self {
        self.no_exact_floats = true;
        self
    }

    /// A failure's text may be cut shorter, with a stand-in for each character that its column
    /// lacks. It is still never refused.
    pub fn no_exact_failures(mut self) -> Self {
        self.no_exact_failures = true;
        self
    }

    /// Instants are kept only to this precision, which is at most a second.
    pub fn time_precision(mut self, precision: Duration) -> Self {
        self.time_precision = precision.clamp(Duration::from_micros(1), Duration::from_secs(1));
        self
    }

    pub(crate) fn serves_kind(&self, kind: OwnerKind) -> bool {
        self.owner_kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    pub(crate) fn serves(&self, owner: &Owner) -> bool {
        self.serves_kind(owner.kind()) && self.single_owner.as_ref().is_none_or(|one| one == owner)
    }

    /// Whether a case can make up an owner's id.
    pub(crate) fn takes_any_owner_id(&self) -> bool {
        !self.typed_owners && !self.known_owners
    }

    pub(crate) fn holds_role(&self, role: &Role) -> bool {
        self.roles.as_ref().is_none_or(|roles| roles.contains(role))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Direction> for Part {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Inbound => Self::Inbound,
            Direction::Outbound => Self::Outbound,
        }
    }
}
