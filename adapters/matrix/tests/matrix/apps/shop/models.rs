use sea_orm::{DeriveActiveEnum, EnumIter};
use storewright::sql::Fill;

pub use self::classic::{bot_message as sea_message, sms as sea_sms};
use crate::site::{Open, Store, open};

pub const STORES: [Open; 3] = [open!(classic::Shop), open!(dense::Shop), open!(Shop)];

pub fn on_sea_orm(db: sea_orm::DatabaseConnection) -> Store {
    (*classic::Shop::new(db).unwrap()).clone()
}

fn locale(_: &Fill<'_>) -> String {
    "en-GB".to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, EnumIter, DeriveActiveEnum, storewright_seaorm::Field)]
#[sea_orm(rs_type = "String", db_type = "Enum", enum_name = "status", rename_all = "snake_case")]
pub enum Status {
    Queued,
    Sent,
    Failed,
}

both_formats! {
    entity bot_message {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(table_name = "bot_message")]
        #[storewright(messages, no_overflow)]
        pub struct Model {
            #[sea_orm(primary_key)]
            pub id: u64,
            #[storewright(owner(installation))]
            pub shop_id: i32,
            #[storewright(conversation)]
            pub thread: String,
            #[storewright(role(user = 0, assistant = 1, tool = 2))]
            pub kind: i8,
            #[storewright(content)]
            pub text: String,
            #[storewright(fill = super::super::locale)]
            pub locale: String,
            #[storewright(created_at)]
            pub created: DateTime,
        }
    }
    entity sms {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(table_name = "sms_outbox")]
        #[storewright(outbound)]
        pub struct Model {
            #[sea_orm(primary_key)]
            pub id: i64,
            #[storewright(owner(installation))]
            pub shop_id: i32,
            #[storewright(conversation)]
            pub recipient: String,
            pub payload: Json,
            #[storewright(status(pending = Queued, done = Sent, dead = Failed, cancelled = Failed))]
            pub status: super::super::Status,
            #[storewright(provider_message_id)]
            pub provider_sid: Option<String>,
            #[storewright(created_at)]
            pub created: DateTime,
            #[storewright(id)]
            pub item_id: Option<String>,
            pub queue: Option<String>,
            pub key: Option<String>,
            pub lane: Option<String>,
            pub seq: i64,
            pub state: Option<String>,
            pub attempts: i32,
            pub max_attempts: i32,
            pub compacted: i32,
            pub last_error: Option<String>,
            pub settled_by: Option<String>,
            pub finished_at: Option<DateTime>,
            pub provider: Option<String>,
            pub overflow: Option<String>,
        }
    }
    store {
        #[derive(storewright_seaorm::Store)]
        #[storewright(messages = bot_message::Model, outbound = sms::Model)]
        pub struct Shop(storewright_seaorm::SqlStore);
    }
}

diesel::table! {
    bot_message (id) {
        id -> Unsigned<BigInt>,
        shop_id -> Integer,
        thread -> Text,
        kind -> TinyInt,
        text -> Text,
        locale -> Text,
        created -> Datetime,
    }
}

diesel::table! {
    sms_outbox (id) {
        id -> BigInt,
        shop_id -> Integer,
        recipient -> Text,
        payload -> Json,
        status -> Text,
        provider_sid -> Nullable<Text>,
        created -> Datetime,
        item_id -> Nullable<Text>,
        queue -> Nullable<Text>,
        key -> Nullable<Text>,
        lane -> Nullable<Text>,
        seq -> BigInt,
        state -> Nullable<Text>,
        attempts -> Integer,
        max_attempts -> Integer,
        compacted -> Integer,
        last_error -> Nullable<Text>,
        settled_by -> Nullable<Text>,
        finished_at -> Nullable<Datetime>,
        provider -> Nullable<Text>,
        overflow -> Nullable<Text>,
    }
}

#[derive(diesel::Queryable, storewright_diesel::Table)]
#[diesel(table_name = bot_message)]
#[storewright(messages, no_overflow)]
#[allow(dead_code, reason = "the tests read only some of a row")]
pub struct BotMessage {
    pub id: u64,
    #[storewright(owner(installation))]
    pub shop_id: i32,
    #[storewright(conversation)]
    pub thread: String,
    #[storewright(role(user = 0, assistant = 1, tool = 2))]
    pub kind: i8,
    #[storewright(content)]
    pub text: String,
    #[storewright(fill = locale)]
    pub locale: String,
    #[storewright(created_at)]
    pub created: chrono::NaiveDateTime,
}

#[derive(storewright_diesel::Table)]
#[storewright(outbound, table = sms_outbox)]
struct Sms {
    #[storewright(owner(installation))]
    shop_id: i32,
    #[storewright(conversation)]
    recipient: String,
    payload: serde_json::Value,
    #[storewright(status(
        pending = "queued",
        done = "sent",
        dead = "failed",
        cancelled = "failed"
    ))]
    status: String,
    #[storewright(provider_message_id)]
    provider_sid: Option<String>,
    #[storewright(created_at)]
    created: chrono::NaiveDateTime,
    #[storewright(id)]
    item_id: Option<String>,
    queue: Option<String>,
    key: Option<String>,
    lane: Option<String>,
    seq: i64,
    state: Option<String>,
    attempts: i32,
    max_attempts: i32,
    compacted: i32,
    last_error: Option<String>,
    settled_by: Option<String>,
    finished_at: Option<chrono::NaiveDateTime>,
    provider: Option<String>,
    overflow: Option<String>,
}

#[derive(storewright_diesel::Store)]
#[storewright(messages = BotMessage, outbound = Sms)]
struct Shop(storewright_diesel::SqlStore);
