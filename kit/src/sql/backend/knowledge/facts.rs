//! Facts. An expired row that is remembered again becomes a new fact, with a new id.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Feature::Facts;
use crate::knowledge::{Category, Fact, FactId, FactQuery, FactStore, NewFact};
use crate::runtime::Order;
use crate::sql::query::{Cx, Place, Select, Stored, by_id, of};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, Typed, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for Category {}
impl Textual for FactId {}

impl Stored for Fact {
    type Table = tables::Facts;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::CATEGORY, &self.category)
            .set(Col::TEXT, &self.text)
            .set(Col::SOURCE, &self.source)
            .set(Col::EXPIRES_AT, &self.expires_at)
            .set(Col::CREATED_AT, &self.created_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            category: row.get(Col::CATEGORY)?,
            text: row.get(Col::TEXT)?,
            source: row.get(Col::SOURCE)?,
            expires_at: row.get(Col::EXPIRES_AT)?,
            created_at: row.get(Col::CREATED_AT)?,
        })
    }
}

#[async_trait]
impl FactStore for Optional<'_> {
    async fn remember_fact(&self, owner: &Owner, fact: NewFact) -> Result<Written<Fact>> {
        writing!(self.with(Facts)?, "remember_fact", |cx, owner, fact| {
            cx.decide(of(owner).with(Col::FINGERPRINT, &fact.fingerprint()), |current, now| {
                Ok(fact.to_fact(current, now))
            })
        })
    }

    async fn fact(&self, owner: &Owner, id: FactId) -> Result<Option<Fact>> {
        reading!(self.with(Facts)?, "fact", |cx, owner, id| async {
            live(cx, of(owner).with(Col::ID, id)).await?.record(cx).await
        })
    }

    async fn facts(
        &self,
        owner: &Owner,
        query: FactQuery,
        page: PageRequest,
    ) -> Result<Page<Fact>> {
        reading!(self.with(Facts)?, "facts", |cx, owner, query, page| {
            recall(cx, owner, query, page)
        })
    }

    async fn delete_fact(&self, owner: &Owner, id: FactId) -> Result<bool> {
        writing!(self.with(Facts)?, "delete_fact", |cx, owner, id| async {
            let (table, now) = (cx.table::<Fact>(), cx.now().await?);
            let this = of(owner).with(Col::ID, id).filter(table);
            Ok(cx.delete(table, this.and(unexpired(table, now))).await? > 0)
        })
    }

    async fn purge_facts(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Facts)?, "purge_facts", |cx, purge| {
            cx.purge_ended(tables::Facts, Col::EXPIRES_AT, purge)
        })
    }

    async fn erase_facts(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Facts)?, "erase_facts", |cx, owner, limit| {
            cx.erase_owner(&[tables::Facts::ROLE], owner, *limit)
        })
    }
}

async fn recall(
    cx: &mut Cx<'_>,
    owner: &Owner,
    query: &FactQuery,
    page: &PageRequest,
) -> Result<Page<Fact>> {
    let facts = live(cx, of(owner).with_some(Col::CATEGORY, &query.category)).await?;
    let listing = ("facts", owner, query);
    if !query.has_keyword() {
        return facts.page(cx, &listing, by_id(Order::NewestFirst), page, Fact::read).await;
    }
    facts
        .page_where(cx, (&listing, by_id(Order::NewestFirst)), page, Fact::read, |it| {
            query.matches(it)
        })
        .await
}

async fn live<'t>(
    cx: &mut Cx<'t>,
    place: Place<'_, tables::Facts>,
) -> Result<Select<'t, tables::Facts>> {
    let (table, now) = (cx.table::<Fact>(), cx.now().await?);
    Ok(Select::new(table, place.filter(table).and(unexpired(table, now)), 1))
}

fn unexpired(table: Typed<'_, tables::Facts>, now: Timestamp) -> Sql {
    sql!(
        "({table.expires_at} IS NULL OR {ahead})",
        table,
        ahead = table.ahead(Col::EXPIRES_AT, now)
    )
}
