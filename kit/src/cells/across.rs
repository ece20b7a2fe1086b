//! The calls that span owners. Each visits one cell at a time, so it needs no more of the pool than any other.

use std::collections::BTreeMap;

use super::{CellId, Router};
use crate::rows::Stretch;
use crate::{Batch, ByteSize, Error, Owner, Page, Purge, Result, Scope};

/// What each cell answered.
pub(crate) type Answers<T> = Vec<(CellId, Result<T>)>;

impl Router<'_> {
    /// Runs one cell's part of a call. It fails at once if the cell is down.
    pub(crate) async fn visit<T>(
        self,
        cell: CellId,
        part: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match self.map.filter(|_| self.may_give_up) {
            Some(map) => map.health(cell).while_up(part).await,
            None => part.await,
        }
    }

    /// Asks each cell of `scope`, in order, whatever the others answer.
    pub(crate) async fn ask_each<T, F: Future<Output = Result<T>>>(
        self,
        scope: &Scope,
        ask: impl Fn(CellId) -> F,
    ) -> Answers<T> {
        if let Some(cell) = self.only_cell(scope) {
            return vec![(cell, ask(cell).await)];
        }
        let mut answers = Vec::new();
        for cell in self.ring_from(CellId::FIRST) {
            answers.push((cell, self.visit(cell, ask(cell)).await));
        }
        answers
    }

    /// The same for an answer that would be wrong without one of the cells.
    pub(crate) async fn ask_all<T, F: Future<Output = Result<T>>>(
        self,
        scope: &Scope,
        ask: impl Fn(CellId) -> F,
    ) -> Result<Vec<T>> {
        self.ask_each(scope, ask).await.into_iter().map(|(_, answer)| answer).collect()
    }

    /// The first thing that any cell finds. It is `None` only if every cell says that it has none.
    pub(crate) async fn find<T, F: Future<Output = Result<Option<T>>>>(
        self,
        look: impl Fn(CellId) -> F,
    ) -> Result<Option<T>> {
        let mut outcome = Ok(None);
        for cell in self.ring_from(self.next_start()) {
            match self.visit(cell, look(cell)).await {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    /// The answer of any one cell, to a question that each would answer alike.
    pub(crate) async fn ask_any<T, F: Future<Output = Result<T>>>(
        self,
        ask: impl Fn(CellId) -> F,
    ) -> Result<T> {
        let found = self.find(|cell| futures_util::TryFutureExt::map_ok(ask(cell), Some)).await?;
        found.ok_or_else(|| Error::backend("a store has no cell"))
    }

    /// Does up to `limit` of some work, and returns how much. `step` is told how much is left of the limit.
    ///
    /// An answer of 0 promises that nothing is left to do, so then a cell's error is the call's.
    pub(crate) async fn up_to<F: Future<Output = Result<u64>>>(
        self,
        scope: &Scope,
        limit: usize,
        step: impl Fn(CellId, usize) -> F,
    ) -> Result<u64> {
        if let Some(cell) = self.only_cell(scope) {
            return step(cell, limit).await;
        }
        let (mut done, mut failure) = (0_u64, None);
        for cell in self.ring_from(self.next_start()) {
            let left = limit.saturating_sub(usize::try_from(done).unwrap_or(usize::MAX));
            if left == 0 {
                break;
            }
            match self.visit(cell, step(cell, left)).await {
                Ok(count) => done = done.saturating_add(count),
                Err(error) => failure = Some(error),
            }
        }
        failure.filter(|_| done == 0).map_or(Ok(done), Err)
    }

    /// [`up_to`](Self::up_to) for work that takes things. `take` also sees what is taken so far.
    pub(crate) async fn gather<T, F: Future<Output = Result<Vec<T>>>>(
        self,
        scope: &Scope,
        limit: usize,
        take: impl Fn(CellId, usize, &[T]) -> F,
    ) -> Result<Vec<T>> {
        if let Some(cell) = self.only_cell(scope) {
            return take(cell, limit, &[]).await;
        }
        let (mut taken, mut failure) = (Vec::new(), None);
        for cell in self.ring_from(self.next_start()) {
            let Some(left @ 1..) = limit.checked_sub(taken.len()) else { break };
            let part = take(cell, left, &taken);
            match self.visit(cell, part).await {
                Ok(more) => taken.extend(more),
                Err(error) => failure = Some(error),
            }
        }
        failure.filter(|_| taken.is_empty()).map_or(Ok(taken), Err)
    }

    /// [`up_to`](Self::up_to) for a purge. `step` gets one with what is left of the limit.
    pub(crate) async fn purge<F: Future<Output = Result<u64>>>(
        self,
        purge: &Purge,
        step: impl Fn(CellId, Purge) -> F,
    ) -> Result<u64> {
        let part = |cell, left| step(cell, purge.clone().limit(purge.limit.at_most(left)));
        self.up_to(&purge.scope, purge.limit.get(), part).await
    }

    /// One page of a listing, merged from the stretch that each cell has after the cursor.
    pub(crate) async fn page<T: ByteSize, F: Future<Output = Result<Stretch<T>>>>(
        self,
        scope: &Scope,
        read: impl Fn(CellId) -> F,
    ) -> Result<Page<T>> {
        if let Some(cell) = self.only_cell(scope) {
            return read(cell).await?.into_page();
        }
        let mut merged = self.visit(CellId::FIRST, read(CellId::FIRST)).await?;
        for cell in self.ring_from(CellId::FIRST).into_iter().skip(1) {
            merged = merged.merge(self.visit(cell, read(cell)).await?);
        }
        merged.into_page()
    }

    /// Gives each cell its own part of `batch`, and returns an outcome for each member, in order.
    pub(crate) async fn split<M: Clone + ByteSize, T, F: Future<Output = Result<Vec<T>>>>(
        self,
        batch: Batch<M>,
        owner: fn(&M) -> &Owner,
        run: impl Fn(CellId, Batch<M>) -> F,
    ) -> Result<Vec<Result<T>>> {
        if self.is_single() || batch.is_empty() {
            return Ok(run(CellId::FIRST, batch).await?.into_iter().map(Ok).collect());
        }
        let mut parts = BTreeMap::<CellId, Vec<(usize, &M)>>::new();
        for (place, member) in batch.iter().enumerate() {
            parts.entry(self.cell_of(owner(member))).or_default().push((place, member));
        }
        let mut outcomes = Vec::with_capacity(batch.len());
        for (cell, part) in parts {
            let (places, members): (Vec<_>, Vec<_>) = part.into_iter().unzip();
            let members = Batch::new(members.into_iter().cloned())?;
            match self.visit(cell, run(cell, members)).await {
                Ok(answers) => outcomes.extend(places.into_iter().zip(answers.into_iter().map(Ok))),
                Err(error) => {
                    outcomes.extend(places.into_iter().map(|at| (at, Err(error.clone()))))
                }
            }
        }
        outcomes.sort_by_key(|(place, _)| *place);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

/// The answers, with `unknown()` in place of those whose cell failed. It fails only if all did.
pub(crate) fn unless_all_failed<T>(outcomes: Vec<Result<T>>, unknown: fn() -> T) -> Result<Vec<T>> {
    match outcomes.iter().any(Result::is_ok) {
        true => Ok(outcomes.into_iter().map(|it| it.unwrap_or_else(|_| unknown())).collect()),
        false => outcomes.into_iter().collect(),
    }
}
