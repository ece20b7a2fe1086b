use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Enum", enum_name = "voice", rename_all = "UPPERCASE")]
pub enum Voice {
    Root,
    Human,
    Ai,
}
