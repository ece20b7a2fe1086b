pub mod sql_types {
    #[derive(diesel::query_builder::QueryId, diesel::sql_types::SqlType)]
    #[diesel(postgres_type(name = "voice"))]
    pub struct Voice;
}

diesel::table! {
    use diesel::sql_types::*;
    use super::sql_types::Voice;

    thread_messages (id) {
        id -> Int4,
        thread_id -> Int8,
        team_id -> Nullable<Int4>,
        parent_id -> Nullable<Int4>,
        active_child_id -> Nullable<Int4>,
        #[sql_name = "speaker"]
        type_ -> Voice,
        blocks -> Jsonb,
        cost -> Numeric,
        size -> Int4,
        created_at_ms -> Int8,
    }
}

diesel::table! {
    threads (id) {
        id -> Int8,
        member_id -> Uuid,
        team_id -> Int4,
        title -> Text,
    }
}

diesel::joinable!(thread_messages -> threads (thread_id));
diesel::allow_tables_to_appear_in_same_query!(thread_messages, threads);
