//! What the numbers in one sequence stand for, within the fixture's limits.

use std::num::NonZeroU16;
use std::time::Duration;

use serde_json::{Value, json};
use storewright::Result;
use storewright::prelude::*;

use super::step::*;
use crate::Part;
use crate::cases::runtime::Cx;
use crate::harness::Outcome;

pub(super) struct World {
    pub start: Timestamp,
    /// Whether the store is on a manual clock. If not, no instant is compared.
    pub is_timed: bool,
    /// Two, or one for a single-tenant store. Each has three conversations.
    pub owners: Vec<(Owner, Vec<ConversationId>)>,
    pub queues: [QueueName; 2],
    values: Vec<Json>,
    roles: Vec<Role>,
    has_metadata: bool,
}

impl World {
    pub async fn new(cx: &Cx) -> Outcome<Self> {
        let profile = &cx.profile;
        let mut owners = vec![(cx.owner().await?, Vec::new())];
        if profile.single_owner().is_none() {
            owners.push((cx.other_owner().await?, Vec::new()));
        }
        // Where they can, owners share conversation ids, so that a missing owner check shows.
        let shared = !profile.any(|limits| limits.parent_conversations);
        for _ in 0..3 {
            let mut made = None;
            for (owner, conversations) in &mut owners {
                let conversation = match made.filter(|_| shared) {
                    Some(conversation) => conversation,
                    None => cx.conversation(owner).await?,
                };
                conversations.push(ConversationId::clone(&conversation));
                made = Some(conversation);
            }
        }

        let mut values = vec![json!("a"), json!(""), json!("é'\"\\%"), json!("a longer text")];
        if !profile.any(|limits| limits.no_nul) {
            values.push(json!("a\0"));
        }
        if !profile.any(|limits| limits.text_only) {
            values.extend([Value::Null, json!(7), json!([true, {"k": null}])]);
        }
        let history = profile.limits(Part::History);
        let usual = [Role::User, Role::Tool, Role::Assistant, Role::System, Role::named("critic")?];
        Ok(Self {
            start: Timestamp::from_second(cx.now().as_second()).unwrap_or_default(),
            is_timed: cx.clock().is_some(),
            owners,
            queues: [cx.unique_name().parse()?, cx.unique_name().parse()?],
            values: values.into_iter().map(Json::new).collect::<Result<_>>()?,
            roles: history.roles.clone().unwrap_or(usual.to_vec()),
            has_metadata: !history.no_metadata,
        })
    }

    pub fn owner(&self, owner: OwnerNo) -> &Owner {
        &cycle(&self.owners, owner.0).0
    }

    pub fn number_of(&self, owner: &Owner) -> OwnerNo {
        OwnerNo(self.owners.iter().position(|(known, _)| known == owner).unwrap_or(0))
    }

    /// Who makes a call on a record of `owner`.
    pub fn caller(&self, owner: &Owner, aim: Targeting) -> &Owner {
        self.owner(OwnerNo(self.number_of(owner).0 + usize::from(aim == Targeting::Foreign)))
    }

    pub fn scope(&self, scope: Option<OwnerNo>) -> Scope {
        scope.map_or(Scope::All, |owner| self.owner(owner).into())
    }

    pub fn conversation(&self, owner: OwnerNo, conversation: ConversationNo) -> &ConversationId {
        cycle(&cycle(&self.owners, owner.0).1, conversation.0)
    }

    pub fn queue(&self, queue: QueueNo) -> &QueueName {
        cycle(&self.queues, queue.0)
    }

    pub fn value(&self, value: ValueNo) -> Json {
        cycle(&self.values, value.0).clone()
    }

    pub fn instant(&self, at: At) -> Timestamp {
        Timestamp::from_second(self.start.as_second() + at.0).unwrap_or(self.start)
    }

    pub fn item(&self, owner: OwnerNo, spec: &ItemSpec) -> Result<NewItem> {
        let (queue, conversation) =
            (self.queue(spec.queue), self.conversation(owner, spec.conversation));
        let item = NewItem::new(
            queue.clone(),
            conversation.clone(),
            name(spec.key)?,
            self.value(spec.payload),
        );
        Ok(item.max_attempts(NonZeroU16::new(spec.max_attempts).unwrap_or(NonZeroU16::MIN)))
    }

    pub fn message(&self, spec: &MessageSpec) -> Result<NewMessage> {
        let role = cycle(&self.roles, spec.role.0).clone();
        let mut message = NewMessage::new(name(spec.key)?, role, self.value(spec.content));
        message.metadata =
            spec.metadata.filter(|_| self.has_metadata).map(|value| self.value(value));
        Ok(message)
    }

    pub fn tool_call(&self, owner: OwnerNo, spec: &ToolSpec) -> Result<ToolCall> {
        let conversation = self.conversation(owner, spec.conversation).clone();
        let input = self.value(spec.input).digest();
        Ok(ToolCall::new(conversation, name(spec.run)?, name(spec.name)?, name(spec.tool)?, input))
    }

    pub fn approval(&self, owner: OwnerNo, spec: &ApprovalSpec) -> Result<NewApproval> {
        let conversation = self.conversation(owner, spec.conversation).clone();
        let mut request = NewApproval::new(name(spec.key)?, conversation, self.value(spec.subject));
        request.run = spec.run.map(name).transpose()?;
        request.deadline = spec.deadline.map(|at| self.instant(at));
        request.deciders = spec.decider.map(name).transpose()?.map(|one: Actor| one.into());
        Ok(request.resume_on(match spec.resume_on {
            ResumeSpec::TurnQueue => ResumeOn::TurnQueue,
            ResumeSpec::Queue(queue) => ResumeOn::Queue(self.queue(queue).clone()),
            ResumeSpec::Nothing => ResumeOn::Nothing,
        }))
    }

    pub fn purge(&self, spec: &PurgeSpec) -> Result<Purge> {
        Ok(Purge::new(self.scope(spec.scope), self.instant(spec.before)).limit(limit(spec.limit)?))
    }
}

/// A key, run, tool or actor is the text that its number is shown as.
pub(super) fn name<T>(number: impl std::fmt::Debug) -> Result<T>
where
    T: TryFrom<String, Error = storewright::Error>,
{
    format!("{number:?}").try_into()
}

/// No two items share a receipt, since the contract does not say what that would mean.
pub(super) fn receipt(item: usize) -> Result<Receipt> {
    Ok(Receipt::new("provider".parse()?, format!("sent{item}").parse()?))
}

pub(super) fn limit(count: u16) -> Result<Limit> {
    Limit::new(count.into())
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        Self::from_secs(seconds.0.into())
    }
}

fn cycle<T>(pool: &[T], number: usize) -> &T {
    &pool[number % pool.len()]
}
