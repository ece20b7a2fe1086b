//! Takes the first free rows of a range, where locking the range would lock the row after it too.
//!
//! That row may be the oldest of another queue, whose own claim would then pass it over.

use std::collections::HashMap;

use super::{Context, Select};
use crate::Result;
use crate::limits::BATCH_ITEMS;
use crate::sql::table::{Col, TableMarker, TableRow};

/// How many rows past its limit the first look goes, for those that others hold.
const SPARE: usize = 32;

impl<'t, R: TableMarker> Select<'t, R> {
    /// Looks at the range without locking, and then locks what it found by id.
    pub(super) async fn lock_by_id(&self, cx: &mut Context<'_>) -> Result<Vec<TableRow<'t, R>>> {
        let mut look = self.clone().only(const { &[Col::ID] }).limit(self.limit + SPARE);
        look.lock = None;
        let (mut found, mut places) = (Vec::new(), HashMap::<String, usize>::new());
        loop {
            let rows = look.run(cx, None).await?;
            let ids = rows.iter().filter_map(|row| row.get::<String>(Col::ID).ok());
            let ids = Vec::from_iter(ids.filter(|id| !places.contains_key(id)));
            places.extend(ids.iter().cloned().zip(places.len()..));
            // The first try is for just the oldest. Later ones widen, to get past many that are held.
            let (mut rest, mut width) = (&ids[..], 1);
            while found.len() < self.limit && !rest.is_empty() {
                let (wanted, some) = (self.limit - found.len(), rest);
                let count = wanted.saturating_mul(width).min(BATCH_ITEMS).min(rest.len());
                (rest, width) = (&rest[count..], width.saturating_mul(4));
                found
                    .extend(self.among(&some[..count], wanted).run(cx, self.inline_bytes()).await?);
            }
            if found.len() == self.limit || rows.len() < look.limit {
                break;
            }
            look.limit = look.limit.saturating_mul(4);
        }
        found.sort_by_cached_key(|row| places.get(&row.get::<String>(Col::ID).ok()?).copied());
        Ok(found)
    }

    /// With no order, the database stops locking at the limit.
    fn among(&self, ids: &[String], limit: usize) -> Self {
        let mut among = self.clone().narrow(self.table.col(Col::ID).is_in(ids)).limit(limit);
        (among.order, among.index) = (None, (!self.table.mapped).then_some(None));
        among
    }
}
