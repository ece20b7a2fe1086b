//! Erasing records among the app's foreign keys, triggers and policies.

use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::app::{app, customer, draft};
use crate::site::{Site, on_servers};

on_servers!([sqlite postgres mysql]
    a_ticket_goes_after_its_replies_and_its_notes
    a_ticket_goes_after_replies_that_have_no_foreign_key
);

mod ticket {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "tickets")]
    #[storewright(records)]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        #[storewright(key)]
        pub id: i64,
        #[storewright(owner(user))]
        pub customer_id: i64,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

mod note {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "notes")]
    #[storewright(records)]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        #[storewright(key)]
        pub id: i64,
        #[storewright(owner(user))]
        pub customer_id: i64,
        pub ticket_id: i64,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

mod reply {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "replies")]
    #[storewright(messages, owner(user, via = super::ticket::Entity, column = CustomerId))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(conversation)]
        pub ticket_id: i64,
        pub role: String,
        pub content: String,
        #[storewright(epoch = seconds)]
        pub created_at: i64,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Clone, storewright_seaorm::Store)]
#[storewright(messages = reply::Model, records(ticket::Model, note::Model))]
struct Desk(storewright_seaorm::SqlStore);

async fn a_ticket_goes_after_its_replies_and_its_notes(server: Server) {
    erases_a_desk(server, ", FOREIGN KEY (ticket_id) REFERENCES tickets (id)").await;
}

async fn a_ticket_goes_after_replies_that_have_no_foreign_key(server: Server) {
    erases_a_desk(server, "").await;
}

async fn erases_a_desk(server: Server, key: &str) {
    let schema = format!(
        "CREATE TABLE tickets (id BIGINT PRIMARY KEY, customer_id BIGINT NOT NULL);
        CREATE TABLE notes (id BIGINT PRIMARY KEY, customer_id BIGINT NOT NULL, ticket_id BIGINT NOT NULL {key});
        CREATE TABLE replies (id SERIAL, ticket_id BIGINT NOT NULL, role VARCHAR(20) NOT NULL,
            content LONGTEXT NOT NULL, created_at BIGINT NOT NULL {key})"
    );
    let site = crate::mapped::site(server, &schema).await;
    let store = Desk::new(site.scratch.db.clone()).unwrap();
    site.up(&store.plan().await.unwrap()).await;
    store.migrate().await.unwrap();
    assert!(!store.check().await.unwrap().to_string().contains("referred to"));

    // One turn makes the ticket, and then its first message.
    store.enqueue_event(&customer(), "desk", "1", "k", ()).await.unwrap();
    let request = ClaimRequest::new("desk".parse().unwrap(), "worker".parse().unwrap());
    let lease = store.claim(Direction::Inbound, request).await.unwrap().claimed.remove(0).lease;
    let turn = Turn::new().append(crate::site::message("m", Role::User, "my secret")).unwrap();
    let turn = turn.create_record(&ticket::Model { id: 1, customer_id: 7 }).unwrap();
    let turn = turn.create_record(&note::Model { id: 1, customer_id: 7, ticket_id: 1 }).unwrap();
    store.commit_turn(&lease, turn).await.unwrap();

    let left =
        "SELECT 1 FROM tickets UNION ALL SELECT 1 FROM notes UNION ALL SELECT 1 FROM replies";
    let count = format!("SELECT COUNT(*) FROM ({left}) all_rows");
    assert_eq!(site.scratch.column::<i64>(&count).await, [3]);
    store.erase(&Erasure::owner(customer())).await.unwrap();
    assert_eq!(site.scratch.column::<i64>(&count).await, [0]);
    site.remove().await;
}

async fn is_refused(site: &Site, store: &impl RuntimeStore, cause: &str) {
    let error = store.erase(&Erasure::owner(customer())).await.unwrap_err();
    let text = error.to_string();
    assert!(
        matches!(error, Error::Conflict(_)) && text.contains("invoices") && text.contains(cause),
        "{error}"
    );
    assert_eq!(site.texts("SELECT number FROM invoices").await, ["a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_trigger_or_an_unknown_table_that_keeps_a_row_fails_the_erasure() {
    let (site, store) = app(Server::Sqlite).await;
    store.records().create(&customer(), draft("a")).await.unwrap();
    site.execute("CREATE TRIGGER keep BEFORE DELETE ON invoices BEGIN SELECT RAISE(IGNORE); END")
        .await;
    is_refused(&site, &store, "trigger").await;
    site.execute(
        "DROP TRIGGER keep; CREATE TABLE payments (invoice INTEGER REFERENCES invoices (id));
        INSERT INTO payments SELECT id FROM invoices",
    )
    .await;
    assert!(store.check().await.unwrap().to_string().contains("referred to by `payments`"));
    is_refused(&site, &store, "refer").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_policies_that_come_after_the_start_fail_the_erasure() {
    let (site, _) = app(Server::Postgres).await;
    let (role, schema) = (format!("{}_app", site.scratch.name), &site.scratch.name);
    site.execute(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'test'; GRANT USAGE ON SCHEMA {schema} TO {role};
        GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO {role}; GRANT ALL ON ALL SEQUENCES IN SCHEMA {schema} TO {role}"
    ))
    .await;
    let mut url = url::Url::parse(&site.scratch.url).unwrap();
    url.set_username(&role).and(url.set_password(Some("test"))).unwrap();
    let store = super::sea::App::connect(url.as_str()).await.unwrap();
    store.records().create(&customer(), draft("a")).await.unwrap();
    site.execute("ALTER TABLE invoices ENABLE ROW LEVEL SECURITY").await;
    is_refused(&site, &store, "cannot be erased").await;
    store.close().await;
    site.execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}")).await;
    site.remove().await;
}
