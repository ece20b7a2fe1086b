//! Each table with an untouched entity or `table!`, as a generator writes them, and a separate
//! struct that maps it.

use std::sync::atomic::{AtomicI64, Ordering};

use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql};
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::BigInt;
use storewright::sql::Fill;

use crate::mapped::mapped;

pub const NOTES: &str = "CREATE TABLE notes (id SERIAL, owner KEYTEXT NOT NULL, \
    thread KEYTEXT NOT NULL, role KEYTEXT NOT NULL, body LONGTEXT NOT NULL, sent BIGINT NOT NULL);
    INSERT INTO notes (owner, thread, role, body, sent) VALUES ('user:1', 't', 'user', 'Hi', 1500);";

mapped!(notes "notes" as messages() {
    id: i64 = (BigInt),
    owner: String = (Text),
    #[storewright(conversation)]
    thread: String = (Text),
    role: String = (Text),
    #[storewright(content)]
    body: String = (Text),
    #[storewright(created_at, epoch = millis)]
    sent: i64 = (BigInt),
    key: Option<String> = (Nullable<Text>),
    seq: i64 = (BigInt),
    overflow: Option<String> = (Nullable<Text>),
});

/// Its ids are the app's to make, and unique only within a thread.
pub const POSTS: &str = "CREATE TABLE posts (id BIGINT NOT NULL, thread KEYTEXT NOT NULL, \
    author VARCHAR(5) NOT NULL CHECK (author IN ('human', 'bot')), body LONGTEXT NOT NULL, \
    status VARCHAR(9) NOT NULL DEFAULT 'sent', deleted BOOLEAN, created_at BIGINT NOT NULL, \
    updated_at BIGINT NOT NULL, PRIMARY KEY (thread, id));
    INSERT INTO posts VALUES (1, 'a', 'human', 'read', 'read', NULL, 1, 1), \
    (2, 'a', 'bot', 'draft', 'draft', NULL, 2, 2), (3, 'a', 'bot', 'sent', 'sent', FALSE, 3, 3), \
    (4, 'a', 'human', 'deleted', 'sent', TRUE, 4, 4), (5, 'a', 'bot', 'note', 'internal', NULL, 5, 5), \
    (1, 'b', 'human', 'other', 'sent', NULL, 1, 1);";

mapped!(posts "posts" as messages(
    owner(agent, only = "bot"),
    hidden(status = "draft", status = "internal", deleted = true),
    internal(status = "internal"),
    trim_app_rows
) {
    #[storewright(fill = super::super::snowflake)]
    id: i64 = (BigInt),
    #[storewright(conversation)]
    thread: String = (Text),
    #[storewright(role(user = "human", assistant = "bot", system = "bot", tool = "bot"))]
    author: String = (Text),
    #[storewright(content)]
    body: String = (Text),
    #[storewright(default)]
    status: String = (Text),
    deleted: Option<bool> = (Nullable<Bool>),
    #[storewright(epoch = micros)]
    created_at: i64 = (BigInt),
    #[storewright(fill = super::super::written_at)]
    updated_at: i64 = (BigInt),
    key: Option<String> = (Nullable<Text>),
    seq: i64 = (BigInt),
    overflow: Option<String> = (Nullable<Text>),
});

fn snowflake(_: &Fill<'_>) -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(1 << 60);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn written_at(record: &Fill<'_>) -> i64 {
    record.time("created_at").unwrap().as_microsecond()
}

pub const FRAMES: &str = "CREATE TABLE frames (id SERIAL, account INTEGER NOT NULL, \
    room BIGINT NOT NULL, speaker VARCHAR(80) NOT NULL, data BYTES NOT NULL, nanos BIGINT NOT NULL);";

mapped!(frames "frames" as messages(internal, no_overflow) {
    id: i64 = (BigInt),
    #[storewright(owner(installation))]
    account: i32 = (Integer),
    #[storewright(conversation)]
    room: super::super::Room = (BigInt),
    #[storewright(role, with = super::super::class_name)]
    speaker: String = (Text),
    #[storewright(content)]
    data: Vec<u8> = (Binary),
    #[storewright(created_at, epoch = nanos)]
    nanos: i64 = (BigInt),
});

#[derive(
    Clone,
    Debug,
    PartialEq,
    sea_orm::DeriveValueType,
    storewright_seaorm::Field,
    diesel::expression::AsExpression,
    deserialize::FromSqlRow,
)]
#[diesel(sql_type = BigInt)]
pub struct Room(i64);

impl<DB: Backend> ToSql<BigInt, DB> for Room
where
    i64: ToSql<BigInt, DB>,
{
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
        self.0.to_sql(out)
    }
}

impl<DB: Backend> FromSql<BigInt, DB> for Room
where
    i64: FromSql<BigInt, DB>,
{
    fn from_sql(raw: DB::RawValue<'_>) -> deserialize::Result<Self> {
        i64::from_sql(raw).map(Self)
    }
}

mod class_name {
    pub fn load(class: String) -> Option<String> {
        class.strip_prefix("App::").map(str::to_owned)
    }

    pub fn store(role: String) -> Option<String> {
        Some(format!("App::{role}"))
    }
}

pub const OLD_JOB: &str = "00000000-0000-4000-8000-000000000001";
/// The app's own rows have an id, a queue, a state and a finishing time.
pub const JOBS: &str = "CREATE TABLE jobs (id VARCHAR(36) PRIMARY KEY, owner KEYTEXT NOT NULL, \
    queue KEYTEXT NOT NULL, conversation KEYTEXT NOT NULL, payload LONGTEXT NOT NULL, \
    state VARCHAR(16) NOT NULL, created_at BIGINT NOT NULL, finished_at BIGINT);
    INSERT INTO jobs VALUES \
    ('00000000-0000-4000-8000-000000000001', 'user:1', 'q', 'c', '1', 'open', 1, NULL), \
    ('00000000-0000-4000-8000-000000000002', 'user:1', 'q', 'c', '2', 'done', 1, 2), \
    ('00000000-0000-4000-8000-000000000003', 'user:1', 'q', 'c', '3', 'dead', 1, 2);";

mapped!(jobs "jobs" as inbound() {
    id: String = (Text),
    owner: String = (Text),
    queue: String = (Text),
    conversation: String = (Text),
    payload: String = (Text),
    state: String = (Text),
    #[storewright(epoch = seconds)]
    created_at: i64 = (BigInt),
    #[storewright(epoch = seconds)]
    finished_at: Option<i64> = (Nullable<BigInt>),
    key: Option<String> = (Nullable<Text>),
    lane: Option<String> = (Nullable<Text>),
    seq: i64 = (BigInt),
    attempts: i32 = (Integer),
    max_attempts: i32 = (Integer),
    compacted: i32 = (Integer),
    last_error: Option<String> = (Nullable<Text>),
    settled_by: Option<String> = (Nullable<Text>),
});
