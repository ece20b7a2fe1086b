//! Runs one sequence on both stores, until they first differ.

use std::time::Duration;

use serde_json::Value;
use storewright::prelude::*;

use super::plan::Planner;
use super::side::Side;
use super::step::*;
use super::world::World;
use crate::cases::runtime::Cx;
use crate::harness::{Outcome, failure};

/// Where the store under test parted from the memory store.
pub(super) struct Difference {
    /// How many of the steps ran.
    pub steps: usize,
    /// The calls that led to it, each with the answer of the store under test.
    pub calls: Vec<String>,
    pub expected: String,
    pub actual: String,
}

struct Trial<'a> {
    cx: &'a Cx,
    planner: Planner<'a>,
    expected: Side<'a>,
    actual: Side<'a>,
    log: Vec<(At, Call, Value)>,
}

pub(super) async fn run(cx: &Cx, steps: &[Step]) -> Outcome<Option<Difference>> {
    let world = World::new(cx).await?;
    let planner = Planner::new(&world, cx.profile.exclusive);
    let (expected, actual) = (Side::new(&world), Side::new(&world));
    let mut trial = Trial { cx, planner, expected, actual, log: Vec::new() };
    let mut found = trial.run(steps).await?;
    // The next sequence may purge across owners, or have the same single owner.
    for owner in (0..world.owners.len()).map(OwnerNo).filter(|_| cx.profile.exclusive) {
        let erased = trial.compare(Call::Erase { owner, only: None, limit: 1_000 }).await?;
        found = found.or(erased.map(|expected| trial.difference(steps.len(), &expected)));
    }
    Ok(found)
}

impl Trial<'_> {
    async fn run(&mut self, steps: &[Step]) -> Outcome<Option<Difference>> {
        for (done, Step { wait, call }) in steps.iter().enumerate() {
            if let Some(clock) = self.cx.clock() {
                clock.advance(Duration::from_secs((*wait).into()));
                self.planner.advance(Duration::from_secs((*wait).into()));
            }
            if let Some(expected) = self.compare(call.clone()).await? {
                return Ok(Some(self.difference(done + 1, &expected)));
            }
        }
        let failed = self.log.iter().filter(|(.., answer)| answer.get("Err").is_some()).count();
        // Two stores that refuse everything would agree. A shrunk sequence may be too short to tell.
        if self.log.len() > 20 && failed * 4 > self.log.len() * 3 {
            return Err(failure(
                "a sequence's calls succeed",
                "a quarter or more",
                format!("{failed} of {} failed", self.log.len()),
            ));
        }
        // A wrong write may have had the right answer. Reads that agree stay out of the log.
        let logged = self.log.len();
        for read in self.reads() {
            self.log.truncate(logged);
            if let Some(expected) = self.compare(read).await? {
                return Ok(Some(self.difference(steps.len(), &expected)));
            }
        }
        Ok(None)
    }

    /// Makes a call on both stores, and returns the memory store's answer if the other's differs.
    async fn compare(&mut self, mut call: Call) -> Outcome<Option<Value>> {
        let Some(tolerance) = self.planner.plan(&mut call, &self.expected.view).await? else {
            return Ok(None);
        };
        let store = self.cx.handle(self.log.len() % 2).await?;
        let expected = self.expected.answer(&self.planner.oracle, &call, &tolerance).await;
        let actual = self.actual.answer(&*store, &call, &tolerance).await;
        let differs = actual != expected;
        self.log.push((self.planner.now(), call, actual));
        Ok(differs.then_some(expected))
    }

    /// Calls that read back what a sequence leaves.
    fn reads(&self) -> Vec<Call> {
        let (view, aim, limit) = (&self.expected.view, Targeting::Any, 1_000);
        let items = (0..view.items.len()).map(|number| QueueCall::Item(Ref { number, aim }));
        let stats = [Direction::Inbound, Direction::Outbound].into_iter().flat_map(|of| {
            [0, 1].map(|queue| QueueCall::QueueStats { of, scope: None, queue: QueueNo(queue) })
        });
        let approvals =
            (0..view.approvals.len()).map(|number| RecordCall::Approval(Ref { number, aim }));
        let mut records = Vec::from_iter(approvals);
        for owner in (0..self.expected.world.owners.len()).map(OwnerNo) {
            let (order, resume) = (Order::OldestFirst, false);
            let read = |of| RecordCall::Messages { owner, of, order, limit, resume };
            records.extend([0, 1, 2].map(ConversationNo).map(read));
            records.extend([0, 1].map(RunNo).map(|run| RecordCall::ToolSteps {
                owner,
                run,
                limit,
            }));
        }
        items.chain(stats).map(Call::Queue).chain(records.into_iter().map(Call::Record)).collect()
    }

    fn difference(&self, steps: usize, expected: &Value) -> Difference {
        let line = |((at, call, answer), number): (&(At, Call, Value), usize)| {
            let answer = outline(answer);
            format!("{number}. {at:?} handle{}: {call} -> {answer}", (number - 1) % 2)
        };
        let actual = self.log.last().map_or(&Value::Null, |(.., answer)| answer);
        let (place, expected, actual) = first_difference("answer".to_owned(), expected, actual);
        Difference {
            steps,
            calls: self.log.iter().zip(1..).map(line).collect(),
            expected: format!("{place} = {expected}"),
            actual: format!("{place} = {actual}"),
        }
    }
}

/// An answer with each record and lease cut down to its name.
fn outline(answer: &Value) -> Value {
    match (answer.get("id").or(answer.get("token")), answer) {
        (Some(name), _) => name.clone(),
        (None, Value::Array(all)) => all.iter().map(outline).collect(),
        (None, Value::Object(all)) => all.iter().map(|(key, each)| (key, outline(each))).collect(),
        (None, _) => answer.clone(),
    }
}

/// The smallest part in which two answers first differ, and its place in them.
fn first_difference<'v>(
    place: String,
    a: &'v Value,
    b: &'v Value,
) -> (String, &'v Value, &'v Value) {
    let inner = match (a, b) {
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            let mut parts = a.iter().zip(b).enumerate();
            parts.find(|(_, (a, b))| a != b).map(|(index, parts)| (format!("[{index}]"), parts))
        }
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            let mut parts = a.keys().zip(a.values().zip(b.values()));
            parts.find(|(_, (a, b))| a != b).map(|(field, parts)| (format!(".{field}"), parts))
        }
        _ => None,
    };
    match inner {
        Some((step, (a, b))) => first_difference(place + &step, a, b),
        None => (place, a, b),
    }
}
