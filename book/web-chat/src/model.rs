//! Stands in for a model and a search engine.

use std::time::Duration;

use storewright::prelude::*;

/// What a user's message asks for.
pub enum Intent<'a> {
    Introduce(&'a str),
    Note(&'a str),
    Remind(Duration),
    Research(Vec<&'a str>),
    NeverMind,
    Chat,
}

pub fn intent(text: &str) -> Intent<'_> {
    let text = text.trim();
    let after = |words: &str| {
        let (start, rest) = text.split_at_checked(words.len())?;
        start.eq_ignore_ascii_case(words).then(|| rest.trim())
    };
    let seconds = after("remind me in ").and_then(|rest| rest.split(' ').next()?.parse().ok());
    let topics = after("research ").map(|rest| rest.split(',').map(str::trim).take(10).collect());
    (after("my name is ").map(Intent::Introduce))
        .or(after("note ").map(Intent::Note))
        .or(seconds.map(|seconds| Intent::Remind(Duration::from_secs(seconds))))
        .or(topics.map(Intent::Research))
        .or(after("never mind").map(|_| Intent::NeverMind))
        .unwrap_or(Intent::Chat)
}

/// A long answer, so that there is time to interrupt it.
pub fn chat(name: Option<&str>, history: &HistoryWindow, texts: &[String]) -> String {
    let summary = if history.summary.is_some() { ", and a summary of those before" } else { "" };
    format!(
        "Hello, {}. You said “{}”. I can see {} earlier messages{summary}. I am only a script, so I write \
         slowly: that leaves you time to interrupt me, to reload the page, or to kill my process.",
        name.unwrap_or("stranger"),
        texts.join("” and “"),
        history.messages.len(),
    )
}

/// Waits as a model does between two tokens.
pub async fn think() {
    tokio::time::sleep(Duration::from_millis(120)).await;
}

pub fn summarize(earlier: Option<u64>, messages: &[Message]) -> u64 {
    earlier.unwrap_or(0) + messages.len() as u64
}

/// Finds nothing on a topic with a digit in it.
pub async fn search(topic: &str) -> Option<String> {
    tokio::time::sleep(Duration::from_secs(2)).await;
    let has_digit = topic.contains(|letter: char| letter.is_ascii_digit());
    (!has_digit).then(|| format!("“{topic}” has {} letters", topic.chars().count()))
}
