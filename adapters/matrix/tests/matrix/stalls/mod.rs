//! Whatever one conversation does, it delays only itself. These tests assert on what has happened
//! while a lock is still held, and not on how long it took.

mod bounds;
mod fences;
mod locks;
mod memory;
mod waits;

use std::time::Duration;

use storewright::Feature;
use storewright::prelude::*;
use storewright::sql::Options;
use storewright_matrix::Scratch;

use crate::app::{App, Stack, item, owner};

/// An app with schedules and tasks, on a pool of `size`.
async fn app(stack: Stack, size: u32, options: Options) -> App {
    let scratch = Scratch::new(stack.server).await;
    let pool =
        stack.pool(&scratch.url, size, options.enable(Feature::Schedules).enable(Feature::Tasks));
    let store = pool.store();
    store.migrate().await.unwrap();
    App { scratch, pool, store }
}

async fn receive(
    store: &impl QueueStore,
    conversation: &str,
    key: &str,
) -> storewright::Result<ItemId> {
    Ok(store.enqueue_inbound(&owner(), item(conversation, key)).await?.into_inner())
}

/// Waits for an inbound item to be done, and returns how many attempts that took.
async fn done(store: &impl QueueStore, id: ItemId) -> u16 {
    for _ in 0..1_200 {
        let item = store.item(Direction::Inbound, &owner(), id).await.unwrap().unwrap();
        if item.state == ItemState::Done {
            return item.attempts;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("the item was not served");
}
