//! Turns that wait for their children.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Runtime;
use crate::memory::index::{ByConversation, Change, Index, Scoped};
use crate::runtime::{ChildOutcome, Erasure, FanOut, ItemId, ItemState, Joined, Lease, Turn};
use crate::{ConversationId, FailureText, Json, Key, Limit, Owner, Result, Scope};

#[derive(Default)]
pub(super) struct Joins {
    /// By a number that counts them as they start.
    rows: BTreeMap<u64, Join>,
    count: u64,
    by_child: Index<ItemId, u64>,
    by_conversation: ByConversation<(), u64>,
    by_deadline: Scoped<(), (Timestamp, u64)>,
    /// Those that wait for no more children.
    complete: Vec<u64>,
}

pub(super) struct Join {
    /// The lease of the turn that started it.
    pub(super) parent: Lease,
    name: Key,
    context: Json,
    children: Vec<(ItemId, Option<ChildOutcome>)>,
    /// How many more children must end.
    awaited: usize,
    first: Option<usize>,
    deadline: Option<Timestamp>,
}

impl Join {
    pub(super) fn is_named(&self, names: &[Key]) -> bool {
        names.contains(&self.name)
    }
}

impl Runtime {
    pub(super) fn fan_out(
        &mut self,
        parent: &Lease,
        fan_out: &FanOut,
        now: Timestamp,
    ) -> Vec<ItemId> {
        let children = fan_out.children.iter().map(|it| self.inbound.push(it.to_item(parent, now)));
        let children = Vec::from_iter(children);
        self.joins.put(Join {
            parent: parent.clone(),
            name: fan_out.name.clone(),
            context: fan_out.context.clone(),
            children: children.iter().map(|id| (*id, None)).collect(),
            awaited: fan_out.awaited(),
            first: None,
            deadline: fan_out.due_at(now),
        });
        children
    }

    /// Cancels those of a conversation's joins that are `wanted`, and says whether there were any.
    pub(super) fn cancel_joins(
        &mut self,
        (owner, conversation): (&Owner, &ConversationId),
        wanted: impl Fn(&Join) -> bool,
    ) -> bool {
        let all = self.joins.by_conversation.walk(owner, Some(conversation), (), None);
        let wanted = Vec::from_iter(all.filter(|it| self.joins.rows.get(it).is_some_and(&wanted)));
        wanted.iter().for_each(|number| _ = self.close(*number));
        !wanted.is_empty()
    }

    /// Records how the children that have just finished ended, and ends the joins that are complete.
    pub(super) fn note_ended_children(&mut self, now: Timestamp) -> Result<()> {
        for id in std::mem::take(&mut self.inbound.ended_children) {
            let Some(row) = self.inbound.row(id) else { continue };
            let error = || row.item.last_error.clone().unwrap_or_else(FailureText::vanished);
            let outcome = match row.item.state {
                ItemState::Done => ChildOutcome::Done(Json::null()),
                ItemState::Dead => ChildOutcome::Dead(error()),
                _ => ChildOutcome::Cancelled,
            };
            self.joins.note_end(id, outcome);
        }
        std::mem::take(&mut self.joins.complete)
            .into_iter()
            .try_for_each(|it| self.end_join(it, now))
    }

    pub(super) fn end_overdue_joins(
        &mut self,
        scope: &Scope,
        limit: Limit,
        now: Timestamp,
    ) -> Result<u64> {
        let overdue = self.joins.by_deadline.walk(scope, (), None).take_while(|(at, _)| *at <= now);
        let overdue = Vec::from_iter(overdue.take(limit.get()));
        overdue.iter().try_for_each(|(_, number)| self.end_join(*number, now))?;
        Ok(overdue.len() as u64)
    }

    fn end_join(&mut self, number: u64, now: Timestamp) -> Result<()> {
        let Some(Join { parent, name, context, children, awaited, first, .. }) = self.close(number)
        else {
            return Ok(());
        };
        let outcomes =
            children.into_iter().map(|(_, it)| it.unwrap_or(ChildOutcome::of_open(awaited)));
        let joined =
            Joined { name, parent: parent.item, context, outcomes: outcomes.collect(), first };
        self.inbound
            .push(joined.to_item((&parent.owner, &parent.queue, &parent.conversation), now)?);
        Ok(())
    }

    /// Removes a join, and cancels the children that have not ended.
    fn close(&mut self, number: u64) -> Option<Join> {
        let join = self.joins.take(number)?;
        for (id, _) in join.children.iter().filter(|(_, outcome)| outcome.is_none()) {
            self.inbound.cancel(*id);
        }
        Some(join)
    }
}

impl Joins {
    pub(super) fn has_any(&self, owner: &Owner, conversation: &ConversationId) -> bool {
        self.by_conversation.walk(owner, Some(conversation), (), None).next().is_some()
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        self.by_deadline.walk(&Scope::All, (), None).next().map(|(at, _)| at)
    }

    /// Refuses the turn of `child` if its join waits for it, and cannot take its result.
    pub(super) fn check_result(&self, child: ItemId, turn: &Turn) -> Result<()> {
        let join = self.by_child.first(child).and_then(|number| self.rows.get(&number));
        let join = join.filter(|join| join.children.contains(&(child, None)));
        join.map_or(Ok(()), |join| turn.outcome().check_size(join.children.len()))
    }

    /// Records how `child` ended, unless it is no child of an open join or has ended before.
    pub(super) fn note_end(&mut self, child: ItemId, outcome: ChildOutcome) {
        let Some(number) = self.by_child.first(child) else { return };
        let Some(join) = self.rows.get_mut(&number) else { return };
        if let Some(place) = join.children.iter().position(|it| *it == (child, None)) {
            join.children[place].1 = Some(outcome);
            join.first.get_or_insert(place);
            join.awaited = join.awaited.saturating_sub(1);
            self.complete.extend((join.awaited == 0).then_some(number));
        }
    }

    /// Removes one join that `erasure` covers, if there is any.
    pub(super) fn erase_one(&mut self, erasure: &Erasure) -> Option<()> {
        let Erasure { owner, conversation, .. } = erasure;
        let number = self.by_conversation.walk(owner, conversation.as_ref(), (), None).next()?;
        self.take(number).map(drop)
    }

    fn put(&mut self, join: Join) {
        self.count += 1;
        self.index(Change::Add, self.count, &join);
        self.complete.extend((join.awaited == 0).then_some(self.count));
        self.rows.insert(self.count, join);
    }

    fn take(&mut self, number: u64) -> Option<Join> {
        self.rows.remove(&number).inspect(|join| self.index(Change::Remove, number, join))
    }

    fn index(&mut self, change: Change, number: u64, join: &Join) {
        let Lease { owner, conversation, .. } = &join.parent;
        self.by_conversation.apply(change, (owner, conversation), (), number);
        join.children.iter().for_each(|(child, _)| self.by_child.apply(change, *child, number));
        if let Some(deadline) = join.deadline {
            self.by_deadline.apply(change, owner, (), (deadline, number));
        }
    }
}
