//! A few records that calls on other names must leave alone.

use super::*;

/// What [`Scene::bystander`] wrote, in the parts that serve its scene.
#[derive(Clone)]
pub(super) struct Bystander {
    owner: Owner,
    conversation: ConversationId,
    /// One that is open and one that has finished, in each direction.
    items: Vec<(Direction, ItemId, ItemState)>,
    message: Option<Message>,
    step: Option<ToolStep>,
    /// It is overdue, so that an expiry which strays would reach it.
    approval: Option<Approval>,
}

impl Scene<'_> {
    /// Gives another owner records in this conversation and run, which must outlast the case.
    pub(super) async fn add_bystander(&self) -> Outcome {
        let stock = async |id: String| {
            let mut other = self.as_owner_id(&id)?;
            if !Part::VALUED.into_iter().all(|part| other.served(part)) {
                other = self.neighbour().await?;
            }
            // A claim spans owners, so the queue cannot be the same.
            other.queue = self.numbered(999).queue;
            let bystander = other.bystander("k").await?;
            Ok(Box::new(move |store: Arc<dyn RuntimeStore>| {
                let bystander = bystander.clone();
                Box::pin(async move { bystander.harmed(&*store).await })
                    as futures_util::future::LocalBoxFuture<'_, _>
            }) as _)
        };
        self.cx.add_bystander(&self.owner, stock).await
    }

    /// Writes a record in each part, under `key`.
    pub(super) async fn bystander(&self, key: &str) -> Outcome<Bystander> {
        let (owner, conversation) = (self.owner.clone(), self.conversation.clone());
        let mut it = Bystander {
            owner,
            conversation,
            items: Vec::new(),
            message: None,
            step: None,
            approval: None,
        };
        for s in self.both().into_iter().filter(|s| s.served(s.direction)) {
            let items = s.enqueue_all([s.item(key), s.item(&format!("{key} too"))]).await?;
            s.cancel(items[1]).await?;
            let states = [ItemState::Pending, ItemState::Cancelled];
            it.items.extend(
                items.into_iter().zip(states).map(|(item, state)| (s.direction, item, state)),
            );
        }
        if self.served(Part::History) {
            it.message = self.say(&[key]).await?.pop();
        }
        if self.served(Part::ToolSteps) {
            it.step = Some(self.begin(key).await?.step().clone());
        }
        if self.served(Part::Approvals) {
            it.approval = Some(self.ask(self.request(key).deadline(long_ago())).await?);
        }
        Ok(it)
    }
}

impl Bystander {
    /// Names its records that are gone or changed.
    pub(super) async fn harmed(&self, store: &dyn RuntimeStore) -> Result<Vec<String>> {
        let (Self { owner, conversation, .. }, mut harmed) = (self, Vec::new());
        for &(direction, id, state) in &self.items {
            let item = store.item(direction, owner, id).await?;
            if !item.is_some_and(|item| item.state == state && item.payload.is_some()) {
                harmed.push(format!("{state:?} {direction:?} item"));
            }
        }
        if let Some(message) = &self.message
            && store.messages(owner, conversation, Order::OldestFirst, first(2)).await?.records
                != [message.clone()]
        {
            harmed.push("message".to_owned());
        }
        if let Some(step) = &self.step
            && store.tool_step(owner, &step.call.run, &step.call.name).await?.as_ref() != Some(step)
        {
            harmed.push("step".to_owned());
        }
        if let Some(approval) = &self.approval
            && store.approval(owner, approval.id).await?.as_ref() != Some(approval)
        {
            harmed.push("approval".to_owned());
        }
        Ok(harmed
            .iter()
            .map(|record| format!("the {record} of {owner} in {conversation}"))
            .collect())
    }
}
