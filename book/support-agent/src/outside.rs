//! Scripted stand-ins for a language model, a payment provider and a mail provider. What they
//! remember outlives any worker.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use storewright::prelude::*;
use tokio::sync::{Mutex, Notify};

/// Every answer that the model gave.
pub static ANSWERS: Mutex<Vec<Refund>> = Mutex::const_new(Vec::new());
/// The refunds made, by idempotency key.
pub static REFUNDS: Mutex<BTreeMap<String, Refund>> = Mutex::const_new(BTreeMap::new());
/// Rings when the first refund has been made, and its caller does not know yet.
pub static REFUND_MADE: Notify = Notify::const_new();
/// The mail sent.
pub static MAIL: Mutex<Vec<Json>> = Mutex::const_new(Vec::new());

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Refund {
    pub order: u32,
    pub dollars: usize,
}

/// Never gives the same answer twice: $25, then $50, and so on.
pub async fn ask_model(history: &[Message], message: &Json) -> Refund {
    let mut answers = ANSWERS.lock().await;
    let answer = Refund { order: 4471, dollars: 25 * (answers.len() + 1) };
    println!("   model: reads {} earlier messages and {message}", history.len());
    println!("   model: proposes a refund of ${}", answer.dollars);
    answers.push(answer);
    answer
}

/// Refunds once for each key. The first request takes effect and is never answered.
pub async fn refund(key: &str, refund: Refund) -> Refund {
    let mut refunds = REFUNDS.lock().await;
    if let Some(made) = refunds.get(key) {
        println!("   payments: key {key} is known, so no money moves");
        return *made;
    }
    println!("   payments: refunds ${} under key {key}", refund.dollars);
    refunds.insert(key.to_owned(), refund);
    if refunds.len() == 1 {
        drop(refunds);
        REFUND_MADE.notify_one();
        std::future::pending::<()>().await;
    }
    refund
}

/// Returns the provider's id for the message.
pub async fn send_mail(text: &Json) -> String {
    let mut mail = MAIL.lock().await;
    println!("   mail: sends {text}");
    mail.push(text.clone());
    format!("mail-{}", mail.len())
}
