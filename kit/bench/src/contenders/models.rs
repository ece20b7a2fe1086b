//! The inbound queue on an app's own table, with the column types that an app would pick.

use sea_orm::prelude::{DateTimeUtc, Json, Uuid};

#[derive(storewright_seaorm::Store)]
#[storewright(inbound = event::Model)]
pub struct SeaMapped(storewright_seaorm::SqlStore);

#[derive(storewright_diesel::Store)]
#[storewright(inbound = Event)]
pub struct DieselMapped(storewright_diesel::SqlStore);

mod event {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "events")]
    #[storewright(inbound)]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: Uuid,
        pub owner: String,
        pub queue: String,
        pub conversation: String,
        pub key: Option<String>,
        pub payload: Json,
        pub lane: String,
        pub seq: i64,
        pub state: String,
        pub attempts: i32,
        pub max_attempts: i32,
        pub compacted: i32,
        pub last_error: Option<String>,
        pub settled_by: Option<String>,
        pub created_at: DateTimeUtc,
        pub finished_at: Option<DateTimeUtc>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

diesel::table! {
    events {
        id -> Uuid,
        owner -> Text,
        queue -> Text,
        conversation -> Text,
        key -> Nullable<Text>,
        payload -> Jsonb,
        lane -> Text,
        seq -> BigInt,
        state -> Text,
        attempts -> Integer,
        max_attempts -> Integer,
        compacted -> Integer,
        last_error -> Nullable<Text>,
        settled_by -> Nullable<Text>,
        created_at -> Timestamptz,
        finished_at -> Nullable<Timestamptz>,
    }
}

#[derive(storewright_diesel::Table)]
#[storewright(inbound)]
#[allow(dead_code, reason = "only the store reads this table")]
struct Event {
    id: Uuid,
    owner: String,
    queue: String,
    conversation: String,
    key: Option<String>,
    payload: Json,
    lane: String,
    seq: i64,
    state: String,
    attempts: i32,
    max_attempts: i32,
    compacted: i32,
    last_error: Option<String>,
    settled_by: Option<String>,
    created_at: DateTimeUtc,
    finished_at: Option<DateTimeUtc>,
}
