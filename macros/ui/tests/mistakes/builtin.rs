use storewright::__private::rows::Record;
use storewright::{Digest, Key, Text, Timestamp};

#[derive(Clone, Record)]
#[record(table = facts)]
struct WrongColumnAndMissingValue {
    id: Key,
    categroy: Key,
    fingerprint: Digest,
    text: Text,
    expires_at: Option<Timestamp>,
    created_at: Timestamp,
}

#[derive(Clone, Record)]
#[record(table = facts)]
struct WrongTypes {
    id: Key,
    category: Key,
    fingerprint: Digest,
    text: Option<Text>,
    source: Key,
    expires_at: Option<Timestamp>,
    created_at: Text,
}

fn main() {}
