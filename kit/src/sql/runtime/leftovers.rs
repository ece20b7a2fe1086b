//! Removes old records that nothing needs any more.
//!
//! Finding them can mean passing over any number that must stay. So that is done by reads, a chunk at
//! a time, and only what is found is locked and looked at again.

use std::collections::HashSet;
use std::hash::Hash;

use async_trait::async_trait;

use crate::sql::query::{Cx, Position};
use crate::sql::store::{SqlStore, operation};
use crate::{Limit, Result};

/// A request to remove one kind of leftovers.
#[async_trait]
pub(crate) trait Leftovers: Clone + Send + Sync + 'static {
    type Found: Clone + Eq + Hash + Send + Sync + 'static;
    const CALL: &'static str;

    /// Those in the next chunk of old rows, and where to go on if there are more.
    async fn find(
        &self,
        cx: &mut Cx<'_>,
        after: Option<Position>,
    ) -> Result<(Vec<Self::Found>, Option<Position>)>;

    /// Removes those of `found` that are still unneeded, and counts them.
    async fn remove(&self, store: &SqlStore<'_>, found: Vec<Self::Found>) -> Result<usize>;
}

pub(crate) async fn clear<L: Leftovers>(
    store: &SqlStore<'_>,
    request: L,
    limit: Limit,
) -> Result<u64> {
    let (reader, limit) = (store.briefly(), limit.get());
    let call = reader.call(L::CALL).await?;
    let (mut seen, mut found, mut after, mut removed) =
        (HashSet::new(), Vec::new(), None::<Position>, 0);
    loop {
        let more;
        (more, after) =
            operation!(call, Autocommit, |cx, request, after| request.find(cx, after.clone()))?;
        found.extend(more.into_iter().filter(|one| seen.insert(one.clone())));
        while removed < limit && found.len() >= if after.is_some() { limit - removed } else { 1 } {
            let some = Vec::from_iter(found.drain(..found.len().min(limit - removed)));
            removed += request.remove(store, some).await?;
        }
        if removed == limit || after.is_none() {
            return Ok(removed as u64);
        }
    }
}
