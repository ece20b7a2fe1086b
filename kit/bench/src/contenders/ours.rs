use std::ops::Deref;

use anyhow::Result;
use diesel_async::AsyncPgConnection;
use diesel_async::pooled_connection::deadpool::Pool;
use diesel_async::pooled_connection::{
    AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod,
};
use futures_util::future::try_join_all;
use storewright::runtime::RuntimeStore;
use storewright::sql::SqlStore;
use storewright_diesel::DieselStore;
use storewright_seaorm::SeaOrmStore;

use super::{Orm, models};
use crate::load::{self, EVENTS};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

pub async fn drain(scratch: &Scratch, orm: Orm, mapped: bool, batch: usize) -> Result<f64> {
    let url = &scratch.url;
    match (orm, mapped) {
        (Orm::SeaOrm, false) => run(scratch, SeaOrmStore::new(sea_orm(url).await?)?, batch).await,
        (Orm::SeaOrm, true) => {
            run(scratch, models::SeaMapped::new(sea_orm(url).await?)?, batch).await
        }
        (Orm::Diesel, false) => run(scratch, DieselStore::new(deadpool(url).await?)?, batch).await,
        (Orm::Diesel, true) => {
            run(scratch, models::DieselMapped::new(deadpool(url).await?)?, batch).await
        }
    }
}

async fn run(
    scratch: &Scratch,
    store: impl RuntimeStore + Deref<Target = SqlStore<'static>> + 'static,
    batch: usize,
) -> Result<f64> {
    for migration in store.plan().await? {
        scratch.client.batch_execute(&migration.up_sql()).await?;
    }
    store.migrate().await?;
    load::enqueue(&store, 0..EVENTS, load::spread).await?;
    scratch.settle().await?;
    load::drain(store, batch, EVENTS).await
}

async fn deadpool(url: &str) -> Result<Pool<AsyncPgConnection>> {
    let mut config = ManagerConfig::default();
    config.recycling_method = RecyclingMethod::Fast;
    let manager = AsyncDieselConnectionManager::new_with_config(url, config);
    let pool = Pool::builder(manager).max_size(CONNECTIONS as usize).build()?;
    try_join_all((0..CONNECTIONS).map(|_| pool.get())).await?;
    Ok(pool)
}
