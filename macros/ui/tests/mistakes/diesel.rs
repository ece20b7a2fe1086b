use diesel::prelude::*;
use storewright_diesel::{Field, Table};

diesel::table! {
    replies (id) {
        id -> BigInt,
        ticket_id -> BigInt,
        author -> Text,
        body -> Text,
        channel -> Text,
        created_at -> BigInt,
        key -> Nullable<Text>,
        seq -> BigInt,
    }
}

#[derive(Queryable, Table)]
#[diesel(table_name = replies)]
#[storewright(messages)]
struct Reply {
    id: i64,
    #[storewright(conversation)]
    ticket_id: String,
    #[storewright(role(user = "in", assistant = 0))]
    author: String,
    #[storewright(content)]
    body: String,
    channel: String,
    created_at: i64,
    key: Option<String>,
    seq: i64,
}

#[derive(Table)]
#[storewright(messages, table = replies, owner(customer), internal(private))]
struct Unowned {
    #[storewright(fill)]
    channel: String,
}

#[derive(Table)]
#[storewright(messages, table = replies, owner(agent, only = ""))]
struct Nobodys {
    id: i64,
    #[storewright(conversation)]
    ticket_id: i64,
    #[storewright(role)]
    author: String,
    #[storewright(content)]
    body: String,
    #[storewright(epoch = seconds)]
    created_at: i64,
    key: Option<String>,
    seq: i64,
}

#[derive(Field)]
enum Author {
    User,
    #[storewright(rename = "user")]
    Customer,
    Bot(String),
}

fn main() {}
