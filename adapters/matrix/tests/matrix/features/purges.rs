//! A purge's limit under a plan that the suite meets only by chance.

use storewright::knowledge::{DefinitionName, EntityId, EntityStore, NewEntity};
use storewright::prelude::*;
use storewright::sql::Options;
use storewright::{Feature, Result};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_keeps_to_the_limit_when_it_expects_one_row() -> Result<()> {
    let scratch = Scratch::new(Server::Postgres).await;
    let store =
        SeaOrmStore::with_options(scratch.db.clone(), Options::new().enable(Feature::Entities))?;
    store.migrate().await?;
    let (owner, trip) = (Owner::user("1")?, DefinitionName::new("trip")?);
    for number in 0..6 {
        store
            .create_entity(
                &owner,
                NewEntity::new(trip.clone(), EntityId::generate(), Json::new(1)?),
            )
            .await?;
        if number == 0 {
            scratch.execute("ANALYZE storewright_entities").await;
        }
    }
    let purge = Purge::new(Scope::All, Timestamp::MAX).limit(Limit::new(2)?);
    assert_eq!(store.purge_entities(&trip, purge).await?, 2);
    assert_eq!(store.erase_entities(&owner, Limit::new(3)?).await?, 3);
    scratch.remove().await;
    Ok(())
}
