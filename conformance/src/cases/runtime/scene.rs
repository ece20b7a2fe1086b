//! The setting of most cases.

use std::sync::Arc;

use storewright::time_after;

use super::*;

/// A lease or a delay that never runs out by itself during a case.
pub(super) const LONG: Duration = Duration::from_secs(3_600);
pub(super) const DIRECTIONS: [Direction; 2] = [Direction::Inbound, Direction::Outbound];

/// One owner's conversation, with a queue and a run that no other case uses.
#[derive(Clone)]
pub(super) struct Scene<'a> {
    pub(super) cx: &'a Cx,
    pub(super) store: Arc<dyn RuntimeStore>,
    pub(super) direction: Direction,
    pub(super) owner: Owner,
    pub(super) conversation: ConversationId,
    pub(super) queue: QueueName,
    pub(super) run: RunId,
    /// The parts whose declared limits leave out this owner or conversation.
    unserved: Vec<Part>,
}

impl<'a> Scene<'a> {
    pub(super) async fn new(cx: &'a Cx) -> Outcome<Self> {
        let (store, owner) = (cx.handle(0).await?, cx.owner().await?);
        let scene = Self {
            cx,
            store,
            direction: Direction::Inbound,
            conversation: cx.conversation(&owner).await?,
            owner,
            queue: id(cx.unique_name()),
            run: id(cx.unique_name()),
            unserved: Vec::new(),
        };
        scene.add_bystander().await.map(|()| scene)
    }

    /// The scene for a case of `extension`, which is skipped on a store that lacks it.
    pub(super) async fn with(cx: &'a Cx, extension: Extension) -> Outcome<Self> {
        match cx.unlogged(cx.handle(0).await?.supports(extension)).await? {
            true => Self::new(cx).await,
            false => Err(Stop::Inapplicable("the store does not support this law's extension")),
        }
    }

    /// This scene inbound and then outbound. The names are the same, since the two share nothing.
    pub(super) fn both(&self) -> [Self; 2] {
        DIRECTIONS.map(|direction| self.in_direction(direction))
    }

    pub(super) fn in_direction(&self, direction: Direction) -> Self {
        Self { direction, ..self.clone() }
    }

    pub(super) async fn on_handle(&self, index: usize) -> Outcome<Self> {
        Ok(Self { store: self.cx.handle(index).await?, ..self.clone() })
    }

    /// This scene after a restart. No other scene may be alive.
    pub(super) async fn reopened(self) -> Outcome<Self> {
        drop(self.store);
        self.cx.restart().await?;
        Ok(Self { store: self.cx.handle(0).await?, ..self })
    }

    /// The same conversation in a queue and a run of its own for each `number`.
    pub(super) fn numbered(&self, number: usize) -> Self {
        let (queue, run) = (format!("{}-{number}", self.queue), format!("{}-{number}", self.run));
        Self { queue: id(queue), run: id(run), ..self.clone() }
    }

    pub(super) fn in_queue_and_run(&self, queue: &str, run: &str) -> Self {
        Self { queue: id(queue), run: id(run), ..self.clone() }
    }

    /// Another conversation and run of the same owner, in the same queue.
    pub(super) async fn sibling(&self) -> Outcome<Self> {
        let conversation = self.cx.conversation(&self.owner).await?;
        Ok(Self { conversation, run: id(self.cx.unique_name()), ..self.clone() })
    }

    pub(super) async fn siblings(&self, count: usize) -> Outcome<Vec<Self>> {
        let mut siblings = Vec::new();
        for _ in 0..count {
            siblings.push(self.sibling().await?);
        }
        Ok(siblings)
    }

    /// Another owner with a conversation of its own, in the same queue.
    pub(super) async fn neighbour(&self) -> Outcome<Self> {
        let owner = self.cx.other_owner().await?;
        let conversation = self.cx.conversation(&owner).await?;
        Ok(Self { owner, conversation, ..self.clone() }.without(|_| false))
    }

    /// A neighbour, or a sibling where `part` has a single tenant.
    pub(super) async fn neighbour_in(&self, part: impl Into<Part>) -> Outcome<Self> {
        match self.limits(part).single_owner {
            None => self.neighbour().await,
            Some(_) => self.sibling().await,
        }
    }

    /// Another owner, using all of this scene's names.
    pub(super) fn as_owner(&self, owner: Owner) -> Self {
        Self { owner, ..self.clone() }.without(|limits| limits.parent_conversations)
    }

    /// The same, for an owner id that the fixture did not make.
    pub(super) fn as_owner_id(&self, text: &str) -> Outcome<Self> {
        let scene = self.as_owner(Owner::new(self.owner.kind(), text)?);
        Ok(scene.without(|limits| !limits.takes_any_owner_id() || text.len() > limits.owner_bytes))
    }

    /// A conversation that the fixture did not make.
    pub(super) fn in_conversation(&self, text: &str) -> Self {
        Self { conversation: id(text), ..self.clone() }.without(|limits| {
            limits.typed_conversations
                || limits.parent_conversations
                || limits.known_conversations
                || text.len() > limits.conversation_bytes
        })
    }

    fn without(mut self, too_narrow: impl Fn(&Limits) -> bool) -> Self {
        for part in Part::ALL {
            if too_narrow(self.limits(part)) || !self.limits(part).serves(&self.owner) {
                self.unserved.push(part);
            }
        }
        self
    }

    /// Whether `part` takes writes for this owner and conversation.
    pub(super) fn served(&self, part: impl Into<Part>) -> bool {
        !self.unserved.contains(&part.into())
    }

    pub(super) fn limits(&self, part: impl Into<Part>) -> &'a Limits {
        self.cx.profile.limits(part.into())
    }

    pub(super) fn scope(&self) -> Scope {
        Scope::from(&self.owner)
    }

    /// A purge of this owner with a cut-off that everything is before.
    pub(super) fn purge(&self) -> Purge {
        Purge::new(&self.owner, self.in_a(LONG * 24))
    }

    pub(super) fn in_a(&self, duration: Duration) -> Timestamp {
        time_after(self.cx.now(), duration)
    }

    /// Checks that an instant is `offset` from now: exactly, unless the store is on real time.
    #[track_caller]
    pub(super) fn is_now_plus(&self, claim: &str, time: Timestamp, offset: Duration) -> Outcome {
        let expected = self.in_a(offset);
        if self.cx.clock().is_some() {
            return equal(claim, time, expected);
        }
        // Wide enough for a slow case, and narrower than any time zone's offset.
        let near = time.duration_since(expected).unsigned_abs() < Duration::from_secs(14 * 60);
        ensure(claim, near, &format!("about {expected}"), &time)
    }

    /// Runs [`Context::race`] with this scene on each racer's handle.
    pub(super) async fn race<T: Send>(
        &self,
        rounds: usize,
        run: impl AsyncFn(Self, usize, usize) -> Outcome<T> + Sync,
    ) -> Outcome<Rounds<T>> {
        let on_handle = async |store: &Arc<_>, round, racer| {
            run(Self { store: Arc::clone(store), ..self.clone() }, round, racer).await
        };
        self.cx.race(rounds, on_handle).await
    }
}
