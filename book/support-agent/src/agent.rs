//! The agent. A handler may run more than once, so each call to the outside is a checkpointed
//! step, and everything else goes into the turn, which is committed once.

use storewright::prelude::*;
use storewright::worker::{Failure, Intent, Job};

use crate::app::AppStore;
use crate::outside::{self, Refund};

/// Serves a customer's message, or the outcome of an approval.
pub async fn serve(job: Job<AppStore>) -> Result<Turn, Failure> {
    // The model's answer is a step too, so every replay takes the path that the first one took.
    let ticket = job.conversation();
    let plan = async |_| {
        let history = job.store().recent_messages(job.owner(), ticket, Window::default()).await?;
        Ok(outside::ask_model(&history.messages, job.payload()).await)
    };
    let refund: Refund = job.run_step("plan", plan).await?;

    match job.item().resume().map(|resume| resume.outcome) {
        None => job.turn().user(job.payload()).request_approval(refund).build(),
        Some(ApprovalState::Approved) => {
            let pay =
                async |intent: Intent| Ok(outside::refund(intent.idempotency_key(), refund).await);
            let Refund { order, dollars } = job.run_step("pay", pay).await?;
            job.turn()
                .reply("mail", format!("We have refunded ${dollars} for order {order}."))
                .build()
        }
        Some(_) => job.turn().reply("mail", "We cannot refund this order.").build(),
    }
}

/// Sends one item of the outbox.
pub async fn send(job: Job<AppStore>) -> Result<Option<Receipt>, Failure> {
    let id = outside::send_mail(job.payload()).await;
    Ok(Some(Receipt::new("mail".parse()?, id.parse()?)))
}
