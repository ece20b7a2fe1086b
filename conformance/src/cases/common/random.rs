//! Random sequences of calls on an optional store, compared with the memory store's answers.
//!
//! A step is only a seed, from which a store's own function draws one call. So a failing sequence
//! shrinks by leaving steps out.

use std::str::FromStr;

use serde::Serialize;
use serde_json::{Value, json as value};
use storewright::memory::MemoryStore;

use super::prelude::*;

const SEQUENCES: usize = 2;
const STEPS: usize = 100;
const MOST_SHRINKS: usize = 150;

/// The random choices of one step, which both stores get alike.
pub(crate) struct Draw {
    pub(crate) owner: Owner,
    pub(crate) rng: fastrand::Rng,
    /// The time of both stores, if they have a clock.
    now: Option<Timestamp>,
    own_name: String,
    /// Ends every name where keys are global, since an earlier sequence's records are still there.
    suffix: String,
}

impl Draw {
    /// One of `count` names that start with `stem`.
    pub(crate) fn name<T: FromStr<Err = Error>>(&mut self, stem: &str, count: usize) -> T {
        id(format!("{stem}{}{}", self.rng.usize(..count), self.suffix))
    }

    pub(crate) fn value(&mut self) -> Json {
        json(format!("v{}", self.rng.u8(..)))
    }

    /// One of the latest of `seen`, such as revisions that the store gave.
    pub(crate) fn recent<T: Clone>(&mut self, seen: &[T]) -> Option<T> {
        let back = self.rng.usize(..3).min(self.rng.usize(..3));
        seen.iter().rev().nth(back).cloned()
    }

    /// A lifetime that may end within the sequence, if there is a clock.
    pub(crate) fn lifetime(&mut self) -> Duration {
        let ends = self.now.is_some() && self.rng.bool();
        Duration::from_secs(if ends { self.rng.u64(1..20) } else { 86_400 })
    }

    /// Perhaps an instant that comes within the sequence, if there is a clock.
    pub(crate) fn soon(&mut self) -> Option<Timestamp> {
        let wait = Duration::from_secs(self.rng.u64(1..20));
        self.now.filter(|_| self.rng.bool()).map(|now| time_after(now, wait))
    }

    /// A name that only this owner uses, and only in this sequence.
    pub(crate) fn own_name<T: FromStr<Err = Error>>(&self) -> T {
        id(&self.own_name)
    }

    /// A purge of the owner, with a cut-off near the present if there is a clock.
    pub(crate) fn purge(&mut self) -> Purge {
        let near =
            self.now.map(|now| Timestamp::from_second(now.as_second() + self.rng.i64(-5..3)));
        Purge::new(&self.owner, near.and_then(Result::ok).unwrap_or_else(long_ago))
    }

    /// Every page of a listing, without the cursors.
    pub(crate) async fn pages<T: Serialize>(
        &self,
        mut read: impl AsyncFnMut(PageRequest) -> Result<Page<T>>,
    ) -> Result<Value> {
        let size = self.rng.clone().usize(1..5);
        let (mut pages, mut request) = (Vec::new(), first(size));
        while pages.len() <= STEPS {
            let page = read(request).await?;
            pages.push(value!([page.records, page.unreadable.len()]));
            if !page.more {
                break;
            }
            request = after(&page.cursor, size);
        }
        Ok(pages.into())
    }
}

/// An answer in the form that is compared.
pub(crate) fn shown(answer: impl Serialize) -> Value {
    serde_json::to_value(answer).unwrap_or_else(|error| error.to_string().into())
}

/// Checks that `step` answers on the store as on the `oracle`. `M` is what it remembers of one.
pub(crate) async fn agrees<S: Subject + ?Sized, M: Default>(
    cx: &Context<S>,
    oracle: fn(MemoryStore) -> Arc<S>,
    step: impl AsyncFn(&S, &mut Draw, &mut M) -> Result<Value>,
) -> Outcome {
    cx.require_another_store()?;
    let mut rng = cx.rng();
    for _ in 0..SEQUENCES {
        let mut seeds = Vec::from_iter((0..STEPS).map(|_| rng.u64(..)));
        let Some((length, mut stop)) = trial(cx, oracle, &step, &seeds).await? else { continue };
        seeds.truncate(length);
        for index in (0..length - 1).rev().take(MOST_SHRINKS) {
            let fewer = [&seeds[..index], &seeds[index + 1..]].concat();
            if let Ok(Some((_, smaller))) = trial(cx, oracle, &step, &fewer).await {
                (seeds, stop) = (fewer, smaller);
            }
        }
        return Err(stop);
    }
    Ok(())
}

/// Runs one sequence for new owners. If the stores differ, returns after how many steps, and how.
async fn trial<S: Subject + ?Sized, M: Default>(
    cx: &Context<S>,
    oracle: fn(MemoryStore) -> Arc<S>,
    step: &impl AsyncFn(&S, &mut Draw, &mut M) -> Result<Value>,
    seeds: &[u64],
) -> Outcome<Option<(usize, Stop)>> {
    let (limits, calls) = (cx.profile.own_limits(), Calls::default());
    let memory = cx.clock().cloned().map_or_else(MemoryStore::new, MemoryStore::with_clock);
    let handles = [cx.handle(0).await?, cx.handle(1).await?];
    let oracle = S::record(oracle(memory), calls.logger(0));
    let mut owners = vec![cx.owner().await?, cx.other_owner().await?];
    owners.truncate(if limits.single_owner.is_some() || limits.global_keys { 1 } else { 2 });
    let names = [cx.unique_name(), cx.unique_name()];
    let mut sides: [(M, Vec<String>); 2] = Default::default();
    let mut failed = 0;
    for (index, &seed) in seeds.iter().enumerate() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (which, handle) = (rng.usize(..4) / 3 % owners.len(), rng.usize(..2));
        if let Some(clock) = cx.clock() {
            clock.advance(Duration::from_secs(rng.u64(..2)));
        }
        let mut answers = Vec::new();
        for (store, (memory, ids)) in [&oracle, &handles[handle]].into_iter().zip(&mut sides) {
            let now = cx.clock().map(|_| cx.now());
            let mut draw = Draw {
                owner: owners[which].clone(),
                rng: rng.clone(),
                now,
                own_name: names[which].clone(),
                suffix: if limits.global_keys { names[0].clone() } else { String::new() },
            };
            let answer = step(store, &mut draw, memory).await;
            failed += usize::from(answer.is_err());
            let mut answer = answer.unwrap_or_else(|error| kind(&error));
            mask(&mut answer, ids, now.is_some());
            answers.push(answer);
        }
        if answers[0] != answers[1] {
            let claim =
                format!("the last call answers as the memory store does (seed {})", cx.seed);
            let mut stop = differing(
                &claim,
                [0, 1].map(|side| answers[side].to_string()),
                [0, 1].map(|side| format!("{:#}", answers[side])),
            );
            if let Stop::Failed(failure) = &mut stop {
                failure.calls = calls.lines();
            }
            return Ok(Some((index + 1, stop)));
        }
    }
    // Two stores that refuse everything would agree. Each step that fails has counted twice.
    let succeeds = seeds.len() < STEPS || failed * 2 < seeds.len() * 3;
    ensure(
        "a sequence's calls succeed",
        succeeds,
        "a quarter or more",
        &format_args!("{} failed", failed / 2),
    )?;
    Ok(None)
}

/// An error's variant. Its text is each store's own.
fn kind(error: &Error) -> Value {
    format!("{error:?}").split('(').next().into()
}

/// Replaces what each store makes up, ids and revisions, by the order in which it first appeared.
fn mask(answer: &mut Value, ids: &mut Vec<String>, has_clock: bool) {
    match answer {
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, ids, has_clock)),
        Value::Object(members) => members.values_mut().for_each(|item| mask(item, ids, has_clock)),
        Value::String(text)
            if text.parse::<Revision>().is_ok() || text.parse::<ItemId>().is_ok() =>
        {
            let number = ids.iter().position(|known| known == text).unwrap_or_else(|| {
                ids.push(text.clone());
                ids.len() - 1
            });
            *text = format!("(id {number})");
        }
        Value::String(text) if !has_clock && text.parse::<Timestamp>().is_ok() => {
            *text = "(time)".to_owned();
        }
        _ => {}
    }
}
