//! A record in every state, and a snapshot to show that a call changed none of them.

use super::*;

pub(super) const ITEM_STATES: [ItemState; 5] =
    [ItemState::Pending, ItemState::Leased, ItemState::Done, ItemState::Dead, ItemState::Cancelled];
pub(super) const APPROVAL_STATES: [ApprovalState; 5] = [
    ApprovalState::Pending,
    ApprovalState::Approved,
    ApprovalState::Denied,
    ApprovalState::Expired,
    ApprovalState::Cancelled,
];

/// What [`Scene::stock`] wrote, in the parts that serve the scene.
#[derive(Default)]
pub(super) struct Stock {
    pub(super) queues: Vec<StockedQueue>,
    /// A pending one, an overdue one and an approved one.
    pub(super) approvals: Vec<ApprovalId>,
}

pub(super) struct StockedQueue {
    pub(super) completed: Lease,
    pub(super) dead: ItemId,
    pub(super) held: Lease,
    pub(super) waiting: ItemId,
}

#[derive(Debug, PartialEq)]
pub(super) enum Record {
    Item(Direction, Item),
    Message(Message),
    Step(ToolStep),
    Approval(Approval),
}

/// What [`Scene::put`] did, and what a read then found.
#[derive(Debug, PartialEq)]
pub(super) struct Put {
    pub(super) new: bool,
    pub(super) key: Option<String>,
    pub(super) value: Option<Json>,
}

impl Put {
    pub(super) fn new(key: &str, value: &Json) -> Self {
        Self { new: true, key: Some(key.to_owned()), value: Some(value.clone()) }
    }
}

impl Scene<'_> {
    /// Writes records of every kind, under keys that start with `prefix`. Nothing is left due.
    pub(super) async fn stock(&self, prefix: &str) -> Outcome<Stock> {
        let key = |name: &str| format!("{prefix}{name}");
        let mut stock = Stock::default();
        for s in self.both().into_iter().filter(|s| s.served(s.direction)) {
            let completed = s.lease(&key("done")).await?;
            s.settle(completion(&completed, &key("sent"))?).await?;
            let dead = s.dead(&key("dead")).await?;
            let held = s.lease(&key("held")).await?;
            let waiting = s.enqueue(&key("waiting")).await?;
            stock.queues.push(StockedQueue { completed, dead, held, waiting });
        }
        if self.served(Part::Deliveries) {
            let report = self.report(&key("sent"), DeliveryStatus::Delivered).await?;
            like!("a first report is new", report, Written::New(_))?;
        }
        if self.served(Part::History) {
            self.say(&[key("m1"), key("m2")]).await?;
        }
        if self.served(Part::ToolSteps) {
            like!("a first begin is fresh", self.begin("begun").await?, Begun::Fresh(_))?;
            like!("a first save wins", self.save("saved", "result").await?, Saved::Won(_))?;
        }
        if self.served(Part::Approvals) {
            let overdue = self.request(&key("overdue")).deadline(long_ago());
            for request in [self.request(&key("open")), overdue, self.request(&key("approved"))] {
                stock.approvals.push(self.ask(request).await?.id);
            }
            self.approve(stock.approvals[2]).await?;
        }
        Ok(stock)
    }

    /// Every record in this scene's queues, conversation and run.
    pub(super) async fn snapshot(&self) -> Outcome<Vec<Record>> {
        self.cx.unlogged(self.read_all()).await
    }

    pub(super) async fn unchanged(&self, claim: &str, before: &[Record]) -> Outcome {
        let now = self.snapshot().await?;
        let gone: Vec<_> = before.iter().filter(|record| !now.contains(record)).collect();
        let came: Vec<_> = now.iter().filter(|record| !before.contains(record)).collect();
        equal(claim, came, gone)
    }

    pub(super) async fn is_empty(&self, claim: &str) -> Outcome {
        self.unchanged(claim, &[]).await
    }

    /// The parts that a read is sure to be answered by. One that does not serve the owner at all
    /// may refuse it instead.
    async fn read_all(&self) -> Outcome<Vec<Record>> {
        let readable = |part: Part| self.limits(part).serves(&self.owner);
        let mut records = Vec::new();
        for s in self.both().into_iter().filter(|s| readable(s.direction.into())) {
            for state in ITEM_STATES {
                let items = s.items(state).await?.into_iter();
                let own = items.filter(|item| item.conversation == s.conversation);
                records.extend(own.map(|item| Record::Item(s.direction, item)));
            }
        }
        if readable(Part::History) {
            records.extend(self.history().await?.into_iter().map(Record::Message));
        }
        if readable(Part::ToolSteps) {
            records.extend(self.steps().await?.into_iter().map(Record::Step));
        }
        for state in APPROVAL_STATES.into_iter().filter(|_| readable(Part::Approvals)) {
            records.extend(self.approvals(state).await?.into_iter().map(Record::Approval));
        }
        Ok(records)
    }

    /// Writes `value` under `key` in `part`, and reads the record back. A delivery report has
    /// neither to read, so its answer repeats them.
    pub(super) async fn put(&self, part: Part, key: &str, value: &Json) -> Result<Put> {
        let Self { store, owner, .. } = self;
        let text = |key: Option<Key>| key.map(|key| key.to_string());
        let (new, found) = match part {
            Part::Inbound | Part::Outbound => {
                let [inbound, outbound] = self.both();
                let s = if part == Part::Inbound { inbound } else { outbound };
                let mut item = s.item(key);
                item.payload = value.clone();
                let answer = s.offer([item]).await?.pop();
                let item = match answer {
                    Some(answer) => s.find(*answer.get()).await?,
                    None => None,
                };
                let new = answer.is_some_and(|answer| answer.is_new());
                (new, item.map(|item| (text(item.key), item.payload)))
            }
            Part::History => {
                let mut message = self.message(key);
                message.content = value.clone();
                let answer = store.append_message(owner, &self.conversation, message).await?;
                let newest = self.messages(Order::NewestFirst, first(1)).await?.records.pop();
                (answer.is_new(), newest.map(|message| (text(message.key), Some(message.content))))
            }
            Part::ToolSteps => {
                let saved = store.save_tool_step(owner, &self.call(key), value.clone()).await?;
                let step = self.step(key).await?;
                let found = step.map(|step| (Some(step.call.name.to_string()), step.result));
                (matches!(saved, Saved::Won(_)), found)
            }
            Part::Approvals => {
                let mut request = self.request(key);
                request.subject = value.clone();
                let answer = store.request_approval(owner, request).await?;
                let approval = store.approval(owner, answer.get().id).await?;
                (answer.is_new(), approval.map(|one| (text(Some(one.key)), Some(one.subject))))
            }
            Part::Deliveries => {
                let new = self.report(key, DeliveryStatus::Read).await?.is_new();
                return Ok(Put { new, ..Put::new(key, value) });
            }
        };
        let (key, value) = found.unwrap_or_default();
        Ok(Put { new, key, value })
    }

    /// Checks that `value` is new under `key`, and returns exactly.
    pub(super) async fn keeps(&self, claim: &str, part: Part, key: &str, value: &Json) -> Outcome {
        let put = self.put(part, key, value).await?;
        equal(&format!("{claim}, in {part:?}"), put, Put::new(key, value))
    }

    /// Checks that no call accepts `lease`.
    pub(super) async fn is_lost(&self, claim: &str, lease: &Lease) -> Outcome {
        let completed = self.settle(completion(lease, "late")?).await?;
        equal(claim, completed, Settled::LeaseLost)?;
        let commit = self.store.commit_turn(lease, Turn::new().append(self.message("late"))?).await;
        like!(claim, commit, Err(Error::LeaseLost))?;
        self.has_ended(claim, lease).await
    }

    /// Checks that no call accepts `lease`, leaving out the completions that may be repeated.
    pub(super) async fn has_ended(&self, claim: &str, lease: &Lease) -> Outcome {
        let renewal = self.store.renew(lease.clone().into(), LONG * 2).await?;
        equal(claim, renewal, [Renewal::LeaseLost])?;
        for settlement in [
            Settlement::retry(lease.clone(), "late", Duration::ZERO),
            Settlement::release(lease.clone(), Duration::ZERO),
            Settlement::give_up(lease.clone(), "late"),
        ] {
            equal(claim, self.settle(settlement).await?, Settled::LeaseLost)?;
        }
        like!(claim, self.store.waiting_behind(lease, Limit::MAX).await, Err(Error::LeaseLost))
    }
}

pub(super) fn receipt(message: &str) -> Receipt {
    Receipt::new(id("sms"), id(message))
}

/// Completes an item, with a receipt for `message` if it is outbound.
pub(super) fn completion(lease: &Lease, message: &str) -> Result<Settlement> {
    match lease.direction {
        Direction::Inbound => Ok(Settlement::complete(lease.clone())),
        Direction::Outbound => Settlement::sent(lease.clone(), receipt(message)),
    }
}

pub(super) fn ids(items: &[Item]) -> Vec<ItemId> {
    items.iter().map(|item| item.id).collect()
}

pub(super) fn claimed_ids<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Vec<ItemId> {
    claims.into_iter().map(|claim| claim.item.id).collect()
}

pub(super) fn keys(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| message.key.as_ref().map_or("", Key::as_str)).collect()
}

/// Checks that exactly one of `answers` is new, and that all hold the same record.
#[track_caller]
pub(super) fn one_wrote<T: PartialEq + Debug>(answers: &[Written<T>]) -> Outcome<&T> {
    let winner = exactly_one("one racing write is new", answers.iter().filter(|one| one.is_new()))?;
    for answer in answers {
        equal("every racing write gets the winner's record", answer.get(), winner.get())?;
    }
    Ok(winner.get())
}
