//! Tool calls: telling them from what customers see, and what they repeat of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::Json;
use crate::runtime::{Message, Role};
use crate::types::{JsonView, Token};

/// Past these sizes nothing is compared, and any edit of a row retires the calls beside it.
const ROW_BYTES: usize = 8 << 10;
const CALL_BYTES: usize = 64 << 10;
const MOST_QUOTES: usize = 256;
/// A shorter word says too little to be worth redacting.
const SHORTEST_QUOTE: usize = 3;

/// For each of `messages`, whether it is a tool's result or a call to one.
pub(super) fn tool_traffic(messages: &[Message]) -> Vec<bool> {
    let mut awaits_result = false;
    let backwards = messages.iter().rev().map(|message| {
        let has_call = has_call(message.content.view());
        // The assistant's message ahead of a result is its call, in whatever form.
        awaits_result = match message.role {
            Role::Tool => true,
            Role::Assistant => awaits_result,
            _ => has_call,
        };
        awaits_result || has_call
    });
    let mut traffic: Vec<_> = backwards.collect();
    traffic.reverse();
    traffic
}

/// Whether `content` has a call or a result in one of the forms that models' clients use.
pub(super) fn has_call(content: JsonView<'_>) -> bool {
    let names_tool = |name: &str| {
        let name = name.to_ascii_lowercase();
        name.starts_with("tool") || name.ends_with("-tool") || name.starts_with("function")
    };
    let is_call = |(key, member): (Cow<'_, str>, JsonView<'_>)| match &*key {
        _ if member.is_null() || member.is_empty_array() => false,
        "type" | "content_type" => member.as_str().is_some_and(|kind| names_tool(&kind)),
        "content" | "parts" => has_call(member),
        key => names_tool(key) || key == "arguments",
    };
    content.items().any(has_call) || content.members().any(is_call)
}

/// All the text in `content`, in lower case, unless it is too long to search for quotes.
pub(super) fn searchable(content: &Json) -> Option<String> {
    (content.as_text().len() <= ROW_BYTES).then(|| text_of(content))
}

/// Adds to `quotes` the words of `call` that `row` has too.
pub(super) fn add_quotes(quotes: &mut Option<Vec<String>>, row: Option<&str>, call: &Message) {
    let values = || [&call.content].into_iter().chain(&call.metadata);
    let is_small = values().map(|json| json.as_text().len()).sum::<usize>() <= CALL_BYTES;
    *quotes = quotes.take().zip(row.filter(|_| is_small)).and_then(|(known, row)| {
        let text: String = values().map(text_of).collect();
        let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric()).collect();
        let shared = words.into_iter().filter(|it| it.len() >= SHORTEST_QUOTE && row.contains(it));
        let all: BTreeSet<_> = shared.map(str::to_owned).chain(known).collect();
        (all.len() <= MOST_QUOTES).then(|| Vec::from_iter(all))
    });
}

/// Whether an edited `row` still has every word that the calls beside it quote.
pub(super) fn still_has(row: Option<&str>, quotes: Option<&[String]>) -> bool {
    quotes.is_some_and(|all| all.iter().all(|quote| row.is_some_and(|row| row.contains(quote))))
}

fn text_of(json: &Json) -> String {
    let text = |token| match token {
        Token::String(text) => Some(text.to_lowercase() + " "),
        Token::Number(number) => Some(format!("{number} ")),
        _ => None,
    };
    json.view().tokens().filter_map(text).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::runtime::MessageId;

    fn message(role: Role, content: Value) -> Message {
        let content = Json::new(content).unwrap();
        Message::new(MessageId::generate(), role, content, jiff::Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn a_call_is_known_by_its_form_or_by_the_result_that_follows_it() {
        let said = [
            (Role::User, json!("Where is it?"), false),
            (Role::Assistant, json!("track(4471)"), true),
            (Role::Tool, json!("in transit"), true),
            (Role::Assistant, json!({"content": "Soon.", "tool_calls": []}), false),
            (Role::User, json!([{"type": "text", "text": "tools?"}]), false),
            (
                Role::Assistant,
                json!([{"type": "text", "text": "Wait"}, {"type": "tool_use"}]),
                true,
            ),
            (Role::User, json!([{"type": "tool_result"}]), true),
            (Role::System, json!("Be brief."), false),
            (Role::Assistant, json!({"name": "refund", "arguments": "{}"}), true),
        ];
        let messages = said.clone().map(|(role, content, _)| message(role, content));
        assert_eq!(tool_traffic(&messages), said.map(|(.., is_traffic)| is_traffic));
    }

    #[test]
    fn an_edit_matters_only_if_it_removes_what_a_call_repeats() {
        let call =
            message(Role::Assistant, json!({"card": 41114111, "name": "Zoë", "op": "charge"}));
        let mut quotes = Some(Vec::new());
        add_quotes(&mut quotes, Some("zoë here, my card is 41114111"), &call);
        assert_eq!(quotes.as_deref().unwrap(), ["41114111", "zoë"]);
        assert!(still_has(Some("hi, zoë here, card 41114111"), quotes.as_deref()));
        assert!(!still_has(Some("zoë here, my card is ****"), quotes.as_deref()));
        add_quotes(&mut quotes, None, &call);
        assert!(!still_has(Some("zoë 41114111"), quotes.as_deref()));
    }
}
