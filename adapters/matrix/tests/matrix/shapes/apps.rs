//! What the app of each shape sends to its database.

use super::models::*;
use super::{AppRow, Shape, functions};

impl AppRow<'_> {
    fn either<T>(&self, user: T, assistant: T) -> T {
        if self.is_users { user } else { assistant }
    }

    fn role(&self) -> &str {
        self.either("user", "assistant")
    }
}

pub const CHILD_POINTERS: Shape = Shape {
    schema: NODES,
    tables: &["nodes"],
    stores: nodes::STORES,
    read: "WITH RECURSIVE line (id, child_id, body, depth) AS ( \
             SELECT id, child_id, body, 0 FROM nodes WHERE room_id = 1 AND parent_id IS NULL \
             UNION ALL SELECT n.id, n.child_id, n.body, depth + 1 \
             FROM nodes n JOIN line ON n.id = line.child_id) \
           SELECT concat(id, '|', body) FROM line WHERE depth > 0 ORDER BY depth",
    insert: |row @ AppRow { text, after, .. }| {
        let (kind, sent) = (row.role().to_uppercase(), row.time.as_millisecond());
        format!(
            "INSERT INTO nodes (room_id, parent_id, kind, body, sent) \
             VALUES (1, COALESCE({after}, 1), '{kind}', '{text}', {sent}); \
             UPDATE nodes SET child_id = (SELECT id FROM (SELECT max(id) AS id FROM nodes) m) \
             WHERE id = COALESCE({after}, 1)"
        )
    },
    delete: |before, id, after| {
        format!(
            "UPDATE nodes SET parent_id = COALESCE({before}, 1) WHERE parent_id = {id}; \
             UPDATE nodes SET child_id = {after} WHERE child_id = {id}; \
             DELETE FROM nodes WHERE id = {id}"
        )
    },
    leave: Some(|_| "SELECT 1".to_owned()),
};

pub const FLAGGED_BRANCHES: Shape = Shape {
    schema: ENTRIES,
    tables: &["entries"],
    stores: entries::STORES,
    read: "SELECT concat(id, '|', body) FROM entries WHERE room_id = 1 AND active \
           AND body LIKE '%\"parts\"%' ORDER BY created_at",
    insert: |row @ AppRow { unique, text, after, .. }| {
        let (from, time) = (row.either("human", "ai"), row.time.as_microsecond());
        let body =
            format!(r#"{{"from": "{from}", "parts": [{{"kind": "text", "text": "{text}"}}]}}"#);
        format!("INSERT INTO entries VALUES ('{unique}', 1, {after}, TRUE, '{body}', {time})")
    },
    delete: |before, id, _| {
        format!(
            "UPDATE entries SET previous_id = {before} WHERE previous_id = {id}; \
             DELETE FROM entries WHERE id = {id}"
        )
    },
    leave: Some(|ids| format!("UPDATE entries SET active = FALSE WHERE id IN ({ids})")),
};

/// Follows the parents up from the row that `$leaf` selects.
macro_rules! upwards {
    ($table:literal, $leaf:literal) => {
        concat!(
            "WITH RECURSIVE line (id, parent_id, body) AS (SELECT id, parent_id, body FROM ",
            $table,
            " WHERE id = (",
            $leaf,
            ") UNION ALL SELECT t.id, t.parent_id, t.body FROM ",
            $table,
            " t JOIN line ON t.id = line.parent_id) SELECT concat(id, '|', body) FROM line ORDER BY id"
        )
    };
}

fn grow(table: &str, row @ AppRow { text, after, .. }: &AppRow<'_>) -> String {
    let values = format!("1, {after}, '{}', '{text}'", row.role());
    format!("INSERT INTO {table} (room_id, parent_id, role, body) VALUES ({values});")
}

fn prune(table: &str, before: &str, id: &str) -> String {
    format!(
        "UPDATE {table} SET parent_id = {before} WHERE parent_id = {id}; \
         DELETE FROM {table} WHERE id = {id};"
    )
}

pub const NEWEST_BRANCH: Shape = Shape {
    schema: TWIGS,
    tables: &["twigs"],
    stores: twigs::STORES,
    read: upwards!("twigs", "SELECT max(id) FROM twigs WHERE room_id = 1"),
    insert: |row| grow("twigs", row),
    delete: |before, id, _| prune("twigs", before, id),
    leave: Some(|_| "SELECT 1".to_owned()),
};

pub const NAMED_BRANCH: Shape = Shape {
    schema: LEAVES,
    tables: &["leaves"],
    stores: leaves::STORES,
    read: upwards!(
        "leaves",
        "SELECT COALESCE(last_id, (SELECT max(id) FROM leaves)) FROM rooms WHERE id = 1"
    ),
    insert: |row| {
        grow("leaves", row) + "UPDATE rooms SET last_id = (SELECT max(id) FROM leaves) WHERE id = 1"
    },
    delete: |before, id, _| {
        prune("leaves", before, id)
            + &format!("UPDATE rooms SET last_id = {before} WHERE last_id = {id}")
    },
    leave: Some(|_| "SELECT 1".to_owned()),
};

pub const QUESTION_AND_ANSWER: Shape = Shape {
    schema: EXCHANGES,
    tables: &["exchanges"],
    stores: exchanges::STORES,
    read: "SELECT concat(id, '|', question, answer) FROM exchanges \
           WHERE room_id = 1 AND inbox_id = 5 ORDER BY created_at",
    insert: |row @ AppRow { unique, text, .. }| {
        let ((question, answer), time) =
            (row.either((*text, ""), ("", text)), row.time.as_second());
        format!(
            "INSERT INTO exchanges VALUES ('{unique}', 1, 5, '{question}', '{{\"text\": \"{answer}\"}}', {time})"
        )
    },
    delete: |_, id, _| format!("DELETE FROM exchanges WHERE id = {id}"),
    leave: None,
};

pub const COUNTER_AND_TEXT_TIME: Shape = Shape {
    schema: TURNS,
    tables: &["turns"],
    stores: turns::STORES,
    read: "SELECT concat(id, '|', body) FROM turns WHERE room_id = 1 \
           AND sent LIKE '20__-__-__T__:__:__Z' ORDER BY id",
    insert: |row @ AppRow { text, time, .. }| {
        format!(
            "INSERT INTO turns SELECT 1, COALESCE(max(id) + 1, 0), '{}', '{text}', '{time}' \
             FROM turns WHERE room_id = 1",
            row.role(),
        )
    },
    delete: |_, id, _| format!("DELETE FROM turns WHERE room_id = 1 AND id = {id}"),
    leave: None,
};

pub const COPIES_AND_EVENTS: Shape = Shape {
    schema: NOTICES,
    tables: &["notices"],
    stores: notices::STORES,
    read: "SELECT concat(id, '|', body) FROM notices WHERE room_id = 1 AND inbox_id = 5 \
           AND body IS NOT NULL AND ((kind = 0 AND sender_id = 70) OR (kind = 1 AND sender_id IS NULL)) \
           ORDER BY created_at, id",
    insert: |row @ AppRow { text, .. }| {
        format!(
            "INSERT INTO notices (user_id, room_id, inbox_id, kind, sender_id, body, created_at) \
             VALUES (7, 1, 5, {}, '{text}', {})",
            row.either("0, 70", "1, NULL"),
            row.time.as_second(),
        )
    },
    delete: |_, id, _| format!("DELETE FROM notices WHERE id = {id}"),
    leave: None,
};

pub const PAIR_OF_PEOPLE: Shape = Shape {
    schema: TEXTS,
    tables: &["texts"],
    stores: texts::STORES,
    read: "SELECT concat(id, '|', body) FROM texts \
           WHERE (from_id = 7 AND to_id = 1) OR (from_id = 1 AND to_id = 7) ORDER BY created_at",
    insert: |row @ AppRow { text, .. }| {
        let (people, time) = (row.either("7, 1", "1, 7"), row.time.as_millisecond());
        format!(
            "INSERT INTO texts (from_id, to_id, body, created_at) VALUES ({people}, '{text}', {time})"
        )
    },
    delete: |_, id, _| format!("DELETE FROM texts WHERE id = {id}"),
    leave: None,
};

pub const WRITTEN_BY_A_FUNCTION: Shape = Shape {
    schema: functions::SCHEMA,
    tables: &["pieces", "heads"],
    stores: functions::STORES,
    read: "SELECT concat(h.id, '|', body) FROM heads h JOIN pieces ON head_id = h.id \
           WHERE room_id = 1 AND inbox_id = 5 ORDER BY place",
    insert: |row @ AppRow { unique, text, .. }| {
        format!(
            "INSERT INTO heads SELECT {unique}, 1, 5, '{}', COALESCE(max(place), 0) + 1 FROM heads; \
             INSERT INTO pieces VALUES ({unique}, '{text}')",
            row.role(),
        )
    },
    delete: |_, id, _| {
        format!("DELETE FROM pieces WHERE head_id = {id}; DELETE FROM heads WHERE id = {id}")
    },
    leave: None,
};
