table! {
    replies (id) {
        id -> Nullable<Integer>,
        ticket_id -> Integer,
        from_customer -> Bool,
        body -> Text,
        channel -> Text,
        private -> Bool,
        deleted_at -> Nullable<Timestamp>,
        created_at -> Timestamp,
    }
}

table! {
    tickets (id) {
        id -> Nullable<Integer>,
        customer_id -> Integer,
        subject -> Text,
    }
}
