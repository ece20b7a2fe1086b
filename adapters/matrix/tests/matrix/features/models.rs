//! Every optional store, with each of its roles on a model in both ORMs. A role's table is
//! `app_` and its name, and the store's own plan creates it.

#![allow(dead_code, reason = "only the store reads these tables")]

macro_rules! models {
    (features($($feature:ident),* $(,)?) $($role:ident in $table:ident $name:literal {
        $($field:ident: [$($type:tt)*] $sql:ty,)*
    })*) => {
        $(mod $role {
            pub mod sea {
                use sea_orm::entity::prelude::*;

                #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
                #[sea_orm(table_name = $name)]
                #[storewright($role)]
                pub struct Model {
                    #[sea_orm(primary_key, auto_increment = false)]
                    pub id: String,
                    $(pub $field: $($type)*,)*
                }

                #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
                pub enum Relation {}

                impl ActiveModelBehavior for ActiveModel {}
            }

            #[allow(unused_imports)]
            use chrono::NaiveDateTime as DateTime;

            diesel::table! {
                $table (id) {
                    id -> Text,
                    $($field -> $sql,)*
                }
            }

            #[derive(storewright_diesel::Table)]
            #[storewright($role, table = $table)]
            pub struct Model {
                id: String,
                $($field: $($type)*,)*
            }
        })*

        #[derive(storewright_seaorm::Store)]
        #[storewright(features($($feature),*), $($role = $role::sea::Model),*)]
        pub struct SeaOrmApp(storewright_seaorm::SqlStore);

        #[derive(storewright_diesel::Store)]
        #[storewright(features($($feature),*), $($role = $role::Model),*)]
        pub struct DieselApp(storewright_diesel::SqlStore);
    };
}

models! {
    features(
        blackboard,
    )

    blackboard in app_blackboard "app_blackboard" {
        owner: [String] Text,
        execution: [String] Text,
        key: [String] Text,
        value: [String] Text,
        revision: [i32] Integer,
        updated_at: [DateTime] Timestamp,
        expires_at: [DateTime] Timestamp,
    }
}
