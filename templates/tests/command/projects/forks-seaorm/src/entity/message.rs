use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "thread_messages")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub id: i32,
    pub thread_id: i64,
    pub team_id: Option<i32>,
    pub parent_id: Option<i32>,
    pub active_child_id: Option<i32>,
    #[sea_orm(column_name = "speaker")]
    pub r#type: crate::entity::enums::Voice,
    #[sea_orm(column_type = "JsonBinary")]
    pub blocks: Json,
    pub cost: Decimal,
    pub size: i32,
    pub created_at_ms: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
