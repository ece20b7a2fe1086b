//! The calls of `HistoryStore`, `ToolStepStore` and `ApprovalStore`.

use serde_json::{Value, json};
use storewright::Result;
use storewright::prelude::*;

use super::side::{Side, Store, batch, known, walk};
use super::step::*;
use super::view::Thread;
use super::world::{limit, name};

impl Side<'_> {
    pub async fn record_call(&mut self, store: &Store, call: &RecordCall) -> Result<Value> {
        let world = self.world;
        let thread = |owner, of| (world.owner(owner), world.conversation(owner, of));
        Ok(match *call {
            RecordCall::AppendMessages(owner, of, ref messages) => {
                let ((owner, of), new) =
                    (thread(owner, of), batch(messages, |m| world.message(m))?);
                self.view.appended((owner, of), &store.append_messages(owner, of, new).await?)
            }
            RecordCall::Messages { owner, of, order, limit: most, resume } => {
                let (reader, (owner, of)) =
                    ((owner, of, order == Order::OldestFirst), thread(owner, of));
                let mut request = PageRequest::first(limit(most)?);
                request.after = self.cursors.remove(&reader).filter(|_| resume);
                let page = store.messages(owner, of, order, request).await?;
                // Only a forward reader has anything to follow from the end.
                if page.more || order == Order::OldestFirst {
                    self.cursors.insert(reader, page.cursor);
                }
                json!({"page": self.messages((owner, of), &page.records, &page.unreadable), "more": page.more})
            }
            RecordCall::RecentMessages { owner, of, limit: most, max_bytes } => {
                let ((owner, of), mut window) = (thread(owner, of), Window::newest(limit(most)?));
                window.max_bytes = max_bytes;
                let recent = store.recent_messages(owner, of, window).await?;
                self.messages((owner, of), &recent.messages, &recent.unreadable)
            }
            RecordCall::TrimMessages { owner, of, keep } => {
                let (owner, of) = thread(owner, of);
                store.trim_messages(owner, of, keep).await?.into()
            }

            RecordCall::BeginToolStep(owner, ref call) => {
                let call = world.tool_call(owner, call)?;
                match store.begin_tool_step(world.owner(owner), &call).await? {
                    Begun::Fresh(step) => self.view.step("Fresh", &step),
                    Begun::Unknown(step) => self.view.step("Unknown", &step),
                    Begun::Done(step) => self.view.step("Done", &step),
                    Begun::Mismatch(step) => self.view.step("Mismatch", &step),
                }
            }
            RecordCall::SaveToolStep(owner, ref call, result) => {
                let call = world.tool_call(owner, call)?;
                match store.save_tool_step(world.owner(owner), &call, world.value(result)).await? {
                    Saved::Won(step) => self.view.step("Won", &step),
                    Saved::Lost(step) => self.view.step("Lost", &step),
                    Saved::Mismatch(step) => self.view.step("Mismatch", &step),
                }
            }
            RecordCall::AbandonToolStep(owner, run, step) => {
                store.abandon_tool_step(world.owner(owner), &name(run)?, &name(step)?).await?.into()
            }
            RecordCall::ToolStep(owner, run, step) => self
                .view
                .show(&store.tool_step(world.owner(owner), &name(run)?, &name(step)?).await?),
            RecordCall::ToolSteps { owner, run, limit } => {
                let run = name(run)?;
                let list = async |page| store.tool_steps(world.owner(owner), &run, page).await;
                let mut steps = walk(limit, |step: &ToolStep| step.id, list).await?;
                steps.sort_by(|a, b| a.call.name.cmp(&b.call.name));
                self.view.show(&steps)
            }
            RecordCall::PurgeToolSteps(ref spec) => {
                self.purge(spec, async |purge| store.purge_tool_steps(purge).await).await?
            }

            RecordCall::RequestApproval(owner, ref request) => {
                let request = world.approval(owner, request)?;
                self.view.requested(&store.request_approval(world.owner(owner), request).await?)
            }
            RecordCall::Approval(approval) => {
                let (owner, id) = self.approval(approval)?;
                self.view.show(&store.approval(owner, id).await?)
            }
            RecordCall::Approvals { owner, state, only, limit } => {
                let mut query = ApprovalQuery::new(state);
                query.conversation = only.map(|only| world.conversation(owner, only).clone());
                let list =
                    async |page| store.approvals(world.owner(owner), query.clone(), page).await;
                let mut approvals = walk(limit, |approval: &Approval| approval.id, list).await?;
                approvals.sort_by_key(|approval| self.view.approval_number(approval.id));
                self.view.show(&approvals)
            }
            RecordCall::DecideApproval { approval, verdict, by, with_reason } => {
                let ((owner, id), mut decision) =
                    (self.approval(approval)?, Decision::approve(name(by)?));
                decision.verdict = verdict;
                decision.reason = with_reason.then(|| Text::new("because")).transpose()?;
                self.view.show(&match store.decide_approval(owner, id, decision).await? {
                    Decided::Won(approval) => json!({"Won": approval}),
                    Decided::TooLate(approval) => json!({"TooLate": approval}),
                    Decided::Lost(approval) => json!({"Lost": approval}),
                    Decided::NotAllowed => json!("NotAllowed"),
                })
            }
            RecordCall::CancelApproval(approval) => {
                let (owner, id) = self.approval(approval)?;
                self.view.written(&store.cancel_approval(owner, id).await?)
            }
            RecordCall::ExpireApprovals { scope, limit: most } => {
                store.expire_approvals(&world.scope(scope), limit(most)?).await?.into()
            }
            RecordCall::PurgeApprovals(ref spec) => {
                self.purge(spec, async |purge| store.purge_approvals(purge).await).await?
            }
        })
    }

    fn approval(&self, approval: ApprovalRef) -> Result<(&Owner, ApprovalId)> {
        let (owner, id) = known(&self.view.approvals, approval)?;
        Ok((self.world.caller(owner, approval.aim), *id))
    }

    fn messages(
        &self,
        thread: Thread<'_>,
        messages: &[Message],
        unreadable: &[storewright::Unreadable],
    ) -> Value {
        let unreadable = unreadable.iter().map(|row| format!("{row:?}").into());
        messages
            .iter()
            .map(|message| self.view.message(thread, message))
            .chain(unreadable)
            .collect()
    }
}
