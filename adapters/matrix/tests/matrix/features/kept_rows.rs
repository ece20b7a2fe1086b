//! No erasure says that it is done while a trigger or a policy keeps a row of the app's table.

use storewright::__private::roles::TableDef;
use storewright::prelude::*;
use storewright::{Error, Feature, Result, Stores};
use storewright_matrix::Server;

use super::models::SeaOrmApp;
use super::planted::{self, id};
use crate::site::Site;

fn mapped() -> impl Iterator<Item = (String, Feature)> {
    TableDef::all_mappable()
        .filter_map(|role| Some((format!("app_{}", role.name), role.feature()?)))
}

async fn planted(site: &Site, owner: &Owner) -> Result<Stores> {
    site.scratch.share_pgvector().await;
    let store = SeaOrmApp::new(site.scratch.db.clone())?;
    site.up(&store.plan().await?).await;
    store.migrate().await?;
    let stores = store.stores().build()?;
    planted::plant(&stores, owner, "mark").await.map(|()| stores)
}

/// Repeats the erasure of one optional store until it returns 0.
async fn erase(stores: &Stores, feature: Feature, owner: &Owner) -> Result<()> {
    macro_rules! batch {
        ($($store:ident $erase:ident)*) => {
            match feature.name() {
                $(stringify!($store) => stores.$store()?.$erase(owner, Limit::MAX).await?,)*
                other => panic!("`{other}` is not listed"),
            }
        };
    }
    while batch!(
        sessions erase_sessions checkpoints erase_checkpoints loops erase_loops crumbs erase_crumbs
        task_runs erase_task_runs graph erase_graph documents erase_documents
        blackboard erase_blackboard entities erase_entities facts erase_facts skills erase_skills
        capabilities erase_capabilities schedules erase_schedules tasks erase_tasks
        sandboxes erase_sandboxes connections erase_connections secrets erase_secrets
        traces erase_traces usage erase_usage snapshots erase_snapshots quality erase_quality
    ) > 0
    {}
    Ok(())
}

#[track_caller]
fn assert_refused(erased: Result<()>, table: &str) {
    assert!(matches!(erased, Err(Error::Conflict(_))), "{table}: {erased:?}");
}

async fn keep(site: &Site, table: &str) {
    site.execute(&format!(
        "DROP TRIGGER IF EXISTS keep;
        CREATE TRIGGER keep BEFORE DELETE ON {table} BEGIN SELECT RAISE(IGNORE); END"
    ))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_trigger_fails_each_stores_own_erasure_and_the_owners() -> Result<()> {
    let site = Site::empty(Server::Sqlite).await;
    let stores = planted(&site, &Owner::user("first")?).await?;
    for (table, feature) in mapped() {
        let owner = Owner::user(&table)?;
        planted::plant(&stores, &owner, "mark").await?;
        keep(&site, &table).await;
        assert_refused(erase(&stores, feature, &owner).await, &table);
        assert_refused(stores.erase_owner(&owner).await, &table);
        site.execute("DROP TRIGGER keep").await;
        stores.erase_owner(&owner).await?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_trigger_fails_the_erasure_of_a_conversation() -> Result<()> {
    let (site, owner) = (Site::empty(Server::Sqlite).await, Owner::user("7")?);
    let stores = planted(&site, &owner).await?;
    for table in ["app_schedules", "app_checkpoints", "app_loops", "app_sessions"] {
        keep(&site, table).await;
        let erasure = Erasure::conversation(owner.clone(), id("it"));
        assert_refused(stores.runtime().erase(&erasure).await.map(drop), table);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_policy_that_comes_after_the_start_fails_each_stores_own_erasure() -> Result<()>
{
    let (site, owner) = (Site::empty(Server::Postgres).await, Owner::user("7")?);
    planted(&site, &owner).await?;
    let (role, schema) = (format!("{}_app", site.scratch.name), &site.scratch.name);
    site.execute(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'test'; GRANT USAGE ON SCHEMA {schema} TO {role};
        GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO {role}"
    ))
    .await;
    let mut url = url::Url::parse(&site.scratch.url).unwrap();
    url.set_username(&role).and(url.set_password(Some("test"))).unwrap();
    let stores = SeaOrmApp::connect(url.as_str()).await?.stores().build()?;
    assert!(stores.sessions()?.session(&owner, &id("it")).await?.is_some());
    for (table, feature) in mapped() {
        site.execute(&format!("ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")).await;
        assert_refused(erase(&stores, feature, &owner).await, &table);
        site.execute(&format!("ALTER TABLE {table} DISABLE ROW LEVEL SECURITY")).await;
    }
    stores.close().await;
    site.execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}")).await;
    site.remove().await;
    Ok(())
}
