//! The README's listings, with only what they leave to the reader added.

use sea_orm::ConnectionTrait;

mod ticket {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "tickets")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub customer_id: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

mod reply {
    use super::ticket;

    include!(concat!(env!("OUT_DIR"), "/readme_0.rs"));

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

use self::reply::AppStore;

include!(concat!(env!("OUT_DIR"), "/readme_1.rs"));

async fn ask_model(question: &str) -> Result<String, Failure> {
    Ok(format!("You asked: {question}"))
}

const SCHEMA: &str = "
    CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer_id BIGINT NOT NULL);
    CREATE TABLE replies (
        id INTEGER PRIMARY KEY,
        ticket_id BIGINT NOT NULL REFERENCES tickets,
        from_customer BOOLEAN NOT NULL,
        body TEXT NOT NULL,
        private BOOLEAN NOT NULL,
        created_at TIMESTAMP NOT NULL
    );
    INSERT INTO tickets VALUES (7, 1)";

#[tokio::test]
async fn the_handler_answers_a_repeated_webhook_once() -> Result<(), Box<dyn std::error::Error>> {
    use sea_orm::EntityTrait;

    let folder = tempfile::tempdir()?;
    let url = format!("sqlite://{}/desk.db?mode=rwc", folder.path().display());
    let db = sea_orm::Database::connect(url).await?;
    db.execute_unprepared(SCHEMA).await?;
    let store = AppStore::new(db.clone())?;
    store.migrate().await?;
    for _ in 0..2 {
        serve(store.clone(), Owner::user("1")?).await?;
    }
    let rows = reply::Entity::find().all(&db).await?;
    let rows = Vec::from_iter(rows.iter().map(|row| (row.from_customer, &*row.body)));
    assert_eq!(rows, [(true, "Where is my parcel?"), (false, "You asked: Where is my parcel?")]);
    let mail = store.queue_stats(Direction::Outbound, &Scope::All, &"mail".parse()?).await?;
    assert_eq!(mail.pending, 1);
    Ok(())
}
