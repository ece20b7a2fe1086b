//! A call on history reads what it returns, however long its conversation and however many others
//! there are. PostgreSQL takes no hints, so it is the one that can go astray.

use sea_orm::ConnectionTrait;
use serde_json::json;
use storewright::prelude::*;
use storewright::sql::SqlStore;
use storewright_matrix::Server;
use storewright_seaorm::{SeaOrmStore, Store, Table};

use super::watched::Watched;
use crate::features::planted::id;

mod said {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, super::Table)]
    #[sea_orm(table_name = "said")]
    #[storewright(messages)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(owner(user))]
        pub user_id: i64,
        pub conversation: i64,
        pub role: String,
        pub content: String,
        pub created_at: DateTimeUtc,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Store)]
#[storewright(messages = said::Model)]
struct App(SqlStore<'static>);

const OTHERS: usize = 5_000;
const LONG: usize = 1_000;
const WINDOW: usize = 20;

fn turn(name: &str) -> [NewMessage; 4] {
    [
        ("question", Role::User, json!("Where is my order?")),
        ("call", Role::Assistant, json!({"tool_calls": [{"name": "track"}]})),
        ("result", Role::Tool, json!("in transit")),
        ("answer", Role::Assistant, json!("It is on its way.")),
    ]
    .map(|(part, role, content)| {
        NewMessage::new(id(&format!("{name}/{part}")), role, Json::new(content).unwrap())
    })
}

/// Writes one long conversation beside those that `table` has, and counts the rows of its calls.
async fn reads_few_rows(watched: &Watched, store: &SqlStore<'_>, table: &str) {
    let (owner, chat) = (Owner::user("0").unwrap(), id("0"));
    let append =
        |messages: Vec<_>| store.append_messages(&owner, &chat, Batch::new(messages).unwrap());
    // One tool call lies far back, behind messages that all have rows.
    append(turn("first").into()).await.unwrap();
    let plain =
        (0..LONG / 2).map(|n| turn(&n.to_string())).flat_map(|[first, .., last]| [first, last]);
    append(plain.collect()).await.unwrap();
    watched.analyze(table).await;
    // The cheaper a read is, the less it takes to tip the planner to another index.
    watched.db.execute_unprepared("SET random_page_cost = 1.1").await.unwrap();
    for plans in ["force_custom_plan", "force_generic_plan"] {
        watched.db.execute_unprepared(&format!("SET plan_cache_mode = {plans}")).await.unwrap();
        let (_, _, appending) = watched.cost(append(turn(plans).into())).await;
        let window = Window::newest(Limit::new(WINDOW).unwrap());
        let (recent, _, reading) = watched.cost(store.recent_messages(&owner, &chat, window)).await;
        assert_eq!(recent.messages.len(), WINDOW);
        let most = 12 * WINDOW as i64;
        assert!(appending <= most && reading <= most, "{plans}: {appending} and {reading} rows");
    }
}

/// Entries for a few messages of each of many owners, who each have one conversation.
fn others(columns: &str, values: &str) -> String {
    format!(
        "(id, owner, conversation, key, role, content, created_at, seq{columns}) \
         SELECT gen_random_uuid(), 'user:' || chat, chat, n, 'user', 'null', 0, n{values} \
         FROM generate_series(1, {OTHERS}) chat, generate_series(1, 6) n"
    )
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_mapped_window_and_an_append_read_few_rows_among_many_owners() {
    let watched = Watched::new(Server::Postgres).await;
    let store = App::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    watched
        .scratch
        .execute(&format!(
            "CREATE TABLE said (id bigserial PRIMARY KEY, user_id bigint NOT NULL, \
                conversation bigint NOT NULL, role text NOT NULL, content text NOT NULL, \
                created_at timestamptz NOT NULL);
             INSERT INTO said (user_id, conversation, role, content, created_at) \
                SELECT chat, chat, 'user', 'hi', now() \
                FROM generate_series(1, {OTHERS}) chat, generate_series(1, 6) n;
             INSERT INTO storewright_ledger {}",
            others(", app_row, placement", ", chat * 6 + n, 'null'"),
        ))
        .await;
    for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
        watched.scratch.execute(&statement).await;
    }
    watched.scratch.execute("ANALYZE said").await;
    reads_few_rows(&watched, &store, "ledger").await;
    watched.scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_built_in_window_and_an_append_read_few_rows_among_many_owners() {
    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    watched.scratch.execute(&format!("INSERT INTO storewright_messages {}", others("", ""))).await;
    reads_few_rows(&watched, &store, "messages").await;
    watched.scratch.remove().await;
}
