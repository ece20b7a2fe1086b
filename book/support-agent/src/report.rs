//! Prints what the story left behind, and fails if a count is wrong.

use storewright::prelude::*;

use crate::Result;
use crate::app::AppStore;
use crate::outside::{ANSWERS, MAIL, REFUNDS};

pub async fn read_back(
    store: &AppStore,
    customer: &Owner,
    ticket: &ConversationId,
    run: &RunId,
) -> Result {
    let history = store.recent_messages(customer, ticket, Window::default()).await?.messages;
    for Message { role, content, .. } in &history {
        println!("   {role:<9} {content}");
    }
    let steps = store.tool_steps(customer, run, PageRequest::default()).await?.records;
    let results: Vec<_> =
        steps.iter().filter_map(|step| Some((&step.call.name, step.result.as_ref()?))).collect();
    for (name, result) in &results {
        println!("   step      {name} gave {result}");
    }
    let events = done(store, customer, Direction::Inbound, "support").await?;
    for Item { id, attempts, .. } in &events {
        println!("   event     {id} was done at attempt {attempts}");
    }
    let sent = done(store, customer, Direction::Outbound, "mail").await?;
    for Receipt { message_id, .. } in sent.iter().filter_map(|item| item.receipt.as_ref()) {
        println!("   receipt   {message_id}");
    }

    let query = ApprovalQuery::new(ApprovalState::Approved);
    let approved = store.approvals(customer, query, PageRequest::default()).await?.records;
    let foreign = store.recent_messages(&Owner::user("2")?, ticket, Window::default()).await?;
    let refunds = REFUNDS.lock().await;
    let counts = [
        ("messages: two of the app's, two new, and not the private note", history.len(), 4),
        ("of them shown to another customer", foreign.messages.len(), 0),
        ("events: the webhook and the approval's outcome", events.len(), 2),
        ("approval granted", approved.len(), 1),
        ("steps saved", results.len(), 2),
        ("answer from the model", ANSWERS.lock().await.len(), 1),
        ("refund made", refunds.len(), 1),
        ("dollars refunded", refunds.values().map(|refund| refund.dollars).sum(), 25),
        ("reply in the outbox", sent.len(), 1),
        ("reply sent", MAIL.lock().await.len(), 1),
    ];
    println!();
    for (what, count, expected) in counts {
        println!("{count:>5} {what}");
        if count != expected {
            return Err(format!("the last count should be {expected}").into());
        }
    }
    Ok(())
}

async fn done(
    store: &AppStore,
    customer: &Owner,
    direction: Direction,
    queue: &str,
) -> Result<Vec<Item>> {
    let query = ItemQuery::new(direction, queue.parse()?, ItemState::Done);
    Ok(store.items(customer, query, PageRequest::default()).await?.records)
}
