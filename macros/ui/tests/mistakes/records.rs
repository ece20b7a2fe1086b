use storewright_diesel::{SqlStore, Store, Table};

diesel::table! {
    notes { id -> BigInt, user_id -> BigInt, score -> Double, title -> Nullable<Text>, body -> Binary, }
}

#[derive(Clone, Table)]
#[storewright(records, table = notes, index(by_title, filter(titel)), index(by_key, order(id)))]
struct Misnamed {
    #[storewright(key, default)]
    id: i64,
    #[storewright(ownr)]
    user_id: i64,
    title: Option<String>,
}

#[derive(Clone, Table)]
#[storewright(records, table = notes, index(by_title, filter(body), order(title)))]
struct Mistyped {
    #[storewright(key)]
    id: i64,
    #[storewright(owner)]
    user_id: i64,
    title: Option<String>,
    body: Vec<u8>,
}

#[derive(Store)]
#[storewright(records(String))]
struct AppStore(SqlStore);

fn main() {}
