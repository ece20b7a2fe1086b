use async_trait::async_trait;
use jiff::Timestamp;

use crate::knowledge::created;
use crate::knowledge::{DefinitionName, Entity, EntityId, EntityStore, NewEntity};
use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision};

impl Filed for Entity {
    type Key = EntityId;
    type Place = EntityId;

    fn key(&self) -> Self::Key {
        self.id.clone()
    }

    fn place(&self) -> Self::Place {
        self.id.clone()
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![facet("definition", Some(&self.definition))]
    }

    fn queued(&self) -> Option<(String, Timestamp)> {
        Some((self.definition.to_string(), self.updated_at))
    }
}

#[async_trait]
impl EntityStore for MemoryStore {
    async fn create_entity(&self, owner: &Owner, entity: NewEntity) -> Result<Entity> {
        self.knowledge(|data, now| {
            data.entities
                .decide(owner, &entity.id, |current| Ok(entity.create(current, now)))
                .and_then(created)
        })
    }

    async fn entity(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        id: &EntityId,
    ) -> Result<Option<Entity>> {
        self.knowledge(|data, _| {
            Ok(data.entities.get(owner, id).filter(|it| it.definition == *definition).cloned())
        })
    }

    async fn entities(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        page: PageRequest,
    ) -> Result<Page<Entity>> {
        self.knowledge(|data, _| {
            let facets = vec![facet("definition", Some(definition))];
            data.entities.page(("entities", Order::OldestFirst), owner, facets, &page)
        })
    }

    async fn update_entity(
        &self,
        owner: &Owner,
        entity: NewEntity,
        expected: Revision,
    ) -> Result<Revised<Entity>> {
        self.knowledge(|data, now| {
            data.entities.decide(owner, &entity.id, |current| entity.update(current, expected, now))
        })
    }

    async fn delete_entity(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        id: &EntityId,
        expected: Revision,
    ) -> Result<Revised<()>> {
        self.knowledge(|data, _| {
            let current = data.entities.get(owner, id).filter(|it| it.definition == *definition);
            let current = current.map(|it| it.revision);
            Revised::check(current, Some(expected), |_| {
                data.entities.remove(owner, id);
                Ok(())
            })
        })
    }

    async fn purge_entities(&self, definition: &DefinitionName, purge: Purge) -> Result<u64> {
        self.knowledge(|data, _| {
            let line = data.entities.line(&purge.scope, definition.to_string(), None);
            let old: Vec<_> =
                line.take_while(|(at, ..)| *at < purge.before).take(purge.limit.get()).collect();
            Ok(old.iter().filter_map(|(_, owner, it)| data.entities.remove(owner, &it.id)).count()
                as u64)
        })
    }

    async fn erase_entities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.entities.erase(owner, limit)))
    }
}
