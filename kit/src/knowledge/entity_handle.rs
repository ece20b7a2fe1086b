use std::fmt;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{DefinitionName, Entity, EntityDefinition, EntityId, EntityStore, NewEntity};
use crate::{Error, Json, Owner, Page, PageRequest, Result, Revised, Revision, Unreadable};

/// The entities of one definition in the store `S`, as values of `T`.
///
/// Every call first asks the authorizer about its owner, and a denial is [`Error::Denied`] and
/// touches no store. Every write is checked against the definition.
pub struct Entities<S, T = Value> {
    store: S,
    definition: EntityDefinition<T>,
    authorizer: Box<dyn EntityAuthorizer>,
}

/// The host's say in who may reach whose entities. A closure with the same arguments that returns
/// a `bool` is one.
///
/// ```
/// # use storewright::{knowledge::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// let read_only = |_: &Owner, _: &DefinitionName, access| access == Access::Read;
/// let definition = EntityDefinition::<String>::of_type("note".parse()?, "A note")?;
/// let notes = Entities::new(store, definition, read_only);
/// let refused = notes.create(&owner, EntityId::generate(), &"Call back".to_owned()).await;
/// assert!(matches!(refused, Err(storewright::Error::Denied(_))));
/// # Ok(()) }
/// ```
#[async_trait]
pub trait EntityAuthorizer: Send + Sync + 'static {
    /// Whether the caller may have this access to `owner`'s entities of `definition`.
    async fn allows(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        access: Access,
    ) -> Result<bool>;
}

#[async_trait]
impl<F: Fn(&Owner, &DefinitionName, Access) -> bool + Send + Sync + 'static> EntityAuthorizer
    for F
{
    async fn allows(
        &self,
        owner: &Owner,
        definition: &DefinitionName,
        access: Access,
    ) -> Result<bool> {
        Ok(self(owner, definition, access))
    }
}

/// What a call does to entities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Access {
    /// Gets or lists them.
    Read,
    /// Makes one.
    Create,
    /// Replaces one's data.
    Update,
    /// Deletes one.
    Delete,
}

/// An [`Entity`] whose data is a `T`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypedEntity<T> {
    /// Its id.
    pub id: EntityId,
    /// Its content.
    pub data: T,
    /// Changes with every write.
    pub revision: Revision,
    /// When it was last written.
    pub updated_at: Timestamp,
}

impl<S: EntityStore, T: Serialize + DeserializeOwned> Entities<S, T> {
    /// A handle that asks `authorizer` before each call.
    pub fn new(
        store: S,
        definition: EntityDefinition<T>,
        authorizer: impl EntityAuthorizer,
    ) -> Self {
        Self { store, definition, authorizer: Box::new(authorizer) }
    }

    /// See [`EntityStore::create_entity`].
    pub async fn create(&self, owner: &Owner, id: EntityId, data: &T) -> Result<TypedEntity<T>> {
        self.ask(owner, Access::Create).await?;
        typed(self.store.create_entity(owner, self.checked(id, data)?).await?)
    }

    /// One entity. Data that is no `T`, which the app may have written, is [`Error::Backend`].
    pub async fn get(&self, owner: &Owner, id: &EntityId) -> Result<Option<TypedEntity<T>>> {
        let name = self.ask(owner, Access::Read).await?;
        self.store.entity(owner, name, id).await?.map(typed).transpose()
    }

    /// A page, by id. Those whose data is no `T` are among its unreadable rows.
    pub async fn list(&self, owner: &Owner, page: PageRequest) -> Result<Page<TypedEntity<T>>> {
        let name = self.ask(owner, Access::Read).await?;
        let Page { records: stored, mut unreadable, cursor, more } =
            self.store.entities(owner, name, page).await?;
        let mut records = Vec::new();
        for entity in stored {
            match decode(entity) {
                Ok(entity) => records.push(entity),
                Err(row) => unreadable.push(row),
            }
        }
        Ok(Page { records, unreadable, cursor, more })
    }

    /// See [`EntityStore::update_entity`].
    pub async fn update(
        &self,
        owner: &Owner,
        id: EntityId,
        data: &T,
        expected: Revision,
    ) -> Result<Revised<TypedEntity<T>>> {
        self.ask(owner, Access::Update).await?;
        match self.store.update_entity(owner, self.checked(id, data)?, expected).await? {
            Revised::Applied(entity) => typed(entity).map(Revised::Applied),
            Revised::Stale(current) => Ok(Revised::Stale(current)),
        }
    }

    /// See [`EntityStore::delete_entity`].
    pub async fn delete(
        &self,
        owner: &Owner,
        id: &EntityId,
        expected: Revision,
    ) -> Result<Revised<()>> {
        let name = self.ask(owner, Access::Delete).await?;
        self.store.delete_entity(owner, name, id, expected).await
    }

    async fn ask(&self, owner: &Owner, access: Access) -> Result<&DefinitionName> {
        let name = self.definition.name();
        match self.authorizer.allows(owner, name, access).await? {
            true => Ok(name),
            false => Err(Error::denied(format_args!("{access:?} on this owner's `{name}`"))),
        }
    }

    fn checked(&self, id: EntityId, data: &T) -> Result<NewEntity> {
        let data = Json::encode(data)?;
        self.definition.validate(&data)?;
        // A NaN, say, is written as `null` and would never be read back.
        data.decode::<T>()?;
        Ok(NewEntity::new(self.definition.name().clone(), id, data))
    }
}

fn decode<T: DeserializeOwned>(entity: Entity) -> Result<TypedEntity<T>, Unreadable> {
    let Entity { id, data, revision, updated_at, .. } = entity;
    let data = data.decode().map_err(|error| Unreadable::new(id.as_str(), error.to_string()))?;
    Ok(TypedEntity { id, data, revision, updated_at })
}

fn typed<T: DeserializeOwned>(entity: Entity) -> Result<TypedEntity<T>> {
    Ok(decode(entity)?)
}

impl<S, T> fmt::Debug for Entities<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entities").field("definition", &self.definition).finish_non_exhaustive()
    }
}
