//! Records for one owner and one queue.

use storewright::prelude::*;
use storewright::sql::SqlStore;
use storewright::{Result, Written};

pub fn owner() -> Owner {
    Owner::user("42").unwrap()
}

pub fn queue() -> QueueName {
    "mail".parse().unwrap()
}

pub fn item(conversation: &str, key: &str) -> NewItem {
    let payload = Json::new(format!("payload of {key}")).unwrap();
    NewItem::new(queue(), conversation.parse().unwrap(), key.parse().unwrap(), payload)
}

pub fn message(key: &str) -> NewMessage {
    NewMessage::new(key.parse().unwrap(), Role::User, Json::new(key).unwrap())
}

pub fn approval(key: &str, amount: u32) -> NewApproval {
    NewApproval::new(key.parse().unwrap(), "chat".parse().unwrap(), Json::new(amount).unwrap())
        .resume_on(ResumeOn::Nothing)
}

pub fn claim() -> ClaimRequest {
    ClaimRequest::new(queue(), "worker".parse().unwrap()).limit(Limit::MAX)
}

/// Enqueues an outbound item.
pub async fn send(store: &SqlStore<'_>, conversation: &str, key: &str) -> Result<Written<ItemId>> {
    store.enqueue_outbound(&owner(), item(conversation, key)).await
}

/// The outbox's pending items.
pub async fn pending(store: &SqlStore<'_>) -> Result<Page<Item>> {
    let query = ItemQuery::new(Direction::Outbound, queue(), ItemState::Pending);
    store.items(&owner(), query, PageRequest::first(Limit::MAX)).await
}

/// The messages of the conversation `chat`.
pub async fn history(store: &SqlStore<'_>) -> Page<Message> {
    let (chat, page) = ("chat".parse().unwrap(), PageRequest::first(Limit::MAX));
    store.messages(&owner(), &chat, Order::OldestFirst, page).await.unwrap()
}

/// Claims and completes all of the outbox, and returns the keys in the order they came.
pub async fn drain(store: &SqlStore<'_>) -> Vec<String> {
    let mut keys = Vec::new();
    loop {
        let claimed = store.claim(Direction::Outbound, claim()).await.unwrap().claimed;
        if claimed.is_empty() {
            return keys;
        }
        for claim in claimed {
            store.complete(&claim.lease).await.unwrap();
            keys.push(claim.item.key.unwrap().to_string());
        }
    }
}

pub fn sorted(mut keys: Vec<String>) -> Vec<String> {
    keys.sort();
    keys
}
