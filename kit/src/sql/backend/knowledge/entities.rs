//! Entities. A row that the app wrote has no incarnation, and is an entity all the same.

use async_trait::async_trait;
use storewright_roles::{ENTITIES, Role};

use crate::Feature::Entities;
use crate::knowledge::{DefinitionName, Entity, EntityId, EntityStore, NewEntity, created};
use crate::sql::dialect::Lock;
use crate::sql::query::{BY_ID, Cx, Place, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for DefinitionName {}
impl Textual for EntityId {}

impl Stored for Entity {
    const ROLE: &'static Role = &ENTITIES;
    const MARK: &'static str = "incarnation";

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .set("definition", &self.definition)
            .set("data", &self.data)
            .revision("incarnation", self.revision)
            .set("updated_at", &self.updated_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            definition: row.get("definition")?,
            data: row.get("data")?,
            revision: row.revision("incarnation")?,
            updated_at: row.get("updated_at")?,
        })
    }
}

#[async_trait]
impl EntityStore for Optional<'_> {
    async fn create_entity(&self, owner: &Owner, entity: NewEntity) -> Result<Entity> {
        writing!(self.with(Entities)?, "create_entity", |cx, owner, entity| async {
            created(
                cx.decide(of(owner).with("id", &entity.id), |current, now| {
                    Ok(entity.create(current, now))
                })
                .await?,
            )
        })
    }

    async fn entity(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        id: &EntityId,
    ) -> Result<Option<Entity>> {
        reading!(self.with(Entities)?, "entity", |cx, owner, definition, id| {
            cx.find(at(owner, definition, id))
        })
    }

    async fn entities(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        page: PageRequest,
    ) -> Result<Page<Entity>> {
        reading!(self.with(Entities)?, "entities", |cx, owner, definition, page| {
            cx.list(of(owner).with("definition", definition), BY_ID, page)
        })
    }

    async fn update_entity(
        &self,
        owner: &Owner,
        entity: NewEntity,
        expected: Revision,
    ) -> Result<Revised<Entity>> {
        writing!(self.with(Entities)?, "update_entity", |cx, owner, entity, expected| {
            cx.decide(of(owner).with("id", &entity.id), |current, now| {
                entity.update(current, *expected, now)
            })
        })
    }

    async fn delete_entity(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        id: &EntityId,
        expected: Revision,
    ) -> Result<Revised<()>> {
        writing!(self.with(Entities)?, "delete_entity", |cx, owner, definition, id, expected| {
            delete(cx, at(owner, definition, id), *expected)
        })
    }

    async fn purge_entities(&self, definition: &DefinitionName, purge: Purge) -> Result<u64> {
        writing!(self.with(Entities)?, "purge_entities", |cx, definition, purge| {
            let table = cx.table::<Entity>();
            let old = table.reached_by(purge, "updated_at").and(table.is("definition", definition));
            cx.delete_some(table, old, purge.limit.get())
        })
    }

    async fn erase_entities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Entities)?, "erase_entities", |cx, owner, limit| {
            cx.erase_owner(&[&ENTITIES], owner, *limit)
        })
    }
}

fn at<'a>(owner: &'a Owner, definition: &DefinitionName, id: &EntityId) -> Place<'a> {
    of(owner).with("id", id).with("definition", definition)
}

async fn delete(cx: &mut Cx<'_>, place: Place<'_>, expected: Revision) -> Result<Revised<()>> {
    let this = place.select(cx.table::<Entity>()).only(&["id", "revision", "incarnation"]);
    let current = this.lock(Lock::Wait).first(cx).await?.map(|row| row.revision("incarnation"));
    let verdict = Revised::check(current.transpose()?, Some(expected), |_| Ok(()))?;
    if verdict.is_applied() {
        cx.remove::<Entity>(place).await?;
    }
    Ok(verdict)
}
