//! Runs transactions, and has a short form for each kind that is a single step.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use storewright_roles::TableDef;

use super::{Bookmarks, RuleOutcome, Tx};
use crate::rows::{Column, Fields, Filter, Holds, Record};
use crate::runtime::fence::Fence;
use crate::types::{Embedder, Origin};
use crate::{ByteSize, Error, Lifecycle, Limit, Owner, Page, PageRequest, Purge, Result, Scope};

/// The memory store or the SQL store, seen as every optional store.
#[expect(private_bounds, reason = "no other crate may implement it or call its methods")]
pub trait Storage: Transactor {}

impl<T: Transactor> Storage for T {}

/// What the memory store and the SQL store each do their own way, outside a transaction.
#[async_trait]
pub(crate) trait Transactor: Lifecycle {
    /// Runs `body` as one atomic step. It may run more than once, as after a deadlock.
    async fn run(&self, call: Call, body: Body) -> Result<Output>;

    /// Fires the schedules that are due, passing over conversations that others have locked.
    async fn fire_schedules(&self, scope: &Scope, limit: Limit) -> Result<u64>;

    fn embedder(&self) -> Option<&dyn Embedder>;

    /// Whether a [brief](Call::is_brief) call failed only because it met a lock.
    fn is_lock_timeout(&self, error: &Error) -> bool;

    fn origin(&self) -> Origin;

    /// The fence that this handle's writes must pass, if there is one.
    fn fence(&self) -> Option<Arc<Fence>>;

    fn bookmarks(&self) -> &Bookmarks;

    /// An unfenced copy for a task of its own, and what the handles that close with it have in common.
    /// One in the app's transaction has none.
    fn detached(&self) -> Option<(Origin, Arc<dyn Storage>)>;
}

pub(crate) type Body = Arc<dyn for<'t> Fn(Tx<'t>) -> BoxFuture<'t, Result<Output>> + Send + Sync>;
pub(crate) type Output = Box<dyn Any + Send>;

/// How to run a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// A table of the store that makes the call, which must be turned on.
    pub table: &'static TableDef,
    pub mode: Mode,
    /// Whether to give up on a lock at once, as a sweep does.
    pub is_brief: bool,
    /// Whether a handler needs its lease to write. A call that is given a lease answers for that itself.
    pub is_fenced: bool,
    pub upgrade: Option<Upgrade>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// A read that ranks vectors.
    Search,
    Write,
}

/// Data of an earlier release that must have been moved before a call can use it.
#[derive(Clone, Copy)]
pub(crate) enum Upgrade {
    History,
    Tags,
}

/// A call that is about to be made.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Caller<'s>(&'s dyn Storage, Call);

/// An async closure over a transaction. This names its future, so that it can be required to be `Send`.
pub(crate) trait Step<'t, T>: FnOnce(&'t mut Tx<'t>) -> Self::Future {
    type Future: Future<Output = Result<T>> + Send + 't;
}

impl<'t, T, F, Running> Step<'t, T> for F
where
    F: FnOnce(&'t mut Tx<'t>) -> Running,
    Running: Future<Output = Result<T>> + Send + 't,
{
    type Future = Running;
}

impl<'s> Caller<'s> {
    pub(crate) fn briefly(self) -> Self {
        Self(self.0, Call { is_brief: true, ..self.1 })
    }

    pub(crate) fn unfenced(self) -> Self {
        Self(self.0, Call { is_fenced: false, ..self.1 })
    }

    pub(crate) fn after(self, upgrade: Upgrade) -> Self {
        Self(self.0, Call { upgrade: Some(upgrade), ..self.1 })
    }

    /// Runs `body`, which owns what it uses, since a try runs to its end even if the caller goes away.
    /// Each try gets a clone of it.
    pub(crate) fn run<T: Send + 'static, F>(self, body: F) -> BoxFuture<'s, Result<T>>
    where
        F: AsyncFnOnce(&mut Tx<'_>) -> Result<T> + for<'t> Step<'t, T>,
        F: Clone + Send + Sync + 'static,
    {
        fn start<'t, T>(body: impl Step<'t, T>, tx: &'t mut Tx<'t>) -> BoxFuture<'t, Result<T>> {
            Box::pin(body(tx))
        }
        let body: Body = Arc::new(move |tx| {
            let body = body.clone();
            Box::pin(
                async move { Ok(Box::new(start(body, &mut Tx::new(tx.backend)).await?) as Output) },
            )
        });
        let running = self.0.run(self.1, body);
        Box::pin(async {
            let output = running.await?.downcast().map(|output| *output);
            output.map_err(|_| Error::backend("a backend mixed up results"))
        })
    }
}

impl dyn Storage + '_ {
    /// A call of the store that has the record `R`.
    pub(crate) fn call<R: Record>(&self, mode: Mode) -> Caller<'_> {
        Caller(
            self,
            Call { table: R::table(), mode, is_brief: false, is_fenced: true, upgrade: None },
        )
    }

    pub(crate) fn reading<R: Record>(&self) -> Caller<'_> {
        self.call::<R>(Mode::Read)
    }

    pub(crate) fn writing<R: Record>(&self) -> Caller<'_> {
        self.call::<R>(Mode::Write)
    }

    /// See [`Tx::get`].
    pub(crate) fn get<R: Record, T: Fields<R>>(
        &self,
        filter: Filter<R>,
    ) -> BoxFuture<'_, Result<Option<T>>> {
        self.reading::<R>().run(async move |tx| tx.get(&filter).await)
    }

    /// See [`Tx::page`].
    pub(crate) fn page<R: Record, T: Fields<R> + ByteSize>(
        &self,
        filter: Filter<R>,
        request: PageRequest,
    ) -> BoxFuture<'_, Result<Page<T>>> {
        self.reading::<R>().run(async move |tx| tx.page(&filter, &request, T::read).await)
    }

    /// See [`Tx::decide`].
    pub(crate) fn decide<R: Record, V: RuleOutcome<R> + Send + 'static>(
        &self,
        key: Filter<R>,
        rule: impl Fn(Option<&R>, Timestamp) -> Result<V> + Clone + Send + Sync + 'static,
    ) -> BoxFuture<'_, Result<V>> {
        self.writing::<R>().run(async move |tx| tx.decide(&key, rule).await)
    }

    /// See [`Tx::delete`].
    pub(crate) fn delete<R: Record>(&self, filter: Filter<R>) -> BoxFuture<'_, Result<u64>> {
        self.writing::<R>().run(async move |tx| tx.delete(&filter).await)
    }

    /// See [`Tx::delete_with_children`].
    pub(crate) fn delete_with_children<P: Record, C: Record, T: 'static>(
        &self,
        parents: Filter<P>,
        link: Column<C, T>,
    ) -> BoxFuture<'_, Result<u64>> {
        self.writing::<P>().run(async move |tx| tx.delete_with_children(&parents, link).await)
    }

    /// See [`Tx::purge_ended`].
    pub(crate) fn purge_ended<R: Record>(
        &self,
        column: Column<R, impl Holds<Timestamp> + 'static>,
        purge: Purge,
    ) -> BoxFuture<'_, Result<u64>> {
        self.writing::<R>().run(async move |tx| tx.purge_ended(column, &purge).await)
    }

    /// Removes up to `limit` of an owner's records.
    pub(crate) fn erase<R: Record>(
        &self,
        owner: &Owner,
        limit: Limit,
    ) -> BoxFuture<'_, Result<u64>> {
        let rows = Filter::<R>::of(owner).limit(limit.get());
        self.writing::<R>().run(async move |tx| tx.erase_rows(rows).await)
    }

    /// See [`Tx::erase_family`].
    pub(crate) fn erase_family<P: Record, C: Record>(
        &self,
        owner: &Owner,
        limit: Limit,
    ) -> BoxFuture<'_, Result<u64>> {
        let owner = owner.clone();
        self.writing::<P>().run(async move |tx| tx.erase_family::<P, C>(&owner, limit).await)
    }
}
