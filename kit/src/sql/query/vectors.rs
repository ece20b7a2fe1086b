//! Embeddings: how they are kept, and which are nearest to a query.

use super::{Cx, Select, pgvector};
use crate::runtime::Order;
use crate::sessions::Embedding;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, TableDef, Typed};
use crate::sql::value::Value;
use crate::{Owner, Result};

/// Asks for the `count` vectors of an owner that are nearest to `query`.
pub(crate) struct Nearest<'a, R> {
    pub(crate) table: Typed<'a, R>,
    pub(crate) owner: &'a Owner,
    /// Hex digits.
    pub(crate) space: &'a str,
    pub(crate) query: &'a Embedding,
    pub(crate) count: usize,
    /// An owner with more vectors than this is searched by the index.
    pub(crate) index_above: Option<usize>,
}

impl<R: TableDef> Nearest<'_, R> {
    /// The space is written out, since a partial index does not serve a bound value.
    pub(crate) fn filter(&self) -> Sql {
        let (table, space) = (self.table, Sql::raw(self.space));
        table.owned_by(self.owner).and(sql!("{table.space} = '{space}'", table, space))
    }
}

impl Cx<'_> {
    /// `embedding` as its column keeps it.
    pub(crate) fn vector(&self, embedding: &Embedding) -> Value {
        let components = embedding.as_slice();
        match self.dialect.has_pgvector() {
            true => Value::Text(pgvector::array(components)),
            false => Value::Bytes(components.iter().flat_map(|x| x.to_le_bytes()).collect()),
        }
    }

    /// The ids of the records, each with its similarity, nearest first. They are fewer than were
    /// asked for only if there are no more.
    pub(crate) async fn nearest<R: TableDef>(
        &mut self,
        wanted: &Nearest<'_, R>,
    ) -> Result<Vec<(String, f32)>> {
        let all = Select::new(wanted.table, wanted.filter(), 1);
        if !self.dialect.has_pgvector() {
            return self.scan_nearest(all, wanted).await;
        }
        if let Some(few) = wanted.index_above
            && all.only(&[Col::ID]).offset(few).first(self).await?.is_some()
        {
            let found = pgvector::nearest(self, wanted, true).await?;
            if found.len() == wanted.count {
                return Ok(found);
            }
        }
        pgvector::nearest(self, wanted, false).await
    }

    async fn scan_nearest<R: TableDef>(
        &mut self,
        all: Select<'_, R>,
        wanted: &Nearest<'_, R>,
    ) -> Result<Vec<(String, f32)>> {
        let all = all.only(&[Col::ID, Col::RECORD, Col::EMBEDDING]);
        let (mut scan, mut best) = (all.scan((&[Col::ID], Order::OldestFirst), None), Vec::new());
        while let Some(rows) = scan.next(self).await? {
            for row in &rows {
                let Value::Bytes(bytes) = row.get(Col::EMBEDDING)? else {
                    return Err(row.unreadable(Col::EMBEDDING, "does not hold bytes").into());
                };
                let vector =
                    Vec::from_iter(bytes.as_chunks().0.iter().map(|x| f32::from_le_bytes(*x)));
                best.push((row.get::<String>(Col::RECORD)?, wanted.query.similarity(&vector)));
            }
            best.sort_by(|a: &(String, f32), b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0)));
            best.truncate(wanted.count);
        }
        Ok(best)
    }
}
