//! What reaches a store as text from outside: owners, cursors, digests, JSON and database URLs.

#![no_main]

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use storewright::__private::derived::Target;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Cursor, Digest};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(owner) = text.parse::<Owner>() {
        assert_eq!(owner.to_string(), text);
    }
    if let Ok(digest) = text.parse::<Digest>() {
        assert_eq!(digest.to_string(), text);
    }
    if let Ok(json) = text.parse::<Json>() {
        check_json(&json);
    }
    // A URL's certificate files would be read.
    if !text.contains(['=', '%']) || !text.to_lowercase().contains("ssl") {
        for scheme in ["", "postgres://", "mysql://"] {
            drop(Target::read(&format!("{scheme}{text}")));
        }
    }
    pollster::block_on(check_cursor(text));
});

fn check_json(json: &Json) {
    let again: Json = serde_json::from_str(&serde_json::to_string(json).unwrap()).unwrap();
    assert_eq!(again.as_text(), json.as_text());
    // A value whose numbers are short has every digit, and so the same digest in any spelling.
    let value: serde_json::Value = json.decode().unwrap();
    assert_eq!(json.value(), &value);
    if json
        .as_text()
        .split(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c))
        .all(|it| it.len() < 16)
    {
        assert_eq!(Json::new(value).unwrap().digest(), json.digest());
    }
}

/// Tries `text` as a cursor, and as the position inside one that a page has returned.
async fn check_cursor(text: &str) {
    let (store, owner, chat) =
        (MemoryStore::new(), Owner::user("1").unwrap(), "c".parse().unwrap());
    let page = async |after| {
        store.messages(&owner, &chat, Order::NewestFirst, PageRequest::default().after(after)).await
    };
    let real = store.messages(&owner, &chat, Order::NewestFirst, PageRequest::default()).await;
    let real = URL_SAFE_NO_PAD.decode(real.unwrap().cursor.as_str()).unwrap();
    let forged = URL_SAFE_NO_PAD.encode(String::from_utf8(real).unwrap().replace("null", text));
    for cursor in [text, &forged].into_iter().flat_map(Cursor::new) {
        match page(cursor).await {
            Ok(page) => assert!(page.records.is_empty()),
            Err(error) => assert!(matches!(error, storewright::Error::Invalid(_))),
        }
    }
}
