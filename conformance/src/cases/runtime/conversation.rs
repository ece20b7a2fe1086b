//! Short ways to rewind a conversation, summarize it and set its state.

use super::*;

impl<'a> Scene<'a> {
    /// The scene for a case that rewinds, which is skipped if the store refuses the plainest rewind and
    /// has declared that it may.
    pub(super) async fn rewinding(cx: &'a Cx) -> Outcome<Self> {
        let s = Self::with(cx, Extension::Rewind).await?;
        if s.limits(Part::History).partial_branches {
            let trial = s.sibling().await?;
            trial.rewind(&trial.say(&["a", "b"]).await?[1], &["c"]).await?;
        }
        Ok(s)
    }

    /// The lease of a new event.
    pub(super) async fn fresh_lease(&self) -> Outcome<Lease> {
        self.lease(&self.cx.unique_name()).await
    }

    /// Commits `turn` for a new event.
    pub(super) async fn take_turn(&self, turn: Turn) -> Outcome<Committed> {
        self.commit(&self.fresh_lease().await?, turn).await
    }

    /// A turn that puts messages with `keys` in place of `to` and all after it.
    pub(super) fn replacing(&self, to: &Message, keys: &[&str]) -> Result<Turn> {
        keys.iter()
            .try_fold(Turn::new().rewind(&to.id)?, |turn, key| turn.append(self.message(key)))
    }

    /// Commits that turn, and returns its messages.
    pub(super) async fn rewind(&self, to: &Message, keys: &[&str]) -> Outcome<Vec<Message>> {
        self.commit_rewind(self.replacing(to, keys)?).await
    }

    /// Commits a turn that rewinds, and returns its messages, which must all be new.
    pub(super) async fn commit_rewind(&self, turn: Turn) -> Outcome<Vec<Message>> {
        let (lease, before) = (self.fresh_lease().await?, self.history().await?);
        let written = match self.store.commit_turn(&lease, turn).await {
            Ok(TurnOutcome::Committed(committed)) => committed.messages,
            Err(Error::Invalid(_)) if self.limits(Part::History).partial_branches => {
                equal("a rewind that is refused changes nothing", self.history().await?, before)?;
                return Err(Stop::Inapplicable("the history's branches cannot hold this rewind"));
            }
            other => {
                return Err(failure("a rewind is written", "`Committed`", format!("{other:?}")));
            }
        };
        like!("its messages are new", written, all if all.iter().all(Written::is_new))?;
        Ok(written.into_iter().map(Written::into_inner).collect())
    }

    /// Checks that `turn` is refused, and leaves nothing, when a later part of it is a conflict, when its
    /// lease has been taken over, and when its event has been cancelled.
    pub(super) async fn refused_in_every_way(
        &self,
        turn: &Turn,
        is_unchanged: impl AsyncFn(&str) -> Outcome,
    ) -> Outcome {
        let (lease, key) = (self.fresh_lease().await?, self.cx.unique_name());
        let (asked, mut other) = (self.request(&key), self.request(&key));
        other.subject = json("another subject");
        self.ask(asked).await?;
        let refused = self.store.commit_turn(&lease, turn.clone().request_approval(other)?).await;
        like!(
            "a part that contradicts what is stored is a conflict",
            refused,
            Err(Error::Conflict(_))
        )?;
        is_unchanged("a conflict undoes the whole turn").await?;

        self.settle(Settlement::release(lease.clone(), Duration::ZERO)).await?;
        let next = self.claim_next().await?.lease;
        let late = self.store.commit_turn(&lease, turn.clone()).await;
        like!("a lease that was taken over is lost", late, Err(Error::LeaseLost))?;
        is_unchanged("a stale worker's turn writes nothing").await?;

        self.cancel(next.item).await?;
        let late = self.store.commit_turn(&next, turn.clone()).await;
        like!("a cancelled item's lease is lost", late, Err(Error::LeaseLost))?;
        self.settle(Settlement::release(next, Duration::ZERO)).await?;
        is_unchanged("a cancelled turn writes nothing").await
    }

    /// Conversations that a careless store takes for this one: another of its owner's, and those whose
    /// owners' or own ids overlap this one's. Each has a queue of its own. One may be the usual
    /// bystander's, so the case must do without that.
    pub(super) async fn lookalikes(&self) -> Outcome<Vec<Self>> {
        let mut all = vec![self.sibling().await?];
        if !self.cx.profile.any(|limits| limits.single_owner.is_some()) {
            all.extend([self.neighbour().await?, self.as_owner(self.cx.other_owner().await?)]);
            for owner in longer(self.owner.id()).iter().take(2) {
                all.push(self.as_owner_id(owner)?);
            }
        }
        let own = self.conversation.as_str();
        let names = longer(own).into_iter().take(3).chain([format!("{own} "), own.to_uppercase()]);
        all.extend(names.filter(|name| name != own).map(|name| self.in_conversation(&name)));
        all.retain(|other| other.served(Part::History) && other.served(Part::Inbound));
        Ok(all.iter().enumerate().map(|(number, other)| other.numbered(number + 1)).collect())
    }

    /// A lease for each racer of each round. A round's racers share a new conversation, each in a queue
    /// of its own.
    pub(super) async fn rival_leases(&self, rounds: usize) -> Outcome<Vec<(Self, Vec<Lease>)>> {
        let mut all = Vec::new();
        for s in self.siblings(rounds).await? {
            let mut leases = Vec::new();
            for racer in 0..RACERS {
                leases.push(s.numbered(racer).fresh_lease().await?);
            }
            all.push((s, leases));
        }
        Ok(all)
    }

    pub(super) async fn window(
        &self,
        query: impl Into<WindowQuery<'_>> + Send,
    ) -> Result<HistoryWindow> {
        self.store.history_window(&self.owner, &self.conversation, query).await
    }

    /// The oldest `most` of the messages that a window of `newest` leaves out.
    pub(super) async fn left_out(&self, newest: usize, most: usize) -> Result<Option<LeftOut>> {
        let window = Window::newest(limit(newest));
        self.store.left_out_messages(&self.owner, &self.conversation, window, limit(most)).await
    }

    /// A turn that makes `text` the summary of all but the `newest` messages, as they are now.
    pub(super) async fn summarizing(&self, newest: usize, text: &str) -> Outcome<Turn> {
        let older =
            exactly_one("older messages are left out", self.left_out(newest, 1_000).await?)?;
        Ok(Turn::new().summarize(&older.through, json(text))?)
    }

    pub(super) async fn summarize(&self, newest: usize, text: &str) -> Outcome {
        self.take_turn(self.summarizing(newest, text).await?).await.map(drop)
    }

    /// Checks the summary, and the keys of all the messages after it.
    pub(super) async fn reads(&self, claim: &str, summary: Option<&str>, rest: &[&str]) -> Outcome {
        let stored = self.store.history_summary(&self.owner, &self.conversation).await?;
        equal(claim, stored.map(|stored| stored.content), summary.map(json))?;
        let window = self.window(Window::newest(Limit::MAX)).await?;
        equal(claim, (window.summary, keys(&window.messages)), (summary.map(json), rest.to_vec()))
    }

    pub(super) async fn state(&self) -> Result<Option<ConversationState>> {
        self.store.conversation_state(&self.owner, &self.conversation).await
    }

    /// A turn that replaces the present state with `value`.
    pub(super) async fn setting(&self, value: Json) -> Result<Turn> {
        Turn::new().set_state(value, self.state().await?.map(|state| state.revision))
    }

    pub(super) async fn set_state(&self, value: Json) -> Outcome {
        self.take_turn(self.setting(value).await?).await.map(drop)
    }

    pub(super) async fn has_state(&self, claim: &str, value: Option<Json>) -> Outcome {
        equal(claim, self.state().await?.map(|state| state.value), value)
    }

    /// The erasure of this conversation, and that of its owner, a row at a time.
    pub(super) fn erasures(&self) -> [Erasure; 2] {
        let conversation = Erasure::conversation(self.owner.clone(), self.conversation.clone());
        [conversation, Erasure::owner(self.owner.clone())].map(|it| it.limit(Limit::ONE))
    }

    /// Appends a message for each key, whose first letter says who speaks: `u`, `a`, `s` for the system,
    /// `c` for the assistant's call of a tool, and `t` for its result.
    pub(super) async fn converse(&self, keys: &[&str]) -> Outcome<Vec<Message>> {
        let limits = self.limits(Part::History);
        let roles = [Role::User, Role::Assistant, Role::System, Role::Tool];
        if limits.text_only || !roles.iter().all(|role| limits.holds_role(role)) {
            return Err(Stop::Inapplicable("it needs tool calls, which the history cannot hold"));
        }
        let written = self.append(keys.iter().map(|key| spoken(key))).await?;
        Ok(written.into_iter().map(Written::into_inner).collect())
    }
}

/// One message of [`Scene::converse`].
pub(super) fn spoken(key: &str) -> NewMessage {
    let (role, content) = match key.chars().next() {
        Some('u') => (Role::User, json(key)),
        Some('s') => (Role::System, json(key)),
        Some('t') => (Role::Tool, json(key)),
        Some('c') => (Role::Assistant, json(serde_json::json!({"tool_calls": [{"name": key}]}))),
        _ => (Role::Assistant, json(key)),
    };
    NewMessage::new(id(key), role, content)
}
