use async_trait::async_trait;
use jiff::Timestamp;

use super::Knowledge;
use crate::knowledge::{Fact, FactId, FactQuery, FactStore, NewFact, fingerprint};
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::runtime::Order;
use crate::{Digest, Limit, Owner, Page, PageRequest, Purge, Result, Written};

impl Filed for Fact {
    type Key = Digest;
    type Place = FactId;

    fn key(&self) -> Self::Key {
        fingerprint(&self.category, &self.text)
    }

    fn place(&self) -> Self::Place {
        self.id
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("category", Some(&self.category)), facet("id", Some(self.id))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

impl Knowledge {
    fn live_fact<'a>(&'a self, owner: &'a Owner, id: FactId, now: Timestamp) -> Option<&'a Fact> {
        self.facts.all(owner, [facet("id", Some(id))]).find(|fact| fact.is_live(now))
    }
}

#[async_trait]
impl FactStore for MemoryStore {
    async fn remember_fact(&self, owner: &Owner, fact: NewFact) -> Result<Written<Fact>> {
        self.knowledge(|data, now| {
            data.facts.decide(owner, &fact.fingerprint(), |current| Ok(fact.to_fact(current, now)))
        })
    }

    async fn fact(&self, owner: &Owner, id: FactId) -> Result<Option<Fact>> {
        self.knowledge(|data, now| Ok(data.live_fact(owner, id, now).cloned()))
    }

    async fn facts(
        &self,
        owner: &Owner,
        query: FactQuery,
        page: PageRequest,
    ) -> Result<Page<Fact>> {
        self.knowledge(|data, now| {
            let facets = vec![facet("category", query.category.as_ref())];
            let wanted = |fact: &Fact| fact.is_live(now) && query.matches(fact);
            data.facts.page_where((&query, Order::NewestFirst), owner, facets, &page, wanted)
        })
    }

    async fn delete_fact(&self, owner: &Owner, id: FactId) -> Result<bool> {
        self.knowledge(|data, now| {
            let key = data.live_fact(owner, id, now).map(Fact::key);
            Ok(key.and_then(|key| data.facts.remove(owner, &key)).is_some())
        })
    }

    async fn purge_facts(&self, purge: Purge) -> Result<u64> {
        self.knowledge(|data, now| Ok(data.facts.purge_ended(&purge, now)))
    }

    async fn erase_facts(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.facts.erase(owner, limit)))
    }
}
