//! Facts. An expired row that is remembered again becomes a new fact, with a new id.

use async_trait::async_trait;
use jiff::Timestamp;
use storewright_roles::{FACTS, Role};

use crate::Feature::Facts;
use crate::knowledge::{Category, Fact, FactId, FactQuery, FactStore, NewFact};
use crate::sql::query::{Cx, NEWEST_ID, Place, Select, Stored, of};
use crate::sql::statement::{Sql, sql};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record, Table};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Unreadable, Written};

impl Textual for Category {}
impl Textual for FactId {}

impl Stored for Fact {
    const ROLE: &'static Role = &FACTS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("category", &self.category)
            .set("text", &self.text)
            .set("source", &self.source)
            .set("expires_at", &self.expires_at)
            .set("created_at", &self.created_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            category: row.get("category")?,
            text: row.get("text")?,
            source: row.get("source")?,
            expires_at: row.get("expires_at")?,
            created_at: row.get("created_at")?,
        })
    }
}

#[async_trait]
impl FactStore for Optional<'_> {
    async fn remember_fact(&self, owner: &Owner, fact: NewFact) -> Result<Written<Fact>> {
        writing!(self.with(Facts)?, "remember_fact", |cx, owner, fact| {
            cx.decide(of(owner).with("fingerprint", &fact.fingerprint()), |current, now| {
                Ok(fact.to_fact(current, now))
            })
        })
    }

    async fn fact(&self, owner: &Owner, id: FactId) -> Result<Option<Fact>> {
        reading!(self.with(Facts)?, "fact", |cx, owner, id| async {
            live(cx, of(owner).with("id", id)).await?.record(cx).await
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
            let this = of(owner).with("id", id).filter(table);
            Ok(cx.delete(table, this.and(unexpired(table, now))).await? > 0)
        })
    }

    async fn purge_facts(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Facts)?, "purge_facts", |cx, purge| {
            cx.purge_ended(&FACTS, "expires_at", purge)
        })
    }

    async fn erase_facts(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Facts)?, "erase_facts", |cx, owner, limit| {
            cx.erase_owner(&[&FACTS], owner, *limit)
        })
    }
}

async fn recall(
    cx: &mut Cx<'_>,
    owner: &Owner,
    query: &FactQuery,
    page: &PageRequest,
) -> Result<Page<Fact>> {
    let facts = live(cx, of(owner).with("category", &query.category)).await?;
    let listing = ("facts", owner, query);
    if !query.has_keyword() {
        return facts.page(cx, &listing, NEWEST_ID, page, Fact::read).await;
    }
    facts.page_where(cx, (&listing, NEWEST_ID), page, Fact::read, |it| query.matches(it)).await
}

async fn live<'t>(cx: &mut Cx<'t>, place: Place<'_>) -> Result<Select<'t>> {
    let (table, now) = (cx.table::<Fact>(), cx.now().await?);
    Ok(Select::new(table, place.filter(table).and(unexpired(table, now)), 1))
}

fn unexpired(table: &Table, now: Timestamp) -> Sql {
    sql!("({table.expires_at} IS NULL OR {ahead})", table, ahead = table.ahead("expires_at", now))
}
