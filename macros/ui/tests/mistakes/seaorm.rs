use storewright_seaorm::{SqlStore, Store, Table};

mod reply {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "replies")]
    #[storewright(messages, visible(deleted = false, private = 0, private = 1))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub owner: i64,
        #[storewright(converstion)]
        pub ticket_id: i64,
        #[storewright(role)]
        pub from_customer: bool,
        #[storewright(content)]
        pub score: f64,
        pub channel: String,
        pub metadata: String,
        pub private: bool,
        pub created_at: i64,
        pub seq: i32,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Table)]
#[storewright(deliveries, entity = reply::Entity, owner(agent, only = "bot"), trim_app_rows)]
struct Report {
    #[storewright(id, default)]
    id: String,
    #[storewright(provider, json)]
    channel: String,
    #[storewright(provider)]
    metadata: String,
    #[storewright(provider_message_id, fill = String::new)]
    ticket_id: i64,
    #[storewright(status(delivered = 1, lost = 2))]
    seq: i32,
    #[storewright(created_at, epoch = days)]
    created_at: i64,
}

#[derive(Store)]
#[storewright(approvals = reply::Model, inbound = String)]
struct AppStore(SqlStore);

#[derive(Store)]
struct NotANewtype {}

fn main() {}
