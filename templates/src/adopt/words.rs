//! What apps call things. All names here are in snake case.

use heck::ToSnakeCase;
use storewright::OwnerKind;

/// Other names for a role's column. A later line for it counts only if no earlier one matches.
const COLUMNS: &[(&str, &str)] = &[
    (
        "conversation",
        "conversation_id chat_id thread_id ticket_id dialog_id conv_id convo_id thread chat",
    ),
    ("conversation", "chat_session_id dialogue_id discussion_id chat_room_id chatroom_id"),
    ("conversation", "session_id room_id channel_id session topic_id case_id"),
    ("conversation", "recipient recipient_id to to_number to_address destination"),
    ("role", "speaker author_role sender_role message_role author_type sender_type"),
    (
        "role",
        "from_customer from_user is_user is_human is_from_user from_agent from_bot is_bot is_ai is_assistant \
         is_created_by_user from_me is_from_me outgoing is_outgoing incoming is_incoming",
    ),
    ("role", "sender author direction who"),
    ("role", "kind type message_type msg_type source"),
    ("content", "body text message parts msg message_text contents"),
    ("content", "raw_message raw payload data blocks message_json message_data message_body value"),
    (
        "question",
        "query question prompt user_message user_input user_query user_text input request",
    ),
    (
        "answer",
        "response reply completion output bot_response bot_reply ai_response assistant_message",
    ),
    (
        "answer",
        "bot_message ai_message assistant_response assistant_text response_text answer_text",
    ),
    (
        "position",
        "sequence_number sequence seq seq_no seq_num sequence_no ordinal sort_order order_index",
    ),
    (
        "position",
        "message_index message_number message_order turn_index turn_number idx index order pos",
    ),
    ("position", "turn rank sort number num n serial"),
    (
        "parent",
        "parent_message_id parent_msg_id previous_message_id prev_message_id previous_id prev_id",
    ),
    ("parent", "previous prev parent_message predecessor_id"),
    (
        "child",
        "latest_child_message_id latest_child_id active_child_id current_child_id selected_child_id",
    ),
    ("child", "next_message_id next_id child_message_id next"),
    (
        "leaf",
        "current_node current_node_id current_message_id current_leaf_id active_leaf_id head_id",
    ),
    ("leaf", "head_message_id active_message_id leaf_message_id current_leaf_message_id tip_id"),
    ("sender", "from_id from_user_id from_user sender_user_id from from_number author_id author"),
    ("sender", "created_by created_by_id posted_by sent_by user_id"),
    ("recipient", "to_id to_user_id to_user receiver_id receiver recipient_user_id to to_number"),
    ("metadata", "meta"),
    (
        "created_at",
        "created inserted_at created_on create_time created_time creation_time date_created",
    ),
    ("created_at", "created_timestamp time_created time_sent created_date date_sent"),
    ("created_at", "timestamp sent sent_at posted_at ts time at"),
    ("updated_at", "updated modified_at modified updated_on update_time last_modified"),
    ("payload", "data body args message content"),
    ("provider_message_id", "provider_sid provider_id message_sid external_id sid"),
    ("state", "status"),
    ("tool", "tool_name"),
    ("result", "output"),
    ("revision", "version lock_version rev"),
    ("definition", "kind type entity_type"),
    ("value", "data payload body"),
    ("data", "value payload body"),
];

/// Other values for a name in a column of labels.
const LABELS: &[(&str, &str)] = &[
    ("system", "developer"),
    ("user", "human customer visitor client contact inbound incoming in question prompt"),
    ("assistant", "ai bot agent model llm api outbound outgoing out answer response"),
    ("tool", "function tool_result"),
    ("pending", "queued new waiting open"),
    ("done", "sent completed complete processed succeeded success"),
    ("dead", "failed error"),
    ("cancelled", "canceled"),
    ("denied", "rejected"),
];

const OWNERS: &[(OwnerKind, &str)] = &[
    (OwnerKind::User, "user customer member person client contact visitor profile end_user"),
    (
        OwnerKind::Installation,
        "installation tenant org organization organisation workspace team shop store company \
         account guild site project",
    ),
    (OwnerKind::Agent, "agent bot assistant"),
];

/// What can follow the name of a time.
const UNITS: &str = "ms millis us micros ns s sec secs unix epoch utc iso";

/// Words in the names of flags that hide a row when they are set, and in values that hide one.
const HIDING: &str = "deleted removed discarded trashed archived hidden private internal draft \
                      redacted spam revoked whisper superseded abandoned inactive retracted unsent";

/// The same for flags that hide a row when they are not set.
const SHOWING: &str = "active visible current selected published done approved";

/// Values that say that a row is no message.
const EVENTS: &str = "event activity notification notice log audit note status info join joined \
                      leave left assignment assigned typing system_event status_change";

fn has(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// Those of `items` that are most likely the role's `column`, by their names.
pub fn likeliest<'a, T>(column: &str, items: &[&'a T], name: fn(&T) -> &str) -> Vec<&'a T> {
    let own = [column.to_owned(), format!("{column}_id {column}_uuid {column}_json")];
    let plain = |item: &T| {
        let name = name(item).to_snake_case();
        let unit = name.rsplit_once('_').filter(|(_, last)| has(UNITS, last));
        unit.map_or(name.clone(), |(stem, _)| stem.to_owned())
    };
    let others = COLUMNS.iter().filter(|(known, _)| *known == column).map(|(_, words)| *words);
    let named =
        |words: &str| Vec::from_iter(items.iter().copied().filter(|item| has(words, &plain(item))));
    let mut lines = own.iter().map(String::as_str).chain(others);
    lines.find_map(|words| Some(named(words)).filter(|found| !found.is_empty())).unwrap_or_default()
}

/// The one of `values` that stands for `label`.
pub fn label_among<'a>(label: &str, values: &'a [String]) -> Option<&'a String> {
    let others = LABELS.iter().filter(|(known, _)| *known == label).map(|(_, words)| *words);
    let mut words = [label].into_iter().chain(others.flat_map(str::split_whitespace));
    let exact = values.iter().find(|value| *value == label);
    exact.or_else(|| words.find_map(|word| values.iter().find(|value| bare(value) == word)))
}

/// A label without the part that only says that it is one, as in `HumanMessage` or `ROLE_USER`.
fn bare(label: &str) -> String {
    let label = label.to_snake_case();
    Vec::from_iter(label.split('_').filter(|part| !has("message msg role", part))).join("_")
}

/// The word for the assistant that goes with this one for the user, in the same letter case.
pub fn counterpart(user: &str) -> Option<String> {
    let pairs =
        [("user", "Assistant"), ("human", "Ai"), ("inbound", "Outbound"), ("incoming", "Outgoing")];
    let (_, other) = pairs.iter().find(|(known, _)| known.eq_ignore_ascii_case(user))?;
    Some(match (user == user.to_lowercase(), user == user.to_uppercase()) {
        (true, _) => other.to_lowercase(),
        (_, true) => other.to_uppercase(),
        _ => (*other).to_owned(),
    })
}

/// Who speaks when a column of this name is true.
pub fn speaker_if_true(column: &str) -> Option<&'static str> {
    let name = column.to_snake_case();
    let word = [name.rsplit('_').next()?.to_owned()];
    ["user", "assistant"].into_iter().find(|speaker| label_among(speaker, &word).is_some())
}

/// The kind of owner that a column or a table of this name is about.
pub fn owner_kind(name: &str) -> Option<OwnerKind> {
    let name = name.to_snake_case();
    let stem = name.strip_suffix("_id").or(name.strip_suffix("_uuid")).unwrap_or(&name);
    let stem = ["auth_", "app_", "owner_", "from_"]
        .iter()
        .find_map(|it| stem.strip_prefix(it))
        .unwrap_or(stem);
    let forms = [stem, stem.trim_end_matches('s'), &stem.replace("ies", "y")];
    let known = OWNERS.iter().find(|(_, words)| forms.iter().any(|form| has(words, form)));
    known.map(|(kind, _)| *kind)
}

/// Whether a column of this name says that it has the owner, of whatever kind.
pub fn is_owner(column: &str) -> bool {
    has("owner owner_id owned_by", &column.to_snake_case())
}

/// Whether a conversation of this name has several people in it.
pub fn is_shared(conversation: &str) -> bool {
    conversation.to_snake_case().split('_').any(|part| has("ticket room channel case topic", part))
}

pub fn is_id(column: &str) -> bool {
    column.to_snake_case().ends_with("_id")
}

fn has_part(words: &str, name: &str) -> bool {
    name.to_snake_case().split('_').any(|part| has(words, part))
}

/// Whether the name says outright that the column has the owner.
pub fn says_owner(column: &str) -> bool {
    has_part("owner owned", column)
}

/// Whether a flag of this name shows its row when it is set, if it has a say in that.
pub fn shows_if_set(column: &str) -> Option<bool> {
    let is_about_the_row = !is_id(column) && !has_part("by reason count", column);
    let shows = has_part(SHOWING, column) || column.to_snake_case().ends_with("public");
    (is_about_the_row && (shows || has_part(HIDING, column))).then_some(shows)
}

/// Whether a row with this value is hidden, or is no message.
pub fn hides(value: &str) -> bool {
    has_part(HIDING, value) || has(EVENTS, &value.to_snake_case())
}

/// Whether a column or a JSON member of this name has one of a few words that a program chose.
pub fn holds_labels(name: &str) -> bool {
    let labels = "type kind role status state source mode format visibility category direction \
                  channel currency locale lang language model provider version object speaker";
    !is_id(name) && has_part(labels, name)
}

/// Whether a value looks like such a word, and not like what a person wrote.
pub fn is_label(value: &str) -> bool {
    value.len() <= 32 && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c))
}

pub fn is_a_measure(column: &str) -> bool {
    has_part("count tokens token price cost latency duration size length score total ms", column)
}

/// Whether a time of this name is of something else than the writing of its row.
pub fn is_a_later_time(column: &str) -> bool {
    has_part("updated modified edited read seen expires delivered", column)
        || has_part(HIDING, column)
}

pub fn is_of_a_job(column: &str) -> bool {
    has_part("attempts retries locked lock run scheduled worker handler job status state", column)
}

/// How surely a table of this name has messages.
pub fn message_table_rank(table: &str) -> usize {
    let name = table.to_snake_case();
    let last = name
        .split('_')
        .rfind(|part| !part.trim_start_matches('v').chars().all(|c| c.is_ascii_digit()));
    let ranks = [
        "turns exchanges comments posts entries history interactions",
        "replies msgs message messages",
    ];
    ranks.iter().rposition(|words| last.is_some_and(|last| has(words, last))).map_or(0, |at| at + 1)
}
