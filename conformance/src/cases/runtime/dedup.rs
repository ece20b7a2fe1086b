use storewright::prelude::*;

use super::Cx;
use crate::harness::*;

pub(super) async fn one_of_racing_enqueues_is_new(cx: &Cx) -> Outcome {
    let owner = cx.owner().await?;
    let (queue, conversation) = (QueueName::new(cx.unique_name())?, cx.conversation(&owner).await?);
    let enqueue = async |store: &(dyn RuntimeStore + 'static), round: usize, _| {
        let key = Key::new(round.to_string())?;
        let item = NewItem::new(queue.clone(), conversation.clone(), key, Json::new("hi")?);
        Ok(store.enqueue_inbound(&owner, item).await?)
    };
    for answers in cx.race(ROUNDS, enqueue).await? {
        single("one enqueue is new", answers.iter().filter(|answer| answer.is_new()))?;
    }
    Ok(())
}
