//! What size does to a history window on an app's own table, for each way to find its rows.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use storewright::prelude::*;
use storewright::sql::SqlStore;

use crate::report::{Report, median};
use crate::server::{Scratch, connect, sea_orm};

const SAMPLES: usize = 300;
/// Each size's name, its conversations, and the messages of each.
const SIZES: [(&str, u32, u32); 3] =
    [("1k rows", 1, 1_000), ("1M rows", 1_000, 1_000), ("100k in one conversation", 1, 100_000)];

const SCHEMA: &str = "CREATE TABLE chats (id bigint PRIMARY KEY, user_id bigint NOT NULL);
    CREATE TABLE said (id bigserial PRIMARY KEY, chat_id bigint NOT NULL, parent_id bigint,
        child_id bigint, role text NOT NULL, content text NOT NULL, created_at timestamptz NOT NULL)";

pub mod entities {
    macro_rules! entity {
        ($module:ident $name:literal { $($field:ident: $type:ty),* }) => {
            pub mod $module {
                use sea_orm::entity::prelude::*;

                #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
                #[sea_orm(table_name = $name)]
                pub struct Model {
                    #[sea_orm(primary_key)]
                    pub id: i64,
                    $(pub $field: $type,)*
                }

                #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
                pub enum Relation {}

                impl ActiveModelBehavior for ActiveModel {}
            }
        };
    }

    entity!(chat "chats" { user_id: i64 });
    entity!(said "said" { chat_id: i64, parent_id: Option<i64>, child_id: Option<i64>,
                          role: String, content: String, created_at: DateTimeUtc });
}

macro_rules! model {
    ($module:ident($($option:tt)*) { $($link:ident: $field:ident),* }) => {
        mod $module {
            use super::entities::{chat, said};

            #[derive(storewright_seaorm::Table)]
            #[storewright(messages, entity = said::Entity, $($option)*)]
            #[storewright(owner(user, via = chat::Entity, column = UserId))]
            struct Row {
                id: i64,
                #[storewright(conversation)]
                chat_id: i64,
                $(#[storewright($link)] $field: Option<i64>,)*
                role: String,
                content: String,
                created_at: sea_orm::prelude::DateTimeUtc,
            }

            #[derive(storewright_seaorm::Store)]
            #[storewright(messages = Row)]
            struct App(storewright_seaorm::SqlStore);

            pub fn open(db: sea_orm::DatabaseConnection) -> storewright::Result<storewright_seaorm::SqlStore> {
                App::new(db).map(|app| (*app).clone())
            }
        }
    };
}

model!(by_time() {});
model!(by_parents(branches(newest)) { parent: parent_id });
model!(by_children() { parent: parent_id, child: child_id });

pub async fn measure(scratch: &Scratch, report: &mut Report) -> Result<()> {
    let (owner, chat) = (Owner::user("1")?, ConversationId::new("1")?);
    let ways = ["time", "parent links", "child pointers"];
    let mut stores = Vec::new();
    for (number, (_, chats, messages)) in SIZES.into_iter().enumerate() {
        scratch.client.batch_execute(&format!("CREATE SCHEMA size{number}")).await?;
        let joint = if scratch.url.contains('?') { '&' } else { '?' };
        let url = format!("{}{joint}options=-c%20search_path%3Dsize{number}", scratch.url);
        let db = sea_orm(&url).await?;
        let each =
            [by_time::open(db.clone())?, by_parents::open(db.clone())?, by_children::open(db)?];
        fill(&url, &each[2], chats, messages).await?;
        for turn in 0..20 {
            each[2].append_messages(&owner, &chat, turn_with_a_call(turn)?).await?;
        }
        stores.push(each);
    }
    scratch.settle().await?;

    for (way, name) in ways.into_iter().enumerate() {
        let mut times = [const { Vec::new() }; SIZES.len()];
        for _ in 0..SAMPLES {
            for (stores, times) in stores.iter().zip(&mut times) {
                let start = Instant::now();
                let window = stores[way].recent_messages(&owner, &chat, Window::default()).await?;
                times.push(start.elapsed().as_secs_f64() * 1_000.0);
                // Twelve whole exchanges of four messages fit into the default window of 50.
                ensure!(
                    window.messages.len() == 48,
                    "a window has {} messages",
                    window.messages.len()
                );
            }
        }
        let times = times.map(median);
        report.note(format!("ms for a mapped window by {name}, 1k rows"), times[0]);
        for ((size, ..), time) in SIZES.into_iter().zip(times).skip(1) {
            report.at_most(
                format!("time of a mapped window by {name}, {size} / 1k"),
                time / times[0],
                1.5,
            );
        }
    }
    Ok(scratch.client.batch_execute("DROP SCHEMA size0, size1, size2 CASCADE").await?)
}

/// Writes the conversations side by side, with the indexes that the store suggests. Each old row
/// has an entry in the ledger, which only takes up room.
async fn fill(url: &str, store: &SqlStore<'_>, chats: u32, messages: u32) -> Result<()> {
    let (client, rows) = (connect(url).await?, chats * messages);
    client.batch_execute(SCHEMA).await?;
    store.migrate().await?;
    client.batch_execute(&format!(
        "INSERT INTO chats SELECT n, n FROM generate_series(1, {chats}) n;
         INSERT INTO said SELECT n, (n - 1) % {chats} + 1,
             CASE WHEN n > {chats} THEN n - {chats} END, CASE WHEN n <= {rows} - {chats} THEN n + {chats} END,
             CASE WHEN n / {chats} % 2 = 0 THEN 'user' ELSE 'assistant' END, repeat('word ', 40),
             now() - interval '1 year' + n * interval '1 second' FROM generate_series(1, {rows}) n;
         SELECT setval('said_id_seq', {rows});
         ALTER TABLE said ADD FOREIGN KEY (child_id) REFERENCES said;
         INSERT INTO storewright_ledger (id, owner, conversation, key, role, content, created_at, seq, app_row, placement)
         SELECT gen_random_uuid(), 'user:' || chat_id, chat_id, id, role, 'null', 0, id, id, 'null'
         FROM said WHERE child_id IS NOT NULL"
    )).await?;
    for statement in store.plan().await?.iter().flat_map(|step| &step.up) {
        client.batch_execute(statement).await?;
    }
    Ok(())
}

fn turn_with_a_call(turn: usize) -> Result<Batch<NewMessage>> {
    let said = [
        (Role::User, json!("Where is my order?")),
        (Role::Assistant, json!({"tool_calls": [{"name": "track"}]})),
        (Role::Tool, json!("in transit")),
        (Role::Assistant, json!("It is on its way.")),
    ];
    let message = |(at, (role, content))| {
        Ok(NewMessage::new(format!("{turn}/{at}").parse()?, role, Json::new(content)?))
    };
    Ok(Batch::new(said.into_iter().enumerate().map(message).collect::<Result<Vec<_>>>()?)?)
}
