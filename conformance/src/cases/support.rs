//! Values and walks that the cases of any store can use.

#![allow(clippy::expect_used, reason = "the suite's own literals are valid")]

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::str::FromStr;

use serde_json::Value;
use storewright::{Cursor, Error, Json, Limit, Page, PageRequest, Result, Timestamp};

use crate::harness::{Outcome, ensure, equal, failure};

/// A key, name or id of whichever type is wanted.
pub(crate) fn id<T: FromStr<Err = Error>>(text: impl AsRef<str>) -> T {
    text.as_ref().parse().expect("a case's id is valid")
}

pub(crate) fn json(value: impl Into<Value>) -> Json {
    Json::new(value).expect("a case's JSON is within the limits")
}

/// A JSON string of exactly `bytes` as encoded.
pub(crate) fn json_of_size(bytes: usize) -> Json {
    // Parsing is far quicker than encoding in a build that is not optimised.
    let text = format!("\"<{}>\"", "x".repeat(bytes.saturating_sub(4)));
    Json::from_stored(text).expect("a quoted word is JSON")
}

pub(crate) fn limit(count: usize) -> Limit {
    Limit::new(count).expect("a case's limit is valid")
}

pub(crate) fn first(size: usize) -> PageRequest {
    PageRequest::first(limit(size))
}

pub(crate) fn after(cursor: &Cursor, size: usize) -> PageRequest {
    first(size).after(cursor.clone())
}

/// An instant that is past on any store's clock.
pub(crate) fn long_ago() -> Timestamp {
    Timestamp::constant(1_000_000_000, 0)
}

/// `count` keys in a seeded order, so that sorting by key is not sorting by age.
pub(crate) fn shuffled_keys(count: usize, mut rng: fastrand::Rng) -> Vec<String> {
    let mut keys: Vec<_> = (0..count).map(|number| format!("k{number}")).collect();
    rng.shuffle(&mut keys);
    keys
}

/// Every record of a listing, read in pages of `size`.
pub(crate) async fn walk<T: Debug>(
    size: usize,
    mut read: impl AsyncFnMut(PageRequest) -> Result<Page<T>>,
) -> Outcome<Vec<T>> {
    let (mut records, mut request) = (Vec::new(), first(size));
    // No case makes more records than this, so a longer walk is going round in circles.
    for _ in 0..1_100 {
        let page = read(request).await?;
        equal("what the store wrote is readable", &page.unreadable, &[])?;
        let count = page.records.len();
        ensure("a page keeps to its limit", count <= size, &format!("at most {size}"), &count)?;
        records.extend(page.records);
        if !page.more {
            return Ok(records);
        }
        request = after(&page.cursor, size);
    }
    Err(failure("a walk ends", "a page with `more: false`", "1,100 pages with `more: true`"))
}

#[track_caller]
pub(crate) fn distinct<T: Ord + Debug>(
    claim: &str,
    values: impl IntoIterator<Item = T>,
) -> Outcome {
    let mut seen = BTreeSet::new();
    let repeated: Vec<_> = values.into_iter().filter_map(|value| seen.replace(value)).collect();
    ensure(claim, repeated.is_empty(), "none repeated", &repeated)
}

pub(crate) fn sorted<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.sort();
    values
}
