//! A conversation's summary and state go with its session.

use storewright::sessions::Cleanup;

use super::Cx;
use super::chat::Chat;
use crate::cases::common::prelude::*;
use crate::cases::sessions::SessionsAndRuntime;
use crate::harness::Stop;

pub(super) async fn a_sessions_summary_and_state_go_with_it(cx: &Cx) -> Outcome {
    let (stores, owner) = scene(cx).await?;
    let (store, sessions) =
        (stores.get::<dyn RuntimeStore>()?, stores.get::<dyn SessionsAndRuntime>()?);
    if !(store.supports(Extension::Summaries).await? && store.supports(Extension::State).await?) {
        return Err(Stop::Inapplicable("the store does not support summaries and state"));
    }
    let mut chats = Vec::new();
    for _ in 0..3 {
        let chat = Chat::new(cx, &owner).await?;
        let said = ["a", "b"].map(|key| NewMessage::new(id(key), Role::User, json(key)));
        store.append_messages(&owner, &chat.id, Batch::new(said)?).await?;
        let older =
            store.left_out_messages(&owner, &chat.id, Window::newest(Limit::ONE), Limit::ONE);
        let through = exactly_one("a message is left out", older.await?)?.through;
        let turn = Turn::new().summarize(&through, json("a"))?.set_state(json(1), None)?;
        store.commit_turn(&chat.lease, turn).await?;
        // The summary is then all that is left of its message.
        store.trim_messages(&owner, &chat.id, 1).await?;
        chats.push(chat.id);
    }
    let has = async |chat| {
        let summary = store.history_summary(&owner, chat).await?;
        Ok::<_, Error>((summary.is_some(), store.conversation_state(&owner, chat).await?.is_some()))
    };
    sessions.delete_session(&owner, &chats[0]).await?;
    equal("a deleted session has neither", has(&chats[0]).await?, (false, false))?;
    equal("another session keeps both", has(&chats[1]).await?, (true, true))?;

    let waiting = NewItem::new(id(cx.unique_name()), chats[2].clone(), id("k"), json("hi"));
    store.enqueue_inbound(&owner, waiting).await?;
    cx.pass().await;
    sessions.clean_up_sessions(Cleanup::new(&owner, cx.short())?).await?;
    equal("an idle session that is cleaned up has neither", has(&chats[1]).await?, (false, false))?;
    equal("one that is in use keeps both", has(&chats[2]).await?, (true, true))
}
