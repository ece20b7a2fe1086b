use anyhow::Result;
use diesel_async::AsyncPgConnection;
use diesel_async::pooled_connection::deadpool::Pool;
use diesel_async::pooled_connection::{
    AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod,
};
use futures_util::future::try_join_all;
use storewright::sql::SqlStore;
use storewright_diesel::DieselStore;
use storewright_seaorm::SeaOrmStore;

use super::{Orm, chat_models, models};
use crate::load::{self, EVENTS};
use crate::server::{CONNECTIONS, Scratch, sea_orm};

/// Which of the store's tables are the app's own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tables {
    BuiltIn,
    MappedQueue,
    MappedMessages,
}

pub async fn drain(scratch: &Scratch, orm: Orm, tables: Tables, batch: usize) -> Result<f64> {
    let store = prepare(scratch, orm, tables).await?;
    load::enqueue(&store, 0..EVENTS, load::spread).await?;
    scratch.settle().await?;
    load::drain(store, batch, EVENTS).await
}

/// A store on a new pool, with its tables made.
pub async fn prepare(scratch: &Scratch, orm: Orm, tables: Tables) -> Result<SqlStore<'static>> {
    if tables == Tables::MappedMessages {
        scratch.client.batch_execute(&chat_models::schema()).await?;
    }
    let store = open(&scratch.url, orm, tables).await?;
    for statement in store.plan().await?.iter().flat_map(|step| &step.up) {
        scratch.client.batch_execute(statement).await?;
    }
    store.migrate().await?;
    Ok(store)
}

pub async fn open(url: &str, orm: Orm, tables: Tables) -> Result<SqlStore<'static>> {
    Ok(match orm {
        Orm::SeaOrm => {
            let db = sea_orm(url).await?;
            match tables {
                Tables::BuiltIn => (*SeaOrmStore::new(db)?).clone(),
                Tables::MappedQueue => (*models::SeaMapped::new(db)?).clone(),
                Tables::MappedMessages => (*chat_models::SeaChat::new(db)?).clone(),
            }
        }
        Orm::Diesel => {
            let pool = deadpool(url).await?;
            match tables {
                Tables::BuiltIn => (*DieselStore::new(pool)?).clone(),
                Tables::MappedQueue => (*models::DieselMapped::new(pool)?).clone(),
                Tables::MappedMessages => (*chat_models::DieselChat::new(pool)?).clone(),
            }
        }
    })
}

async fn deadpool(url: &str) -> Result<Pool<AsyncPgConnection>> {
    let mut config = ManagerConfig::default();
    config.recycling_method = RecyclingMethod::Fast;
    let manager = AsyncDieselConnectionManager::new_with_config(url, config);
    let pool = Pool::builder(manager).max_size(CONNECTIONS as usize).build()?;
    try_join_all((0..CONNECTIONS).map(|_| pool.get())).await?;
    Ok(pool)
}
