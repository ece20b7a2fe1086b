//! A table of each shape, and its model.

use crate::mapped::mapped;

pub const NODES: &str = "CREATE TABLE nodes (id SERIAL, room_id BIGINT NOT NULL, \
    parent_id BIGINT, child_id BIGINT, kind VARCHAR(9) NOT NULL, body LONGTEXT NOT NULL, \
    sent BIGINT NOT NULL, FOREIGN KEY (room_id) REFERENCES rooms (id), \
    FOREIGN KEY (parent_id) REFERENCES nodes (id), FOREIGN KEY (child_id) REFERENCES nodes (id));
    CREATE INDEX nodes_by_child ON nodes (room_id, child_id);
    INSERT INTO nodes (room_id, kind, body, sent) VALUES (1, 'SYSTEM', '', 0);";

mapped!(nodes "nodes" as messages(owner(user, via = rooms, column = user_id)) {
    id: i64 = (BigInt),
    #[storewright(conversation)]
    room_id: i64 = (BigInt),
    #[storewright(parent(root = "SYSTEM"))]
    parent_id: Option<i64> = (Nullable<BigInt>),
    #[storewright(child)]
    child_id: Option<i64> = (Nullable<BigInt>),
    #[storewright(role(user = "USER", assistant = "ASSISTANT", system = "SYSTEM"))]
    kind: String = (Text),
    #[storewright(content)]
    body: String = (Text),
    #[storewright(created_at, epoch = millis)]
    sent: i64 = (BigInt),
});

pub const ENTRIES: &str = "CREATE TABLE entries (id VARCHAR(36) PRIMARY KEY, \
    room_id BIGINT NOT NULL, previous_id VARCHAR(36), active BOOLEAN NOT NULL, \
    body LONGTEXT NOT NULL, created_at BIGINT NOT NULL, \
    FOREIGN KEY (previous_id) REFERENCES entries (id));";

mapped!(entries "entries" as messages(
    owner(user, via = rooms, column = user_id),
    visible(active = true)
) {
    id: String = (Text),
    #[storewright(conversation)]
    room_id: i64 = (BigInt),
    #[storewright(parent)]
    previous_id: Option<String> = (Nullable<Text>),
    active: bool = (Bool),
    #[storewright(content, shape(
        user = r#"{"from": "human", "parts": [{"kind": "text", "text": "{text}"}]}"#,
        assistant = r#"{"from": "ai", "parts": [{"kind": "text", "text": "{text}"}]}"#,
    ))]
    body: String = (Text),
    #[storewright(epoch = micros)]
    created_at: i64 = (BigInt),
});

/// A table whose rows say nothing of which branch is current.
macro_rules! tree {
    ($schema:ident, $table:ident $name:literal, $($branches:tt)*) => {
        pub const $schema: &str = concat!(
            "CREATE TABLE ", $name, " (id SERIAL, room_id BIGINT NOT NULL, parent_id BIGINT, \
             role VARCHAR(9) NOT NULL, body LONGTEXT NOT NULL);"
        );

        mapped!($table $name as messages(
            owner(user, via = rooms, column = user_id),
            branches($($branches)*)
        ) {
            id: i64 = (BigInt),
            #[storewright(conversation)]
            room_id: i64 = (BigInt),
            #[storewright(parent)]
            parent_id: Option<i64> = (Nullable<BigInt>),
            role: String = (Text),
            #[storewright(content)]
            body: String = (Text),
        });
    };
}

tree!(TWIGS, twigs "twigs", newest);
tree!(LEAVES, leaves "leaves", leaf = last_id);

/// Its times are whole seconds, and its ids are random.
pub const EXCHANGES: &str = "CREATE TABLE exchanges (id VARCHAR(36) PRIMARY KEY, \
    room_id BIGINT NOT NULL, inbox_id BIGINT NOT NULL, question LONGTEXT NOT NULL, \
    answer LONGTEXT NOT NULL, created_at BIGINT NOT NULL);";

mapped!(exchanges "exchanges" as messages(owner(user, via = rooms, column = user_id)) {
    id: String = (Text),
    #[storewright(conversation)]
    room_id: i64 = (BigInt),
    #[storewright(copy)]
    inbox_id: i64 = (BigInt),
    #[storewright(content)]
    question: String = (Text),
    #[storewright(answer, shape = r#"{"text": "{text}", "sources": []}"#)]
    answer: String = (Text),
    #[storewright(epoch = seconds)]
    created_at: i64 = (BigInt),
});

pub const TURNS: &str = "CREATE TABLE turns (room_id BIGINT NOT NULL, id INTEGER NOT NULL, \
    role VARCHAR(9) NOT NULL, body LONGTEXT NOT NULL CHECK (length(body) <= 800), \
    sent VARCHAR(30) NOT NULL, PRIMARY KEY (room_id, id));";

mapped!(turns "turns" as messages(owner(user, via = rooms, column = user_id)) {
    #[storewright(position(from = 0))]
    id: i32 = (Integer),
    #[storewright(conversation)]
    room_id: i64 = (BigInt),
    role: String = (Text),
    #[storewright(content, max_chars = 200)]
    body: String = (Text),
    #[storewright(created_at, like = "2026-01-31T09:30:00Z")]
    sent: String = (Text),
});

/// Kind 2 is an event. No foreign key ties a row to its room.
pub const NOTICES: &str = "CREATE TABLE notices (id SERIAL, user_id BIGINT NOT NULL, \
    room_id BIGINT NOT NULL, inbox_id BIGINT NOT NULL, kind INTEGER NOT NULL, sender_id BIGINT, \
    body LONGTEXT, created_at BIGINT NOT NULL);
    INSERT INTO notices (user_id, room_id, inbox_id, kind, body, created_at) VALUES \
    (7, 1, 5, 2, '<assigned>', 0), (7, 1, 5, 0, NULL, 0);";

mapped!(notices "notices" as messages(owner(user, via = rooms, column = user_id)) {
    id: i64 = (BigInt),
    #[storewright(owner)]
    user_id: i64 = (BigInt),
    #[storewright(conversation)]
    room_id: i64 = (BigInt),
    #[storewright(copy)]
    inbox_id: i64 = (BigInt),
    #[storewright(role(user = 0, assistant = 1, others = hidden))]
    kind: i32 = (Integer),
    #[storewright(copy(user = contact_id))]
    sender_id: Option<i64> = (Nullable<BigInt>),
    #[storewright(content)]
    body: Option<String> = (Nullable<Text>),
    #[storewright(epoch = seconds)]
    created_at: i64 = (BigInt),
});

pub const TEXTS: &str = "CREATE TABLE texts (id SERIAL, from_id BIGINT NOT NULL, \
    to_id BIGINT NOT NULL, body LONGTEXT NOT NULL, created_at BIGINT NOT NULL);";

mapped!(texts "texts" as messages(owner(user)) {
    id: i64 = (BigInt),
    #[storewright(sender)]
    from_id: i64 = (BigInt),
    #[storewright(recipient)]
    to_id: i64 = (BigInt),
    #[storewright(content)]
    body: String = (Text),
    #[storewright(epoch = millis)]
    created_at: i64 = (BigInt),
});
