use storewright_seaorm::{SqlStore, Store};

#[derive(Store)]
#[storewright(
    inbound = event::Model,
    outbound = letter::Model,
    deliveries = report::Model,
    messages = line::Model,
    tool_steps = checkpoint::Model,
    approvals = sign_off::Model,
)]
pub struct AppStore(SqlStore);

pub mod event {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "events")]
    #[storewright(inbound)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(id)]
        pub public_id: Uuid,
        #[storewright(owner)]
        pub tenant: String,
        #[storewright(queue)]
        pub topic: String,
        #[storewright(conversation)]
        pub thread: String,
        #[storewright(key)]
        pub dedup: Option<String>,
        #[storewright(payload)]
        pub body: Json,
        #[storewright(lane)]
        pub line: String,
        #[storewright(seq)]
        pub place: i64,
        #[storewright(state)]
        pub phase: String,
        #[storewright(attempts)]
        pub tries: i32,
        #[storewright(max_attempts)]
        pub most_tries: i32,
        #[storewright(compacted)]
        pub slimmed: i32,
        #[storewright(last_error)]
        pub trouble: Option<Vec<u8>>,
        #[storewright(settled_by)]
        pub closer: Option<String>,
        #[storewright(created_at)]
        pub made_at: DateTimeUtc,
        #[storewright(finished_at)]
        pub closed_at: Option<DateTimeUtc>,
        #[storewright(overflow)]
        pub spill: Option<String>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod letter {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "outbox")]
    #[storewright(outbound)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(id)]
        pub public_id: Uuid,
        #[storewright(owner)]
        pub tenant: String,
        #[storewright(queue)]
        pub topic: String,
        #[storewright(conversation)]
        pub thread: String,
        #[storewright(key)]
        pub dedup: Option<String>,
        #[storewright(payload)]
        pub body: String,
        #[storewright(lane)]
        pub line: String,
        #[storewright(seq)]
        pub place: i64,
        #[storewright(state)]
        pub phase: String,
        #[storewright(attempts)]
        pub tries: i32,
        #[storewright(max_attempts)]
        pub most_tries: i32,
        #[storewright(compacted)]
        pub slimmed: i32,
        #[storewright(last_error)]
        pub trouble: Option<Vec<u8>>,
        #[storewright(settled_by)]
        pub closer: Option<String>,
        #[storewright(created_at)]
        pub made_at: TimeDateTimeWithTimeZone,
        #[storewright(finished_at)]
        pub closed_at: Option<TimeDateTimeWithTimeZone>,
        #[storewright(provider)]
        pub carrier: Option<String>,
        #[storewright(provider_message_id)]
        pub tracking: Option<String>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod report {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "reports")]
    #[storewright(deliveries)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(id)]
        pub public_id: String,
        #[storewright(owner)]
        pub tenant: String,
        #[storewright(provider)]
        pub carrier: String,
        #[storewright(provider_message_id)]
        pub tracking: String,
        #[storewright(status(delivered = 1, read = 2, failed = -1))]
        pub fate: i32,
        #[storewright(created_at, epoch = micros)]
        pub seen: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod line {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "chat_lines")]
    #[storewright(messages)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(owner(user))]
        pub customer: i64,
        #[storewright(conversation)]
        pub thread: Uuid,
        #[storewright(key)]
        pub dedup: Option<String>,
        #[storewright(role)]
        pub author: String,
        #[storewright(content)]
        pub body: Json,
        #[storewright(metadata)]
        pub extras: Option<String>,
        #[storewright(created_at)]
        pub said_at: DateTime,
        #[storewright(seq)]
        pub place: i64,
        #[storewright(overflow)]
        pub spill: Option<String>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod checkpoint {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "checkpoints")]
    #[storewright(tool_steps)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(id)]
        pub public_id: Uuid,
        #[storewright(owner)]
        pub tenant: String,
        #[storewright(conversation)]
        pub thread: String,
        #[storewright(run)]
        pub job: String,
        #[storewright(step)]
        pub stage: String,
        #[storewright(tool)]
        pub function: String,
        #[storewright(input_digest)]
        pub fingerprint: String,
        #[storewright(result)]
        pub outcome: Option<String>,
        #[storewright(created_at)]
        pub made_at: TimeDateTime,
        #[storewright(updated_at)]
        pub touched_at: TimeDateTime,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod sign_off {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "sign_offs")]
    #[storewright(approvals)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub pk: i64,
        #[storewright(default)]
        pub region: i32,
        #[storewright(id)]
        pub public_id: String,
        #[storewright(owner)]
        pub tenant: String,
        #[storewright(conversation)]
        pub thread: String,
        #[storewright(key)]
        pub dedup: String,
        #[storewright(subject)]
        pub matter: Vec<u8>,
        #[storewright(run)]
        pub job: Option<String>,
        #[storewright(deadline)]
        pub due_at: Option<DateTime>,
        #[storewright(deciders)]
        pub signers: Option<String>,
        #[storewright(resume_queue)]
        pub topic: Option<String>,
        #[storewright(state)]
        pub phase: String,
        #[storewright(decided_by)]
        pub signer: Option<String>,
        #[storewright(reason)]
        pub remark: Option<Vec<u8>>,
        #[storewright(created_at)]
        pub made_at: DateTime,
        #[storewright(finished_at)]
        pub closed_at: Option<DateTime>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}
