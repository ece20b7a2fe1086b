//! `within`: the store inside the app's own transaction.

mod aborts;
mod isolation;
mod listings;

use storewright::prelude::*;
use storewright::sql::SqlStore;

use crate::app::*;

on_stacks!(all:
    an_order_and_its_message_commit_or_roll_back_together,
    a_whole_turn_commits_or_rolls_back_with_the_transaction,
    a_duplicate_or_a_refusal_leaves_the_transaction_usable,
    a_connection_in_no_transaction_is_refused
);

// The pool has one connection, so the store's first call can use none but the transaction's.
async fn an_order_and_its_message_commit_or_roll_back_together(stack: Stack) {
    let app = stack.app(1).await;
    for (id, commits) in [(1, false), (2, true)] {
        let mut transaction = app.pool.begin(None).await;
        transaction.order(id).await;
        assert!(send(&transaction.within(), "chat", "receipt").await.unwrap().is_new());
        assert_eq!(pending(&transaction.within()).await.unwrap().records.len(), 1);
        assert!(app.outbox().await.is_empty(), "others see it before the commit");
        if commits { transaction.commit() } else { transaction.rollback() }.await.unwrap();
    }
    assert_eq!(app.orders().await, [2]);
    assert_eq!(drain(&app.store).await, ["receipt"]);
    app.remove().await;
}

/// Writes through every trait of the runtime store, and checks that none of it was there.
async fn whole_turn(store: &SqlStore<'_>) -> storewright::Result<()> {
    let owner = owner();
    let lease = store.claim(Direction::Inbound, claim()).await?.claimed.remove(0).lease;
    let input = Json::new("input")?.digest();
    let call = ToolCall::new("chat".parse()?, "run".parse()?, "1".parse()?, "pay".parse()?, input);
    assert!(matches!(store.begin_tool_step(&owner, &call).await?, Begun::Fresh(_)));
    assert!(matches!(store.save_tool_step(&owner, &call, Json::new(1)?).await?, Saved::Won(_)));
    assert!(store.append_message(&owner, &call.conversation, message("ask")).await?.is_new());
    let asked = store.request_approval(&owner, approval("refund", 5)).await?;
    assert!(asked.is_new());
    store.decide_approval(&owner, asked.get().id, Decision::approve("ann".parse()?)).await?;
    let turn = Turn::new().append(message("answer"))?.send(item("chat", "reply"))?;
    assert!(matches!(store.commit_turn(&lease, turn).await?, TurnOutcome::Committed(_)));
    Ok(())
}

async fn a_whole_turn_commits_or_rolls_back_with_the_transaction(stack: Stack) {
    let app = stack.app(1).await;
    let event = app.store.enqueue_inbound(&owner(), item("chat", "event")).await.unwrap();
    for (commits, state, messages) in [(false, ItemState::Pending, 0), (true, ItemState::Done, 2)] {
        let mut transaction = app.pool.begin(None).await;
        whole_turn(&transaction.within()).await.unwrap();
        if commits { transaction.commit() } else { transaction.rollback() }.await.unwrap();
        let event = app.store.item(Direction::Inbound, &owner(), *event.get()).await.unwrap();
        assert_eq!(event.unwrap().state, state);
        assert_eq!(history(&app.store).await.records.len(), messages);
    }
    assert_eq!(drain(&app.store).await, ["reply"]);
    app.remove().await;
}

async fn a_duplicate_or_a_refusal_leaves_the_transaction_usable(stack: Stack) {
    let app = stack.app(1).await;
    let first = send(&app.store, "chat", "first").await.unwrap().into_inner();
    app.store.request_approval(&owner(), approval("refund", 5)).await.unwrap();
    app.store.enqueue_inbound(&owner(), item("chat", "event")).await.unwrap();
    let lease = app.store.claim(Direction::Inbound, claim()).await.unwrap().claimed.remove(0).lease;
    // An index of the app's own, so that the database itself refuses a write.
    app.scratch.execute("CREATE UNIQUE INDEX one_run ON storewright_approvals (run)").await;

    let mut transaction = app.pool.begin(None).await;
    transaction.order(1).await;
    {
        let store = transaction.within();
        assert_eq!(send(&store, "chat", "first").await.unwrap(), Written::Existing(first));
        let turn = Turn::new().append(message("undone")).unwrap();
        let turn = turn.request_approval(approval("refund", 500)).unwrap();
        assert_fails!(store.commit_turn(&lease, turn).await, Conflict, "");
        let in_run = |key| approval(key, 1).run("run".parse().unwrap());
        store.request_approval(&owner(), in_run("a")).await.unwrap();
        assert_fails!(
            store.request_approval(&owner(), in_run("b")).await,
            Conflict,
            "unique index"
        );
        store.complete(&lease).await.unwrap();
        assert_fails!(store.commit_turn(&lease, Turn::new()).await, LeaseLost, "");
        assert_fails!(store.migrate().await, Invalid, "transaction");
        send(&store, "chat", "second").await.unwrap();
    }
    transaction.order(2).await;
    transaction.commit().await.unwrap();

    assert_eq!(app.orders().await, [1, 2]);
    assert_eq!(history(&app.store).await.records, []);
    assert_eq!(drain(&app.store).await, ["first", "second"]);
    app.remove().await;
}

async fn a_connection_in_no_transaction_is_refused(stack: Stack) {
    let app = stack.app(1).await;
    let mut transaction = app.pool.begin(None).await;
    transaction.execute("ROLLBACK").await.unwrap();
    let outcome = send(&transaction.within(), "chat", "stray").await;
    assert_fails!(outcome, TransactionAborted, "in no transaction");
    assert!(app.outbox().await.is_empty());
    drop(transaction);
    app.remove().await;
}

mod shared {
    use sea_orm::TransactionTrait;
    use storewright_seaorm::SeaOrmStore;

    use super::*;

    on_stacks!(seaorm: handles_on_one_transaction_take_turns);

    async fn handles_on_one_transaction_take_turns(stack: Stack) {
        let app = stack.app(1).await;
        let store = SeaOrmStore::new(app.scratch.db.clone()).unwrap();
        let transaction = app.scratch.db.begin().await.unwrap();
        let own = async |key| send(&store.within(&transaction), "chat", key).await.unwrap();
        tokio::join!(own("a"), own("b"), own("c"));
        transaction.commit().await.unwrap();
        assert_eq!(sorted(drain(&app.store).await), ["a", "b", "c"]);
        app.remove().await;
    }
}
