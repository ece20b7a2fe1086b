//! The book's listing for diesel-async, which needs a server.

use diesel::ExpressionMethods;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use storewright::prelude::*;
use storewright::worker::{Failure, Job, Worker};
use storewright_diesel::DieselStore;
use storewright_matrix::{AsyncPools, Scratch, Server};

use crate::app::{owner, queue};

diesel::table!(orders { id -> BigInt });

// ANCHOR: diesel_async
async fn place_order(job: Job<DieselStore>) -> Result<Turn, Failure> {
    let id: i64 = job.payload().decode()?;
    let order =
        storewright_diesel::app_write("order", async move |conn: &mut AsyncPgConnection| {
            diesel::insert_into(orders::table).values(orders::id.eq(id)).execute(conn).await?;
            Ok(())
        });
    job.turn().execute(order).reply("mail", "Your order is placed.").build()
}
// ANCHOR_END: diesel_async

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_deadpool_places_an_order_from_a_handler() -> storewright::Result<()> {
    let scratch = Scratch::new(Server::Postgres).await;
    let store = DieselStore::new(AsyncPgConnection::deadpool(&scratch.url, 1))?;
    scratch.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY)").await;
    store.migrate().await?;
    store.enqueue_event(&owner(), queue(), "chat", "event", 7).await?;
    assert_eq!(Worker::inbound(store, queue(), place_order).drain().await?.completed, 1);
    assert_eq!(scratch.column::<i64>("SELECT id FROM orders").await, [7]);
    scratch.remove().await;
    Ok(())
}
