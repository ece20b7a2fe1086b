use serde::Serialize;
use storewright::prelude::*;
use storewright::{ByteSize, PageBuilder, Result};

use super::columns::Flaw;
use crate::proof::faults::Fault::*;
use crate::proof::faults::Listing;

/// A record in a listing.
pub struct Entry<T> {
    /// Sorts as text in the listing's order.
    pub position: String,
    pub created_at: Timestamp,
    pub record: T,
}

/// A record, and the bytes that it is counted as.
struct Weighed<T>(T, usize);

/// What a cursor holds. A correct store ignores the owner.
type Position = (Option<Owner>, String);

impl Flaw {
    /// The page that `request` asks for, of the entries that `select` finds in a scope.
    pub fn page<T: ByteSize>(
        self,
        listing: Listing,
        (scope, query): (Scope, impl Serialize),
        mut request: PageRequest,
        select: impl FnOnce(&Scope) -> Vec<Entry<T>>,
    ) -> Result<Page<T>> {
        let trusts_cursor = self.is(CursorChoosesOwner(listing));
        let query = (!trusts_cursor).then_some((listing as u8, &scope, query));
        let start = |request: &_| PageBuilder::<Weighed<T>, Position>::new(&query, request);
        if self.is(IgnoresLimit(listing)) {
            request.limit = Limit::MAX;
        }
        if self.is(BadCursorStartsOver(listing)) && start(&request).is_err() {
            request.after = None;
        }
        let mut page = start(&request)?;
        let (owner, after) = match (page.after().cloned(), &scope) {
            (Some((owner, after)), _) => (owner, Some(after)),
            (None, Scope::Owner(owner)) => (Some(owner.clone()), None),
            (None, Scope::All) => (None, None),
        };
        let mut entries = select(&owner.clone().map_or(Scope::All, Scope::Owner));
        entries.sort_by(|a, b| a.position.cmp(&b.position));
        for (offset, Entry { position, created_at, record }) in entries.into_iter().enumerate() {
            let position = match self.0 {
                Some(PagesByOffset(it)) if it == listing => format!("{offset:020}"),
                Some(PagesByTime(it)) if it == listing => format!("{created_at:.6}"),
                _ => position,
            };
            let bytes = if self.is(PagesIgnoreBytes) { 0 } else { record.byte_size() };
            if after.as_ref().is_none_or(|after| position > *after)
                && page.offer((owner.clone(), position), Ok(Weighed(record, bytes))).is_break()
            {
                break;
            }
        }
        let mut page = page.finish()?;
        if self.is(LastCursorStartsOver(listing)) && page.records.is_empty() {
            page.cursor = start(&PageRequest::default())?.finish()?.cursor;
        }
        page.more |=
            self.is(FullPageSaysMore(listing)) && page.records.len() == request.limit.get();
        Ok(Page::new(page.records.into_iter().map(|it| it.0).collect(), page.cursor, page.more))
    }
}

impl<T> ByteSize for Weighed<T> {
    fn byte_size(&self) -> usize {
        self.1
    }
}
