//! Compares a store with the query by which an app shows a conversation.

use serde_json::{Value, json};
use storewright::runtime::{HistoryStore, NewMessage, Order, Role};
use storewright::{Batch, ConversationId, Json, Limit, Owner, PageRequest};

use crate::FixtureResult;

/// One row of an app's query, with each cell as text.
pub type AppRow = Vec<Option<String>>;

const QUESTION: &str = "The new question.";
const ANSWER: &str = "The new answer.";
const CALL: &str = "a_call_that_no_user_may_see";
const RESULT: &str = "A result that no user may see.";

/// Checks that the agent reads what the app shows, before and after a turn with a tool call.
///
/// The suite proves that a store reads what it wrote. This proves that its mapping is right for the
/// app. First write up to 900 messages to `conversation` as the app does, hidden ones and abandoned
/// branches among them. `texts` are their words, oldest first, and none may contain another.
/// `app` runs the app's own query, which may list the newest row first or last.
pub async fn compare_with_app(
    store: &impl HistoryStore,
    owner: &Owner,
    conversation: &ConversationId,
    texts: &[&str],
    app: impl AsyncFn() -> FixtureResult<Vec<AppRow>>,
) -> FixtureResult {
    let texts = [texts, &[QUESTION, CALL, RESULT, ANSWER]].concat();
    let agent = async || {
        let all = PageRequest::first(Limit::MAX);
        let page = store.messages(owner, conversation, Order::OldestFirst, all).await?;
        if let Some(row) = page.unreadable.first() {
            return Err(format!("the store cannot read a row of the app's: {row:?}").into());
        }
        let contents = page.records.iter().map(|it| vec![Some(it.content.as_text().to_owned())]);
        FixtureResult::Ok(found(&texts, contents))
    };
    let (old_rows, old) = (app().await?, agent().await?);
    is_shown("before the turn", &texts, &old, &old_rows)?;

    let turn = [
        (Role::User, json!(QUESTION)),
        (Role::Assistant, json!({"tool_calls": [{"name": CALL}]})),
        (Role::Tool, json!(RESULT)),
        (Role::Assistant, json!(ANSWER)),
    ];
    let mut messages = Vec::new();
    for (number, (role, content)) in turn.into_iter().enumerate() {
        messages.push(NewMessage::new(
            format!("compared/{number}").parse()?,
            role,
            Json::new(content)?,
        ));
    }
    store.append_messages(owner, conversation, Batch::new(messages)?).await?;

    let (rows, read) = (app().await?, agent().await?);
    let whole = [&old[..], &[QUESTION, CALL, RESULT, ANSWER]].concat();
    if read != whole {
        return Err(
            format!("after the turn the agent should read {whole:?}, and reads {read:?}").into()
        );
    }
    is_shown("after the turn", &texts, &[&old[..], &[QUESTION, ANSWER]].concat(), &rows)?;
    have_one_form(&having(&old, &rows), &having(&[QUESTION, ANSWER], &rows))
}

/// Those of `texts` that `rows` have, each where it first comes.
fn found<'t>(texts: &[&'t str], rows: impl Iterator<Item = AppRow>) -> Vec<&'t str> {
    let mut found = Vec::new();
    for row in rows {
        let new =
            Vec::from_iter(texts.iter().filter(|text| has(&row, text) && !found.contains(*text)));
        found.extend(new);
    }
    found
}

fn has(row: &AppRow, text: &str) -> bool {
    row.iter().flatten().any(|cell| cell.contains(text))
}

fn having<'r>(texts: &[&str], rows: &'r [AppRow]) -> Vec<&'r AppRow> {
    rows.iter().filter(|row| texts.iter().any(|text| has(row, text))).collect()
}

fn is_shown(when: &str, texts: &[&str], expected: &[&str], rows: &[AppRow]) -> FixtureResult {
    let shown = found(texts, rows.iter().cloned());
    if shown == expected || found(texts, rows.iter().rev().cloned()) == expected {
        return Ok(());
    }
    Err(format!("{when} the app's query shows {shown:?}, and by what the agent reads it should show {expected:?}").into())
}

/// An app that maps over an array fails on a string, whatever its words.
fn have_one_form(old: &[&AppRow], new: &[&AppRow]) -> FixtureResult {
    let form = |cell: &String| match serde_json::from_str(cell) {
        Ok(Value::Array(_)) => "a JSON array",
        Ok(Value::Object(_)) => "a JSON object",
        Ok(Value::String(_)) => "a JSON string",
        _ => "a plain value",
    };
    for (column, cell) in new.iter().flat_map(|row| row.iter().enumerate()) {
        let theirs =
            Vec::from_iter(old.iter().filter_map(|row| row.get(column)?.as_ref()).map(form));
        if let Some((ours, usual)) = cell.as_ref().map(form).zip(theirs.first())
            && !theirs.contains(&ours)
        {
            let column = column + 1;
            return Err(format!("column {column} of the app's query has {usual} in the app's rows, and {ours} in the store's").into());
        }
    }
    Ok(())
}
