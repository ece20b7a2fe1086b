//! What apps call things. All names here are in snake case.

use heck::ToSnakeCase;
use storewright::OwnerKind;

/// Other names for a role's column. A later line for it counts only if no earlier one matches.
const COLUMNS: &[(&str, &str)] = &[
    ("conversation", "conversation_id chat_id thread_id ticket_id dialog_id conv_id thread chat"),
    ("conversation", "session_id room_id channel_id session topic_id case_id"),
    ("conversation", "recipient recipient_id to to_number to_address destination"),
    ("role", "speaker author_role sender_role message_role author_type sender_type"),
    (
        "role",
        "from_customer from_user is_user is_human is_from_user from_agent from_bot is_bot is_ai is_assistant",
    ),
    ("role", "sender author direction who"),
    ("role", "kind type message_type source"),
    ("content", "body text message parts msg message_text contents"),
    ("metadata", "meta"),
    (
        "created_at",
        "created inserted_at created_on create_time created_time creation_time date_created",
    ),
    ("created_at", "timestamp sent_at posted_at ts time at"),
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
    ("user", "human customer visitor client contact inbound incoming in"),
    ("assistant", "ai bot agent model llm outbound outgoing out"),
    ("tool", "function tool_result"),
    ("pending", "queued new waiting open"),
    ("done", "sent completed complete processed succeeded success"),
    ("dead", "failed error"),
    ("cancelled", "canceled"),
    ("denied", "rejected"),
];

const OWNERS: &[(OwnerKind, &str)] = &[
    (OwnerKind::User, "user customer member person client contact visitor profile"),
    (
        OwnerKind::Installation,
        "installation tenant org organization organisation workspace team shop store company \
         account guild site project",
    ),
    (OwnerKind::Agent, "agent bot assistant"),
];

/// Parts of the names of columns that often hide a row.
const HIDING: &str = "is has deleted removed discarded trashed archived hidden private internal \
                      draft redacted spam visible visibility status state published done active \
                      moderated flagged revoked approved whisper";

fn has(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// Those of `items` that are most likely the role's `column`, by their names.
pub fn likeliest<'a, T>(column: &str, items: &[&'a T], name: fn(&T) -> &str) -> Vec<&'a T> {
    let own = [column.to_owned(), format!("{column}_id {column}_uuid {column}_json")];
    let others = COLUMNS.iter().filter(|(known, _)| *known == column).map(|(_, words)| *words);
    let named = |words: &str| {
        Vec::from_iter(items.iter().copied().filter(|item| has(words, &name(item).to_snake_case())))
    };
    let mut lines = own.iter().map(String::as_str).chain(others);
    lines.find_map(|words| Some(named(words)).filter(|found| !found.is_empty())).unwrap_or_default()
}

/// The one of `values` that stands for `label`.
pub fn label_among<'a>(label: &str, values: &'a [String]) -> Option<&'a String> {
    let others = LABELS.iter().filter(|(known, _)| *known == label).map(|(_, words)| *words);
    let mut words = [label].into_iter().chain(others.flat_map(str::split_whitespace));
    let exact = values.iter().find(|value| *value == label);
    exact.or_else(|| {
        words.find_map(|word| values.iter().find(|value| value.to_snake_case() == word))
    })
}

/// Who speaks when a column of this name is true.
pub fn speaker_if_true(column: &str) -> Option<&'static str> {
    let name = column.to_snake_case();
    let word =
        [name.strip_prefix("is_from_"), name.strip_prefix("from_"), name.strip_prefix("is_")];
    let word = [word.into_iter().flatten().next()?.to_owned()];
    ["user", "assistant"].into_iter().find(|speaker| label_among(speaker, &word).is_some())
}

/// The kind of owner that a column or a table of this name is about.
pub fn owner_kind(name: &str) -> Option<OwnerKind> {
    let name = name.to_snake_case();
    let stem = name.strip_suffix("_id").or(name.strip_suffix("_uuid")).unwrap_or(&name);
    let stem = stem.strip_prefix("auth_").or(stem.strip_prefix("app_")).unwrap_or(stem);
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

pub fn may_hide(column: &str) -> bool {
    let name = column.to_snake_case();
    // Before another word, as in `public_id`, it is about that thing and not the row.
    name.rsplit('_').next() == Some("public") || name.split('_').any(|part| has(HIDING, part))
}
