//! History on an app's own table of messages, whose conversations say who owns them.

use sea_orm::prelude::DateTimeUtc;

use crate::load::CONVERSATIONS;

pub fn schema() -> String {
    format!(
        "CREATE TABLE chats (id bigint PRIMARY KEY, user_id bigint NOT NULL);
         INSERT INTO chats SELECT n, 1 FROM generate_series(0, {CONVERSATIONS}) n;
         CREATE TABLE said (id bigserial PRIMARY KEY, chat_id bigint NOT NULL REFERENCES chats,
             role text NOT NULL, content text NOT NULL, created_at timestamptz NOT NULL)"
    )
}

#[derive(storewright_seaorm::Store)]
#[storewright(messages = sea_said::Model)]
pub struct SeaChat(storewright_seaorm::SqlStore);

#[derive(storewright_diesel::Store)]
#[storewright(messages = Said)]
pub struct DieselChat(storewright_diesel::SqlStore);

mod sea_said {
    use sea_orm::entity::prelude::*;

    use crate::windows::entities::chat;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "said")]
    #[storewright(messages, owner(user, via = chat::Entity, column = UserId))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(conversation)]
        pub chat_id: i64,
        pub role: String,
        pub content: String,
        pub created_at: DateTimeUtc,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

diesel::table! {
    chats {
        id -> BigInt,
        user_id -> BigInt,
    }
}

diesel::table! {
    said {
        id -> BigInt,
        chat_id -> BigInt,
        role -> Text,
        content -> Text,
        created_at -> Timestamptz,
    }
}

#[derive(storewright_diesel::Table)]
#[storewright(messages, table = said, owner(user, via = chats, column = user_id))]
#[allow(dead_code, reason = "only the store reads this table")]
struct Said {
    id: i64,
    #[storewright(conversation)]
    chat_id: i64,
    role: String,
    content: String,
    created_at: DateTimeUtc,
}
