use serde::{Deserialize, Serialize};

use super::{Approval, ApprovalId, ApprovalState, Item, ItemId};
use crate::{Actor, Json, RunId};

/// An approval's outcome, as the inbound event that resumes its run. See [`Item::resume`].
///
/// The payload is an object with these fields and `"type": "approval"`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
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

#[derive(Serialize)]
struct Payload<'a> {
    r#type: &'a str,
    approval: ApprovalId,
    outcome: ApprovalState,
    decider: &'a Option<Actor>,
    run: &'a Option<RunId>,
    subject: &'a Json,
}

impl Resume {
    pub(super) fn from_payload(payload: &Json) -> Option<Self> {
        #[derive(Deserialize)]
        struct Tag {
            r#type: String,
        }
        (payload.decode::<Tag>().ok()?.r#type == TYPE).then(|| payload.decode().ok())?
    }
}

impl Approval {
    /// The inbound item that a store enqueues with this outcome, with a fresh id and no key.
    /// There is none without a resume queue, or for a pending or cancelled approval.
    pub fn resume_item(&self) -> Option<Item> {
        let queue = self.resume_queue.clone()?;
        let at = self.finished_at.filter(|_| self.state != ApprovalState::Cancelled)?;
        let payload = Payload {
            r#type: TYPE,
            approval: self.id,
            outcome: self.state,
            decider: &self.decided_by,
            run: &self.run,
            subject: &self.subject,
        };
        let (owner, conversation) = (self.owner.clone(), self.conversation.clone());
        let mut item = Item::new(ItemId::generate(), owner, queue, conversation, at);
        item.payload = Some(Json::of_parts(&payload).ok()?);
        Some(item)
    }
}
