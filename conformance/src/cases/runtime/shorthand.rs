//! Short ways to make the calls that lead up to a check.

use std::num::NonZeroU16;

use super::*;

/// Queues.
impl Scene<'_> {
    /// An item whose payload is its key.
    pub(super) fn item(&self, key: &str) -> NewItem {
        NewItem::new(self.queue.clone(), self.conversation.clone(), id(key), json(key))
    }

    pub(super) fn capped(&self, key: &str, attempts: u16) -> NewItem {
        self.item(key).max_attempts(NonZeroU16::new(attempts).unwrap_or(NonZeroU16::MIN))
    }

    pub(super) async fn offer(
        &self,
        items: impl IntoIterator<Item = NewItem>,
    ) -> Result<Vec<Written<ItemId>>> {
        self.store.enqueue(self.direction, &self.owner, Batch::new(items)?).await
    }

    /// Enqueues items that must all be new.
    pub(super) async fn enqueue_all(
        &self,
        items: impl IntoIterator<Item = NewItem>,
    ) -> Outcome<Vec<ItemId>> {
        let items = Vec::from_iter(items);
        let count = items.len();
        all_new("items with unused keys are new", count, self.offer(items).await?)
    }

    pub(super) async fn enqueue(&self, key: &str) -> Outcome<ItemId> {
        exactly_one("one item gets one answer", self.enqueue_all([self.item(key)]).await?)
    }

    pub(super) async fn claim(&self, most: usize, lease: Duration) -> Result<Claims> {
        let request = ClaimRequest::new(self.queue.clone(), id("worker"));
        self.store.claim(self.direction, request.limit(limit(most)).lease(lease)).await
    }

    /// Claims the one item that is due.
    pub(super) async fn claim_for(&self, lease: Duration) -> Outcome<Claim> {
        exactly_one("the one due item is claimed", self.claim(10, lease).await?.claimed)
    }

    pub(super) async fn claim_next(&self) -> Outcome<Claim> {
        self.claim_for(LONG).await
    }

    /// Claims until nothing is due, and settles nothing.
    pub(super) async fn claim_all(&self) -> Outcome<Vec<Claim>> {
        let mut all = Vec::new();
        loop {
            let claimed = self.claim(1_000, LONG).await?.claimed;
            if claimed.is_empty() {
                return Ok(all);
            }
            all.extend(claimed);
            distinct("a leased item is not claimed again", all.iter().map(|claim| claim.item.id))?;
        }
    }

    pub(super) async fn nothing_due(&self, claim: &str) -> Outcome {
        equal(claim, self.claim(10, LONG).await?, Claims::default())
    }

    /// Enqueues an item in an idle queue, and claims it.
    pub(super) async fn lease(&self, key: &str) -> Outcome<Lease> {
        self.enqueue(key).await?;
        Ok(self.claim_next().await?.lease)
    }

    /// A leased item in each of `count` new conversations.
    pub(super) async fn leased_siblings(&self, count: usize) -> Outcome<Vec<(Self, Lease)>> {
        let siblings = self.siblings(count).await?;
        self.enqueue_all(siblings.iter().map(|s| s.item(s.run.as_str()))).await?;
        let claims = self.claim_all().await?;
        let with_lease = |s: Self| {
            let own = claims.iter().filter(|claim| claim.item.conversation == s.conversation);
            let lease = exactly_one("each conversation's head is claimed", own)?.lease.clone();
            Ok((s, lease))
        };
        siblings.into_iter().map(with_lease).collect()
    }

    pub(super) async fn settle(&self, settlement: Settlement) -> Outcome<Settled> {
        exactly_one("one settlement gets one answer", self.store.settle(settlement.into()).await?)
    }

    pub(super) async fn complete(&self, lease: &Lease) -> Outcome {
        let settled = self.settle(Settlement::complete(lease.clone())).await?;
        equal("a current lease completes its item", settled, Settled::Done)
    }

    /// Enqueues an item in an idle queue, and gives up on it.
    pub(super) async fn dead(&self, key: &str) -> Outcome<ItemId> {
        let lease = self.lease(key).await?;
        let settled = self.settle(Settlement::give_up(lease.clone(), "no use")).await?;
        equal("giving up makes an item dead", settled, Settled::Dead).map(|()| lease.item)
    }

    pub(super) async fn cancel(&self, item: ItemId) -> Result<bool> {
        self.store.cancel_item(self.direction, &self.owner, item).await
    }

    pub(super) async fn requeue(&self, item: ItemId) -> Result<bool> {
        self.store.requeue_item(self.direction, &self.owner, item).await
    }

    pub(super) async fn find(&self, item: ItemId) -> Result<Option<Item>> {
        self.store.item(self.direction, &self.owner, item).await
    }

    pub(super) async fn get(&self, item: ItemId) -> Outcome<Item> {
        exactly_one("a stored item is found", self.find(item).await?)
    }

    pub(super) async fn page_of(&self, state: ItemState, page: PageRequest) -> Result<Page<Item>> {
        let query = ItemQuery::new(self.direction, self.queue.clone(), state);
        self.store.items(&self.owner, query, page).await
    }

    pub(super) async fn items(&self, state: ItemState) -> Outcome<Vec<Item>> {
        walk(1_000, async |page| self.page_of(state, page).await).await
    }

    pub(super) async fn stats(&self) -> Result<QueueStats> {
        self.store.queue_stats(self.direction, &self.scope(), &self.queue).await
    }

    pub(super) async fn purge_items(&self, what: QueuePurge, purge: Purge) -> Result<u64> {
        self.store.purge_items(self.direction, what, purge).await
    }

    pub(super) async fn report(
        &self,
        message: &str,
        status: DeliveryStatus,
    ) -> Result<Written<Delivery>> {
        self.store.record_delivery(&self.owner, DeliveryReport::new(receipt(message), status)).await
    }
}

/// History, steps, approvals and turns.
impl Scene<'_> {
    /// A message whose content is its key. It is a user's if the history holds those.
    pub(super) fn message(&self, key: &str) -> NewMessage {
        let roles = self.limits(Part::History).roles.iter().flatten();
        let other =
            roles.filter(|role| **role != Role::Tool).min_by_key(|role| **role != Role::User);
        let role = other.cloned().unwrap_or(Role::User);
        NewMessage::new(id(key), role, json(key))
    }

    pub(super) async fn append(
        &self,
        messages: impl IntoIterator<Item = NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        self.store.append_messages(&self.owner, &self.conversation, Batch::new(messages)?).await
    }

    /// Appends messages that must all be new.
    pub(super) async fn say(&self, keys: &[impl AsRef<str>]) -> Outcome<Vec<Message>> {
        let answers = self.append(keys.iter().map(|key| self.message(key.as_ref()))).await?;
        all_new("messages with unused keys are new", keys.len(), answers)
    }

    pub(super) async fn messages(&self, order: Order, page: PageRequest) -> Result<Page<Message>> {
        self.store.messages(&self.owner, &self.conversation, order, page).await
    }

    pub(super) async fn history(&self) -> Outcome<Vec<Message>> {
        walk(1_000, async |page| self.messages(Order::OldestFirst, page).await).await
    }

    pub(super) async fn trim(&self, keep: u32) -> Result<u64> {
        self.store.trim_messages(&self.owner, &self.conversation, keep).await
    }

    pub(super) fn call(&self, step: &str) -> ToolCall {
        let input = json("input").digest();
        ToolCall::new(self.conversation.clone(), self.run.clone(), id(step), id("tool"), input)
    }

    pub(super) async fn begin(&self, step: &str) -> Result<Begun> {
        self.store.begin_tool_step(&self.owner, &self.call(step)).await
    }

    pub(super) async fn save(&self, step: &str, result: &str) -> Result<Saved> {
        self.store.save_tool_step(&self.owner, &self.call(step), json(result)).await
    }

    pub(super) async fn abandon(&self, step: &str) -> Result<bool> {
        self.store.abandon_tool_step(&self.owner, &self.run, &id(step)).await
    }

    pub(super) async fn step(&self, step: &str) -> Result<Option<ToolStep>> {
        self.store.tool_step(&self.owner, &self.run, &id(step)).await
    }

    pub(super) async fn steps(&self) -> Outcome<Vec<ToolStep>> {
        walk(1_000, async |page| self.store.tool_steps(&self.owner, &self.run, page).await).await
    }

    /// A request whose subject is its key, and whose outcome resumes nothing.
    pub(super) fn request(&self, key: &str) -> NewApproval {
        NewApproval::new(id(key), self.conversation.clone(), json(key)).resume_on(ResumeOn::Nothing)
    }

    /// A request whose outcome is enqueued on this scene's queue.
    pub(super) fn resuming(&self, key: &str) -> NewApproval {
        self.request(key).resume_on(ResumeOn::Queue(self.queue.clone()))
    }

    /// Makes a request that must be new.
    pub(super) async fn ask(&self, request: NewApproval) -> Outcome<Approval> {
        let answer = self.store.request_approval(&self.owner, request).await?;
        like!("a request with an unused key is new", answer, Written::New(_))?;
        Ok(answer.into_inner())
    }

    pub(super) async fn approve(&self, approval: ApprovalId) -> Result<Decided> {
        self.store.decide_approval(&self.owner, approval, Decision::approve(id("ada"))).await
    }

    pub(super) async fn approval(&self, approval: ApprovalId) -> Outcome<Approval> {
        exactly_one("a stored approval is found", self.store.approval(&self.owner, approval).await?)
    }

    /// This conversation's approvals in `state`.
    pub(super) async fn approvals(&self, state: ApprovalState) -> Outcome<Vec<Approval>> {
        let query = ApprovalQuery::new(state).conversation(self.conversation.clone());
        walk(1_000, async |page| self.store.approvals(&self.owner, query.clone(), page).await).await
    }

    /// Commits a turn that must be the lease's first.
    pub(super) async fn commit(&self, lease: &Lease, turn: Turn) -> Outcome<Committed> {
        match self.store.commit_turn(lease, turn).await? {
            TurnOutcome::Committed(committed) => Ok(committed),
            other => Err(failure("a first commit is written", "`Committed`", format!("{other:?}"))),
        }
    }

    /// A turn with one part of each kind, all under `key`.
    pub(super) fn turn(&self, key: &str) -> Result<Turn> {
        let request = self.request(key).run(self.run.clone()).resume_on(ResumeOn::TurnQueue);
        let turn = Turn::new().append(self.message(key))?.request_approval(request)?;
        turn.send(self.item(key))?.hand_off(self.numbered(0).item(key))
    }
}

#[track_caller]
fn all_new<T: Debug>(claim: &str, count: usize, answers: Vec<Written<T>>) -> Outcome<Vec<T>> {
    let holds = answers.len() == count && answers.iter().all(Written::is_new);
    ensure(claim, holds, &format!("{count} times `New`"), &answers)?;
    Ok(answers.into_iter().map(Written::into_inner).collect())
}
