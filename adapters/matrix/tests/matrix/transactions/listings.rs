//! The listings of the book's page on transactions.

use diesel::prelude::*;
use diesel_async::{AsyncConnection, AsyncPgConnection};
use sea_orm::{ConnectionTrait, DatabaseConnection, TransactionTrait};
use storewright::prelude::*;
use storewright_diesel::{DieselStore, block_on};
use storewright_matrix::{AsyncPools, Scratch, Server, r2d2};
use storewright_seaorm::SeaOrmStore;

use crate::app::{item, owner};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ORDERS: &str = "CREATE TABLE orders (id BIGINT PRIMARY KEY)";

diesel::table!(orders { id -> BigInt });

// ANCHOR: seaorm
async fn place_order(db: &DatabaseConnection, store: &SeaOrmStore, receipt: NewItem) -> Result {
    let transaction = db.begin().await?;
    transaction.execute_unprepared("INSERT INTO orders VALUES (1)").await?;
    store.within(&transaction).enqueue_outbound(&owner(), receipt).await?;
    Ok(transaction.commit().await?)
}
// ANCHOR_END: seaorm

mod asynchronous {
    use diesel_async::RunQueryDsl;

    use super::{AsyncConnection, AsyncPgConnection, DieselStore, ExpressionMethods, Result};
    use super::{NewItem, QueueStoreExt, orders, owner};

    #[rustfmt::skip]
// ANCHOR: diesel_async
pub async fn place_order(
    conn: &mut AsyncPgConnection,
    store: &DieselStore,
    receipt: NewItem,
) -> Result {
    conn.transaction(async |conn| {
        diesel::insert_into(orders::table).values(orders::id.eq(1)).execute(conn).await?;
        store.within(conn).enqueue_outbound(&owner(), receipt).await?;
        Ok(())
    })
    .await
}
    // ANCHOR_END: diesel_async
}

// ANCHOR: diesel
fn place_order_now(conn: &mut SqliteConnection, store: &DieselStore, receipt: NewItem) -> Result {
    conn.immediate_transaction(|conn| {
        diesel::insert_into(orders::table).values(orders::id.eq(1)).execute(conn)?;
        block_on(store.within(conn).enqueue_outbound(&owner(), receipt))?;
        Ok(())
    })
}
// ANCHOR_END: diesel

async fn assert_placed(scratch: Scratch) {
    let both = "SELECT id FROM orders, (SELECT 1 FROM storewright_outbound) receipts";
    assert_eq!(scratch.column::<i64>(both).await, [1]);
    scratch.remove().await;
}

#[tokio::test]
async fn sqlite_seaorm_places_an_order() -> Result {
    let scratch = Scratch::new(Server::Sqlite).await;
    let store = SeaOrmStore::new(scratch.db.clone())?;
    scratch.execute(ORDERS).await;
    store.migrate().await?;
    place_order(&scratch.db, &store, item("chat", "receipt")).await?;
    assert_placed(scratch).await;
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_deadpool_places_an_order() -> Result {
    let scratch = Scratch::new(Server::Postgres).await;
    let pool = AsyncPgConnection::deadpool(&scratch.url, 1);
    let store = DieselStore::new(pool.clone())?;
    scratch.execute(ORDERS).await;
    store.migrate().await?;
    // Spawned, to show that the future is `Send`.
    let placing = tokio::spawn(async move {
        asynchronous::place_order(&mut *pool.get().await?, &store, item("chat", "receipt")).await
    });
    placing.await??;
    assert_placed(scratch).await;
    Ok(())
}

#[test]
fn sqlite_r2d2_places_an_order_with_no_runtime() -> Result {
    let folder = tempfile::tempdir()?;
    let pool = r2d2::<SqliteConnection>(&folder.path().join("app.db").to_string_lossy(), 2);
    let store = DieselStore::new(pool.clone())?;
    let mut conn = pool.get()?;
    diesel::sql_query(ORDERS).execute(&mut conn)?;
    block_on(store.migrate())?;
    place_order_now(&mut conn, &store, item("chat", "receipt"))?;
    assert!(place_order_now(&mut conn, &store, item("chat", "again")).is_err());
    assert_eq!(block_on(crate::app::drain(&store)), ["receipt"]);
    block_on(store.close());
    Ok(())
}
