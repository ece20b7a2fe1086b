//! Entities. A row that the app wrote has no incarnation, and is an entity all the same.

use async_trait::async_trait;

use crate::Feature::Entities;
use crate::knowledge::{DefinitionName, Entity, EntityId, EntityStore, NewEntity, created};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Place, Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for DefinitionName {}
impl Textual for EntityId {}

impl Stored for Entity {
    type Table = tables::Entities;
    const MARK: Col<Self::Table> = Col::INCARNATION;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .set(Col::DEFINITION, &self.definition)
            .set(Col::DATA, &self.data)
            .revision(Col::INCARNATION, self.revision)
            .set(Col::UPDATED_AT, &self.updated_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            definition: row.get(Col::DEFINITION)?,
            data: row.get(Col::DATA)?,
            revision: row.revision(Col::INCARNATION)?,
            updated_at: row.get(Col::UPDATED_AT)?,
        })
    }
}

#[async_trait]
impl EntityStore for Optional<'_> {
    async fn create_entity(&self, owner: &Owner, entity: NewEntity) -> Result<Entity> {
        writing!(self.with(Entities)?, "create_entity", |cx, owner, entity| async {
            created(
                cx.decide(of(owner).with(Col::ID, &entity.id), |current, now| {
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
            cx.list(of(owner).with(Col::DEFINITION, definition), by_id(Order::OldestFirst), page)
        })
    }

    async fn update_entity(
        &self,
        owner: &Owner,
        entity: NewEntity,
        expected: Revision,
    ) -> Result<Revised<Entity>> {
        writing!(self.with(Entities)?, "update_entity", |cx, owner, entity, expected| {
            cx.decide(of(owner).with(Col::ID, &entity.id), |current, now| {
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
            let old =
                table.reached_by(purge, Col::UPDATED_AT).and(table.is(Col::DEFINITION, definition));
            cx.delete_some(table.untyped(), old, purge.limit.get())
        })
    }

    async fn erase_entities(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Entities)?, "erase_entities", |cx, owner, limit| {
            cx.erase_owner(&[tables::Entities::ROLE], owner, *limit)
        })
    }
}

fn at<'a>(
    owner: &'a Owner,
    definition: &DefinitionName,
    id: &EntityId,
) -> Place<'a, tables::Entities> {
    of(owner).with(Col::ID, id).with(Col::DEFINITION, definition)
}

async fn delete(
    cx: &mut Cx<'_>,
    place: Place<'_, tables::Entities>,
    expected: Revision,
) -> Result<Revised<()>> {
    let this = place.select(cx.table::<Entity>()).only(&[Col::ID, Col::REVISION, Col::INCARNATION]);
    let current = this.lock(Lock::Wait).first(cx).await?.map(|row| row.revision(Col::INCARNATION));
    let verdict = Revised::check(current.transpose()?, Some(expected), |_| Ok(()))?;
    if verdict.is_applied() {
        cx.remove::<Entity>(place).await?;
    }
    Ok(verdict)
}
