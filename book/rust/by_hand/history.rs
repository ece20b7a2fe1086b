use serde::{Deserialize, Serialize};
use storewright::prelude::*;
use storewright::{Result, async_trait};

use super::RedbStore;
use super::kv::{Path, Record, Tx, number, path};

// ANCHOR: row
#[derive(Serialize, Deserialize)]
pub struct MessageRow {
    owner: Owner,
    conversation: ConversationId,
    key: Key,
    place: u64,
    message: Message,
}

impl Record for MessageRow {
    fn path(&self) -> Path {
        path(&[&"message", &self.owner, &self.conversation, &self.key])
    }

    fn indexes(&self) -> Vec<Path> {
        vec![path(&[&"messages", &self.owner, &self.conversation, &number(self.place)])]
    }
}

pub fn append(
    tx: &mut Tx,
    owner: &Owner,
    conversation: &ConversationId,
    new: &NewMessage,
) -> Result<Written<Message>> {
    if let Some(first) =
        tx.get::<MessageRow>(&path(&[&"message", owner, conversation, &new.key]))?
    {
        return Ok(Written::Existing(first.message));
    }
    let newest = tx.scan::<MessageRow>(&thread(owner, conversation))?.next_back().transpose()?;
    let row = MessageRow {
        owner: owner.clone(),
        conversation: conversation.clone(),
        key: new.key.clone(),
        place: tx.next_number()?,
        message: new.to_message(newest.map_or(tx.now, |row| row.message.created_at.max(tx.now))),
    };
    tx.put(&row)?;
    Ok(Written::New(row.message))
}
// ANCHOR_END: row

#[async_trait]
impl HistoryStore for RedbStore {
    async fn append_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        messages: Batch<NewMessage>,
    ) -> Result<Vec<Written<Message>>> {
        let (owner, conversation) = (owner.clone(), conversation.clone());
        self.step(move |tx| messages.iter().map(|m| append(tx, &owner, &conversation, m)).collect())
            .await
    }

    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>> {
        let thread = thread(owner, conversation);
        self.step(move |tx| tx.page(&thread, order, &page, |row: MessageRow| Ok(Some(row.message))))
            .await
    }

    async fn trim_messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        keep: u32,
    ) -> Result<u64> {
        let thread = thread(owner, conversation);
        self.step(move |tx| {
            let (mut trim, mut newest_first) =
                (Trim::new(keep), tx.scan::<MessageRow>(&thread)?.rev());
            while !trim.is_settled()
                && let Some(row) = newest_first.next()
            {
                trim.pass(&row?.message);
            }
            drop(newest_first);
            let surplus = tx.count(&thread)? - trim.kept() as u64;
            for _ in 0..surplus {
                tx.first::<MessageRow>(&thread)?.map_or(Ok(()), |oldest| tx.remove(&oldest))?;
            }
            Ok(surplus)
        })
        .await
    }
}

fn thread(owner: &Owner, conversation: &ConversationId) -> Path {
    path(&[&"messages", owner, conversation])
}
