//! Helpers that the cases of many optional stores share.

use std::num::NonZeroU16;

use serde::Serialize;

use super::prelude::*;

/// The most bytes that fit 64 [`pieces`].
pub(crate) const PIECES_BYTES: usize = 8_000;

/// A handle, and an owner who has nothing yet.
pub(crate) async fn scene<S: Subject + ?Sized>(cx: &Context<S>) -> Outcome<(Arc<S>, Owner)> {
    Ok((cx.handle(0).await?, cx.owner().await?))
}

/// Another owner, and this owner's id under another kind.
pub(crate) async fn strangers<S: Subject + ?Sized>(
    cx: &Context<S>,
    owner: &Owner,
) -> Outcome<[Owner; 2]> {
    let kind = if owner.kind() == OwnerKind::User { OwnerKind::Agent } else { OwnerKind::User };
    Ok([cx.other_owner().await?, Owner::new(kind, owner.id())?])
}

#[allow(clippy::expect_used, reason = "the suite's own literals are valid")]
pub(crate) fn text(text: &str) -> Text {
    Text::new(text).expect("a case's text is within the limit")
}

pub(crate) fn nth(number: usize) -> NonZeroU16 {
    u16::try_from(number).ok().and_then(NonZeroU16::new).unwrap_or(NonZeroU16::MAX)
}

/// What racing writes agree is stored, of which exactly one must be told that it wrote it.
pub(crate) fn winner<T: Clone + PartialEq + std::fmt::Debug>(answers: &[Written<T>]) -> Outcome<T> {
    let won = exactly_one("exactly one wins", answers.iter().filter(|answer| answer.is_new()))?;
    for answer in answers {
        equal("every other gets the winner's record", answer.get(), won.get())?;
    }
    Ok(won.get().clone())
}

/// What the one of racing writers that won wrote. Every other must have learned its revision.
pub(crate) fn revised<T: Clone + PartialEq + std::fmt::Debug>(
    answers: &[Revised<T>],
    revision: fn(&T) -> Revision,
) -> Outcome<T> {
    let won =
        exactly_one("exactly one wins", answers.iter().cloned().flat_map(Revised::into_result))?;
    for lost in answers.iter().filter(|answer| !answer.is_applied()) {
        equal("a loser learns the winner's revision", lost, &Revised::Stale(Some(revision(&won))))?;
    }
    Ok(won)
}

pub(crate) fn unless_lost<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(Error::LeaseLost) => Ok(None),
        answer => answer.map(Some),
    }
}

/// A write's answer in the form that is compared.
pub(crate) fn written(answer: Written<impl Serialize>) -> serde_json::Value {
    shown((answer.is_new(), answer.get()))
}

#[allow(clippy::expect_used, reason = "the suite's own literals are valid")]
pub(crate) fn instant(text: &str) -> Timestamp {
    text.parse().expect("a case's instant is valid")
}

/// A value's text in numbered pieces, for a record that has only short fields.
pub(crate) fn pieces(value: &Json) -> impl Iterator<Item = (String, String)> {
    let chars = Vec::from_iter(value.as_text().chars());
    let pieces = Vec::from_iter(chars.chunks(128).map(String::from_iter));
    (0..).map(|number| format!("{number:02}")).zip(pieces)
}

/// The value whose text a record kept, or one that no case expects.
pub(crate) fn parsed(text: &str) -> Json {
    Json::from_stored(text).unwrap_or_else(|_| json(format!("(not JSON) {text}")))
}

/// The same for an optional field.
pub(crate) fn or_missing(value: Option<Json>) -> Json {
    value.unwrap_or_else(|| json("(missing)"))
}

/// Checks the size of a record, by which its pages are bounded.
#[track_caller]
pub(crate) fn has_size(record: &impl storewright::ByteSize, bytes: usize) -> Outcome {
    equal("each JSON value and free text of a record counts once", record.byte_size(), bytes)
}

pub(crate) fn text_of_size(bytes: usize) -> Text {
    text(&"x".repeat(bytes))
}

/// The one record of a listing.
#[track_caller]
pub(crate) fn only<T: std::fmt::Debug>(page: Page<T>) -> Outcome<T> {
    exactly_one("the record is listed", page.records)
}
