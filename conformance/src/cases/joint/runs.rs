//! What a run's records in the optional stores owe to its events and approvals.

use storewright::knowledge::{BlackboardStore, NewEntry};
use storewright::sessions::CrumbStore;

use super::Cx;
use super::chat::Chat;
use crate::cases::checkpoints::CheckpointsAndHistory;
use crate::cases::common::prelude::*;

pub(super) async fn a_waiting_run_keeps_its_blackboard(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (store, chat) = (stores.get::<dyn BlackboardStore>()?, Chat::new(cx, &owner).await?);
    let (execution, key) = (id(chat.run.as_str()), id::<Key>("plan"));
    store
        .put_entry(&owner, &execution, NewEntry::new(key.clone(), json(1)).lifetime(cx.short()))
        .await?;
    let approval = chat.wait().await?;
    cx.pass().await;
    equal("no purge takes it", store.purge_entries(Purge::new(&owner, Timestamp::MAX)).await?, 0)?;
    like!("it outlasts its lifetime", store.entry(&owner, &execution, &key).await?, Some(_))?;
    only(store.entries(&owner, &execution, first(9)).await?)?;
    chat.runtime.cancel_approval(&owner, approval).await?;
    equal("until the run is over", store.entry(&owner, &execution, &key).await?, None)
}

pub(super) async fn a_waiting_run_keeps_its_crumbs(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (store, chat) = (stores.get::<dyn CrumbStore>()?, Chat::new(cx, &owner).await?);
    chat.stream(1, "asking").await?;
    let (approval, purge) = (chat.wait().await?, Purge::new(&owner, Timestamp::MAX));
    equal("no purge takes them", store.purge_crumbs(purge.clone()).await?, 0)?;
    equal("a reader gets all", chat.read(0).await?, "asking")?;
    chat.runtime.cancel_approval(&owner, approval).await?;
    if let Some(checkpoints) = stores.find::<dyn CheckpointsAndHistory>() {
        // Neither another run's checkpoint nor another owner's keeps them.
        Chat::new(cx, &owner).await?.suspend(&*checkpoints).await?;
        if cx.profile.single_owner().is_none() {
            Chat { owner: cx.other_owner().await?, ..chat.clone() }.suspend(&*checkpoints).await?;
        }
    }
    equal("until the run is over", store.purge_crumbs(purge).await?, 1)
}

pub(super) async fn a_retrys_answer_withdraws_the_first(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let mut chat = Chat::new(cx, &owner).await?;
    chat.stream(1, "It ships ").await?;
    chat.stream(2, "on Mon").await?;
    chat.retry().await?;
    let last = stores.get::<dyn CrumbStore>()?.last_crumb(&owner, &chat.run).await?;
    chat.stream(last + 1, "It was ").await?;
    chat.stream(4, "refunded.").await?;
    for seen in [1, 2] {
        like!(
            "a reader of the first answer is told to start over",
            chat.read(seen).await,
            Err(Error::Gone(_))
        )?;
    }
    equal("it then gets only the second", chat.read(0).await?, "It was refunded.")?;
    equal("a reader of the second goes on", chat.read(3).await?, "refunded.")
}

pub(super) async fn a_retry_may_repeat_the_first_answer(cx: &Cx) -> Outcome {
    let mut chat = Chat::new(cx, &cx.owner().await?).await?;
    chat.stream(1, "It ships ").await?;
    chat.retry().await?;
    chat.stream(1, "It ships ").await?;
    chat.stream(2, "on Monday.").await?;
    equal("a reader goes on", chat.read(1).await?, "on Monday.")
}
