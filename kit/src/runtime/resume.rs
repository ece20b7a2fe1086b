use serde::{Deserialize, Serialize};

use super::{Approval, ApprovalId, ApprovalState, Item};
use crate::{Actor, Json, RunId};

/// An approval's outcome, as the inbound event that resumes its run. See [`Item::resume`].
///
/// The payload is an object with these fields and `"type": "approval"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resume {
    /// The approval.
    pub approval: ApprovalId,
    /// Approved, denied or expired.
    pub outcome: ApprovalState,
    /// Who decided, unless it expired.
    pub decider: Option<Actor>,
    /// The run to resume.
    pub run: Option<RunId>,
    /// Exactly what was decided on.
    pub subject: Json,
}

const TYPE: &str = "approval";

impl Item {
    /// The approval's outcome, if the store enqueued this item to resume a run.
    ///
    /// A caller's item is never one, whatever its payload, so a webhook cannot forge an approval.
    pub fn resume(&self) -> Option<Resume> {
        self.event(TYPE)
    }
}

impl Approval {
    /// The inbound item that a store enqueues with this outcome, with a fresh id and no key.
    /// There is none without a resume queue, or for a pending or cancelled approval.
    pub fn resume_item(&self) -> Option<Item> {
        let queue = self.resume_queue.as_ref()?;
        let at = self.finished_at.filter(|_| self.state != ApprovalState::Cancelled)?;
        let resume = Resume {
            approval: self.id,
            outcome: self.state,
            decider: self.decided_by.clone(),
            run: self.run.clone(),
            subject: self.subject.clone(),
        };
        Item::of_event((&self.owner, queue, &self.conversation), (TYPE, &resume), at).ok()
    }
}
