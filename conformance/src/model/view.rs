//! Answers in a form that two stores share: ids and tokens become the numbers of their records.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use storewright::prelude::*;

use super::world::World;

pub(super) type Thread<'a> = (&'a Owner, &'a ConversationId);

/// What one store has named so far, in the order that it did.
pub(super) struct View<'a> {
    pub items: Vec<(Direction, Owner, ItemId)>,
    pub leases: Vec<Lease>,
    pub approvals: Vec<(Owner, ApprovalId)>,
    world: &'a World,
    /// The label of each UUID.
    labels: HashMap<String, String>,
    /// Kept apart, since an app's table may number its rows, in each conversation or again.
    messages: HashMap<(Owner, ConversationId, MessageId), usize>,
    appended: usize,
}

impl<'a> View<'a> {
    pub fn new(world: &'a World) -> Self {
        let (labels, messages) = Default::default();
        let (items, leases, approvals) = Default::default();
        Self { items, leases, approvals, world, labels, messages, appended: 0 }
    }

    pub fn item_number(&self, id: ItemId) -> usize {
        self.items.iter().position(|(.., known)| *known == id).unwrap_or(usize::MAX)
    }

    pub fn approval_number(&self, id: ApprovalId) -> usize {
        self.approvals.iter().position(|(_, known)| *known == id).unwrap_or(usize::MAX)
    }

    /// Numbers the resume events among `items`, which no enqueue has named. They come in an
    /// order that stores need not share, so they are numbered in that of their approvals.
    pub fn meet<'i>(&mut self, direction: Direction, items: impl IntoIterator<Item = &'i Item>) {
        let resume = |item: &'i Item| Some((self.approval_number(item.resume()?.approval), item));
        let mut events: Vec<_> = items.into_iter().filter_map(resume).collect();
        events.sort_by_key(|(approval, _)| *approval);
        events.into_iter().for_each(|(_, item)| self.add_item(direction, &item.owner, item.id));
    }

    pub fn enqueued(&mut self, to: Direction, owner: &Owner, ids: &[Written<ItemId>]) -> Value {
        ids.iter().for_each(|id| self.add_item(to, owner, *id.get()));
        ids.iter().map(|id| self.written(id)).collect()
    }

    pub fn claimed(&mut self, claim: &Claim) -> Value {
        if self.label(claim.lease.token, "lease", self.leases.len()) {
            self.leases.push(claim.lease.clone());
        }
        self.show(&json!({
            "lease": claim.lease,
            "item": claim.item,
            "expires_at": claim.expires_at,
            "effects_unknown": claim.effects_unknown,
        }))
    }

    pub fn requested(&mut self, answer: &Written<Approval>) -> Value {
        let Approval { id, owner, .. } = answer.get();
        if self.label(id, "approval", self.approvals.len()) {
            self.approvals.push((owner.clone(), *id));
        }
        self.written(answer)
    }

    pub fn appended(&mut self, (owner, of): Thread<'_>, answers: &[Written<Message>]) -> Value {
        for new in answers.iter().filter(|answer| answer.is_new()) {
            self.messages.insert((owner.clone(), of.clone(), new.get().id.clone()), self.appended);
            self.appended += 1;
        }
        let show = |one: &Written<Message>| json!({ new_or_existing(one): self.message((owner, of), one.get()) });
        answers.iter().map(show).collect()
    }

    pub fn message(&self, (owner, of): Thread<'_>, message: &Message) -> Value {
        let mut shown = self.show(message);
        if let Some(number) = self.messages.get(&(owner.clone(), of.clone(), message.id.clone())) {
            shown["id"] = format!("message{number}").into();
        }
        shown
    }

    pub fn step(&mut self, outcome: &str, step: &ToolStep) -> Value {
        self.label(step.id, "id", self.labels.len());
        json!({ outcome: self.show(step) })
    }

    pub fn written(&self, answer: &Written<impl Serialize>) -> Value {
        json!({ new_or_existing(answer): self.show(answer.get()) })
    }

    pub fn show(&self, record: &impl Serialize) -> Value {
        let mut shown = json!(record);
        self.rename("", &mut shown);
        shown
    }

    fn rename(&self, field: &str, value: &mut Value) {
        match value {
            Value::Array(all) => all.iter_mut().for_each(|each| self.rename(field, each)),
            Value::Object(all) => all.iter_mut().for_each(|(field, each)| self.rename(field, each)),
            Value::String(text) => *text = self.name_of(field, text).unwrap_or(text.clone()),
            _ => {}
        }
    }

    fn name_of(&self, field: &str, text: &str) -> Option<String> {
        let World { owners, queues, start, is_timed, .. } = self.world;
        let number = match field {
            "owner" => owners.iter().position(|(owner, _)| owner.to_string() == text),
            "queue" | "resume_queue" => queues.iter().position(|queue| queue.as_str() == text),
            "conversation" => {
                owners.iter().find_map(|(_, all)| all.iter().position(|one| one.as_str() == text))
            }
            _ if field == "deadline" || (field.ends_with("_at") && *is_timed) => {
                let since = text.parse::<Timestamp>().ok()?.duration_since(*start);
                return Some(format!("t{:+}s", since.as_secs_f64()));
            }
            _ if field.ends_with("_at") => return Some("some time".to_owned()),
            _ => return self.labels.get(text).cloned(),
        };
        Some(format!("{}{}", field.trim_start_matches("resume_"), number?))
    }

    fn add_item(&mut self, direction: Direction, owner: &Owner, id: ItemId) {
        if self.label(id, "item", self.items.len()) {
            self.items.push((direction, owner.clone(), id));
        }
    }

    /// Labels `id` and returns true, unless it has a label already.
    fn label(&mut self, id: impl ToString, kind: &str, number: usize) -> bool {
        let known = self.labels.len();
        self.labels.entry(id.to_string()).or_insert_with(|| format!("{kind}{number}"));
        self.labels.len() > known
    }
}

fn new_or_existing<T>(answer: &Written<T>) -> &'static str {
    if answer.is_new() { "New" } else { "Existing" }
}
