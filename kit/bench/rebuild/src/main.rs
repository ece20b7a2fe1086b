//! A small app. The benchmark renames the field `note` and times the rebuild.

use sea_orm::{EntityTrait, PaginatorTrait};

mod message {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[cfg_attr(feature = "derives", derive(storewright_seaorm::Table), storewright(messages))]
    #[sea_orm(table_name = "messages")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub owner: String,
        pub conversation: i64,
        pub key: Option<String>,
        pub role: String,
        pub content: String,
        pub created_at: DateTimeUtc,
        pub seq: i64,
        pub note: Option<String>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[cfg(feature = "derives")]
#[derive(storewright_seaorm::Store)]
#[storewright(messages = message::Model)]
struct AppStore(storewright_seaorm::SqlStore);

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let db = sea_orm::Database::connect(std::env::var("DATABASE_URL")?).await?;
    println!("{} messages", message::Entity::find().count(&db).await?);
    #[cfg(feature = "derives")]
    {
        use storewright::prelude::*;
        let store = AppStore::new(db)?;
        let recent = store.recent_messages(&Owner::user("1")?, &"1".parse()?, Window::default()).await?;
        println!("{} of them recent", recent.messages.len());
    }
    Ok(())
}
