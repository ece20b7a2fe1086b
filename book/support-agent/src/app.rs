//! A help desk that had its tables and rows before it had an agent, and the store derived on them.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, DbErr};
use storewright_seaorm::{SqlStore, Store};

/// History lives in the app's `replies`. Queues, tool steps and approvals get built-in tables.
#[derive(Clone, Store)]
#[storewright(messages = reply::Model)]
pub struct AppStore(SqlStore);

pub mod reply {
    use sea_orm::entity::prelude::*;

    use super::ticket;

    /// A reply belongs to its ticket's customer, and the agent never sees a private one.
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "replies")]
    #[storewright(messages, owner(user, via = ticket::Entity, column = CustomerId))]
    #[storewright(visible(private = false))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(conversation)]
        pub ticket_id: i64,
        #[storewright(role(user = true, assistant = false))]
        pub from_customer: bool,
        #[storewright(content)]
        pub body: String,
        pub private: bool,
        pub created_at: DateTime,
        // These two are new, and the additive migration adds them.
        pub key: Option<String>,
        pub seq: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod ticket {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "tickets")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub customer_id: i64,
        pub subject: String,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

/// Makes the database as it was before Storewright.
pub async fn create(db: &DatabaseConnection) -> Result<(), DbErr> {
    let (id, time) = match db.get_database_backend() {
        DbBackend::Postgres => ("BIGSERIAL", "TIMESTAMP"),
        DbBackend::MySql => ("BIGINT AUTO_INCREMENT", "DATETIME"),
        _ => ("INTEGER", "TIMESTAMP"),
    };
    let script = format!(
        "CREATE TABLE tickets (
           id BIGINT PRIMARY KEY,
           customer_id BIGINT NOT NULL,
           subject TEXT NOT NULL
         );
         CREATE TABLE replies (
           id {id} PRIMARY KEY,
           ticket_id BIGINT NOT NULL,
           from_customer BOOLEAN NOT NULL,
           body TEXT NOT NULL,
           private BOOLEAN NOT NULL DEFAULT FALSE,
           created_at {time} NOT NULL,
           FOREIGN KEY (ticket_id) REFERENCES tickets (id)
         );
         INSERT INTO tickets VALUES (1, 1, 'Parcel missing'), (2, 2, 'Invoice copy');
         INSERT INTO replies (ticket_id, from_customer, body, private, created_at) VALUES
           (1, TRUE, 'My parcel never came.', FALSE, '2025-03-01 09:00:00'),
           (1, FALSE, 'Sorry. What is the order number?', FALSE, '2025-03-01 09:01:00'),
           (1, FALSE, 'Third claim this year.', TRUE, '2025-03-01 09:02:00'),
           (2, TRUE, 'Please resend the invoice.', FALSE, '2025-03-02 10:00:00')"
    );
    db.execute_unprepared(&script).await?;
    Ok(())
}
