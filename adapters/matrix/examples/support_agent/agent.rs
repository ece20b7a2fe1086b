//! The agent. A handler may run more than once, so each call to the outside is a checkpointed
//! step, and everything else goes into the turn, which is committed once.

use storewright::prelude::*;
use storewright::worker::{Failure, Job};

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
    let input = Json::new(ticket.as_str())?;
    let refund: Refund = job.step("plan".parse()?, "model".parse()?, &input, plan).await?;
    let subject = Json::encode(&refund)?;

    let reply = match job.item().resume().map(|resume| resume.outcome) {
        None => {
            let message = NewMessage::new(job.key("message")?, Role::User, job.payload().clone());
            let approval = NewApproval::new(job.key("refund")?, ticket.clone(), subject);
            let approval = approval.run(job.run().clone());
            return Ok(Turn::new().append(message)?.request_approval(approval)?);
        }
        Some(ApprovalState::Approved) => {
            let paid = job.step("pay".parse()?, "refund".parse()?, &subject, async |intent| {
                Ok(outside::refund(intent.idempotency_key(), refund).await)
            });
            let Refund { order, dollars } = paid.await?;
            Json::new(format!("We have refunded ${dollars} for order {order}."))?
        }
        Some(_) => Json::new("We cannot refund this order.")?,
    };
    Ok(Turn::new()
        .append(NewMessage::new(job.key("reply")?, Role::Assistant, reply.clone()))?
        .send(NewItem::new("mail".parse()?, ticket.clone(), job.key("reply")?, reply))?)
}

/// Sends one item of the outbox.
pub async fn send(job: Job<AppStore>) -> Result<Option<Receipt>, Failure> {
    let id = outside::send_mail(job.payload()).await;
    Ok(Some(Receipt::new("mail".parse()?, id.parse()?)))
}
