//! An agent that restocks warehouses, and keeps its purchase orders in a table of the app's.
//!
//! Each stock report is one turn. It opens an order or raises the open one, and tells the supplier,
//! in one commit. `cargo run --example restocking` uses a temporary SQLite file.

use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use storewright::prelude::*;
use storewright::worker::{Failure, Job, Worker};
use storewright_matrix::{Scratch, Server};

use self::purchase_order::Model as PurchaseOrder;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How many of each product a warehouse should have.
const FULL_SHELF: i32 = 100;

const SCHEMA: &str = "CREATE TABLE purchase_orders (id INTEGER PRIMARY KEY, warehouse TEXT NOT NULL,
    number TEXT NOT NULL, product TEXT NOT NULL, quantity INTEGER NOT NULL, is_open BOOLEAN NOT NULL)";

mod purchase_order {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "purchase_orders")]
    #[storewright(records, index(by_product, filter(product, is_open)))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(owner(agent))]
        pub warehouse: String,
        #[storewright(key)]
        pub number: String,
        pub product: String,
        pub quantity: i32,
        pub is_open: bool,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Clone, storewright_seaorm::Store)]
#[storewright(records(PurchaseOrder))]
struct AppStore(storewright_seaorm::SqlStore);

#[derive(Serialize, Deserialize)]
struct StockReport {
    product: String,
    on_hand: i32,
}

async fn restock(job: Job<AppStore>) -> std::result::Result<Turn, Failure> {
    let StockReport { product, on_hand } = job.payload().decode()?;
    let quantity = FULL_SHELF.saturating_sub(on_hand);
    let open = PurchaseOrder::by_product(&product, true);
    let open = job.store().records().page(job.owner(), open, PageRequest::default()).await?;
    let turn = match open.records.first() {
        Some(order) if order.quantity >= quantity => return job.turn().build(),
        // If a clerk changes the order meanwhile, the commit is refused and this runs again.
        Some(order) => job.turn().update(order, &PurchaseOrder { quantity, ..order.clone() }),
        None => job.turn().create(&PurchaseOrder {
            id: 0,
            warehouse: job.owner().id().to_owned(),
            number: format!("PO-{}", job.item().id),
            product: product.clone(),
            quantity,
            is_open: true,
        }),
    };
    turn.send("suppliers", format!("Please send {quantity} {product} in all.")).build()
}

#[tokio::main]
async fn main() -> Result {
    let scratch = Scratch::new(Server::Sqlite).await;
    scratch.db.execute_unprepared(SCHEMA).await?;
    let store = AppStore::new(scratch.db.clone())?;
    // An app would review these indexes, and put them in a migration of its own.
    for statement in store.plan().await?.iter().flat_map(|step| &step.up) {
        println!("{statement}");
        scratch.db.execute_unprepared(statement).await?;
    }
    store.migrate().await?;

    let (north, south) = (Owner::agent("north")?, Owner::agent("south")?);
    // The second report is delivered twice.
    for (warehouse, report, product, on_hand) in [
        (&north, "1", "bolts", 40),
        (&north, "2", "bolts", 15),
        (&north, "2", "bolts", 15),
        (&south, "1", "bolts", 90),
    ] {
        let stock = StockReport { product: product.to_owned(), on_hand };
        store.enqueue_event(warehouse, "stock", product, report, stock).await?;
    }
    Worker::inbound(store.clone(), "stock".parse()?, restock).drain().await?;

    for (warehouse, expected) in [(&north, 85), (&south, 10)] {
        let open = PurchaseOrder::by_product("bolts", true);
        let open = store.records().page(warehouse, open, PageRequest::default()).await?;
        let [order] = &open.records[..] else { return Err("there should be one order".into()) };
        println!("{warehouse} has ordered {} {}", order.quantity, order.product);
        if order.quantity != expected {
            return Err(format!("it should have ordered {expected}").into());
        }
    }
    Ok(())
}
