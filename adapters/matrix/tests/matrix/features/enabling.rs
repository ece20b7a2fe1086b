//! An optional store has tables only where it is enabled.

use sea_orm::TransactionTrait;
use storewright::knowledge::{BlackboardStore, NewEntry};
use storewright::prelude::*;
use storewright::sql::Options;
use storewright::{Error, Feature, Result};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::{SeaOrmStore, SqlStore, Store};

#[derive(Store)]
#[storewright(features(blackboard))]
struct WithBlackboard(SqlStore);

#[derive(Store)]
struct Plain(SqlStore);

async fn put(store: &impl BlackboardStore) -> Result<()> {
    let entry = NewEntry::new("k".parse()?, Json::new(1)?);
    store.put_entry(&Owner::user("1")?, &"run".parse()?, entry).await.map(drop)
}

async fn tables(scratch: &Scratch) -> Vec<String> {
    scratch.column("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name").await
}

#[tokio::test]
async fn sqlite_enabling_a_store_adds_only_its_tables() -> Result<()> {
    let scratch = Scratch::new(Server::Sqlite).await;
    let plain = SeaOrmStore::new(scratch.db.clone())?;
    plain.migrate().await?;
    let before = tables(&scratch).await;
    let error = put(&plain).await.unwrap_err();
    assert!(matches!(error, Error::NotConfigured(_)) && error.to_string().contains("`blackboard`"));

    let store = WithBlackboard::new(scratch.db.clone())?;
    let error = put(&store).await.unwrap_err();
    assert!(matches!(error, Error::SchemaMismatch(_)), "{error}");
    store.migrate().await?;
    put(&store).await?;
    let mut added = tables(&scratch).await;
    added.retain(|table| !before.contains(table));
    assert_eq!(added, ["storewright_blackboard"]);

    scratch.execute("DROP TABLE storewright_blackboard").await;
    assert_eq!(plain.check().await?.problems, []);
    assert_eq!(store.check().await?.problems.len(), 1);
    Ok(())
}

#[tokio::test]
async fn sqlite_a_write_within_rolls_back_with_the_app() -> Result<()> {
    let scratch = Scratch::new(Server::Sqlite).await;
    let store = WithBlackboard::new(scratch.db.clone())?;
    store.migrate().await?;
    let count = || scratch.column::<i64>("SELECT count(*) FROM storewright_blackboard");
    for commits in [false, true] {
        let transaction = scratch.db.begin().await.unwrap();
        put(&store.within(&transaction)).await?;
        if commits { transaction.commit().await } else { transaction.rollback().await }.unwrap();
        assert_eq!(count().await, [i64::from(commits)]);
    }
    Ok(())
}

#[tokio::test]
async fn sqlite_options_cannot_enable_what_a_derived_store_does_not_list() {
    let scratch = Scratch::new(Server::Sqlite).await;
    let options = Options::new().enable(Feature::Blackboard);
    let error = Plain::with_options(scratch.db.clone(), options).err().unwrap();
    assert!(error.to_string().contains("`features(blackboard)`"), "{error}");
}

/// Whether a type implements `BlackboardStore`: an inherent constant wins where its bound holds.
macro_rules! has_blackboard {
    ($store:ty) => {{
        #[allow(dead_code)]
        trait No {
            const HAS: bool = false;
        }
        struct Probe<T: ?Sized>(std::marker::PhantomData<T>);
        impl<T: ?Sized> No for Probe<T> {}
        #[allow(dead_code)]
        impl<T: BlackboardStore + ?Sized> Probe<T> {
            const HAS: bool = true;
        }
        <Probe<$store>>::HAS
    }};
}

#[test]
fn a_derived_store_has_exactly_the_traits_that_it_lists() {
    use storewright::sql::Within;
    let listed = [has_blackboard!(WithBlackboard), has_blackboard!(Within<'_, WithBlackboard>)];
    let others =
        [has_blackboard!(Plain), has_blackboard!(Within<'_, Plain>), has_blackboard!(SqlStore)];
    assert_eq!((listed, others), ([true; 2], [false; 3]));
}
