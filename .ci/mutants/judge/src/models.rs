//! Two models of an app's own, for the suite of `records`.

use storewright_conformance::{FixtureResult, Sample};

mod ticket {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "tickets")]
    #[storewright(records, index(by_status, filter(status), order(due)))]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(owner(user))]
        pub customer: String,
        #[storewright(key)]
        pub number: String,
        pub status: Option<i32>,
        #[storewright(purge_by)]
        pub due: DateTimeUtc,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

mod flag {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "flags")]
    #[storewright(records)]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        #[storewright(key)]
        pub id: i32,
        pub owner: String,
        pub rule: String,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

pub fn ticket(sample: &Sample) -> FixtureResult<ticket::Model> {
    Ok(ticket::Model {
        id: 0,
        customer: sample.owner.id().to_owned(),
        number: format!("T-{}", sample.number),
        status: [None, Some(-1), Some(7)][sample.variant],
        due: sample.time.to_string().parse()?,
    })
}

pub fn flag(sample: &Sample) -> FixtureResult<flag::Model> {
    let rule = sample.variant.to_string();
    Ok(flag::Model { id: sample.number, owner: sample.owner.to_string(), rule })
}
