use storewright::knowledge::*;

use super::prelude::*;

storewright::__entity_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewEntity| new.data = without_nul(&new.data)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .create_entity(async |s, owner, mut new| {
                new.data = blank();
                s.create_entity(owner, new).await
            })
            .create_entity(async |s, owner, new| s.create_entity(owner, new).await),
        Flaw::new(Law::KeyExact, "ignores an id's case")
            .change_argument::<EntityId>(lower_case)
            .change_argument(|new: &mut NewEntity| lower_case(&mut new.id)),
        Flaw::new(Law::EntityUnique, "a creation returns what exists")
            .also(Law::ModelAgrees)
            .create_entity(async |s, owner, new| {
                match s.entity(owner, &new.definition, &new.id).await? {
                    Some(stored) => Ok(stored),
                    None => s.create_entity(owner, new).await,
                }
            }),
        Flaw::new(Law::EntityUnique, "the look for the id races").create_entity(
            async |s, owner, new| {
                if s.entity(owner, &new.definition, &new.id).await?.is_none() {
                    gap();
                    return overwrite(s, owner, new).await;
                }
                s.create_entity(owner, new).await
            },
        ),
        Flaw::new(Law::EntityDefinition, "has one definition")
            .change_argument(|name: &mut DefinitionName| *name = id("trip"))
            .change_argument(|new: &mut NewEntity| new.definition = id("trip")),
        Flaw::new(Law::EntityRevision, "a delete ignores the revision")
            .also(Law::ModelAgrees)
            .delete_entity(async |s, owner, definition, id, at| {
                let current = s.entity(owner, definition, id).await?.map(|it| it.revision);
                s.delete_entity(owner, definition, id, current.unwrap_or(at)).await
            }),
        Flaw::new(Law::EntityRevision, "compares only the count of writes").update_entity(
            async |s, owner, new, at| {
                let current =
                    s.entity(owner, &new.definition, &new.id).await?.map(|it| it.revision);
                s.update_entity(
                    owner,
                    new,
                    current.filter(|it| count(*it) == count(at)).unwrap_or(at),
                )
                .await
            },
        ),
        Flaw::new(Law::EntityRevision, "the check races").update_entity(
            async |s, owner, new, at| {
                let current =
                    s.entity(owner, &new.definition, &new.id).await?.map(|it| it.revision);
                if current != Some(at) {
                    return Ok(Revised::Stale(current));
                }
                gap();
                overwrite(s, owner, new).await.map(Revised::Applied)
            },
        ),
    ]
}

async fn overwrite(s: &MemoryStore, owner: &Owner, new: NewEntity) -> Result<Entity> {
    let created = s.create_entity(owner, new.clone()).await;
    while created.is_err()
        && let Some(stored) = s.entity(owner, &new.definition, &new.id).await?
    {
        if let storewright::Revised::Applied(written) =
            s.update_entity(owner, new.clone(), stored.revision).await?
        {
            return Ok(written);
        }
    }
    created
}
