//! The cases of [`SessionStore`].

use super::prelude::*;
use super::{filters, sizes};
use crate::{Profile, SessionIds};

/// Sessions, with the history and the work of their conversations.
pub(crate) trait SessionsAndRuntime: SessionStore + RuntimeStore {}

impl<S: SessionStore + RuntimeStore + ?Sized> SessionsAndRuntime for S {}

register! {
    sessions: SessionsAndRuntime where SessionStore + RuntimeStore, __session_store_methods, __sessions_cases, []
    owner_isolation_of_calls: OwnerIsolation in self {
        appends_and_cleanups_keep_to_their_owner
    }
    session_idempotent: SessionIdempotent in self {
        creating_again_changes_nothing
        one_of_racing_creations_is_new
    }
    session_activity: SessionActivity in self { ; only_a_new_message_moves_the_time_and_only_forward }
    session_tags: SessionTags in self {
        every_tag_must_match_exactly
    }
    session_cascade: SessionCascade in self {
        a_session_takes_its_messages_along
    }
    session_cleanup: SessionCleanup in self {
        a_cleanup_keeps_to_its_age_tags_and_limit
        open_work_keeps_a_session
        ;
        idle_means_strictly_longer
        an_append_that_races_a_cleanup_is_not_lost
    }
    key_exact_of_calls: KeyExact in self { each_call_keeps_to_what_it_names }
    page_bounded_in_size: PageBounded in sizes { tags_count }
    session_tags_in_filters: SessionTags in filters {
        matches_are_found_among_sessions_with_one_tag_each
    }
    session_cleanup_in_filters: SessionCleanup in filters {
        ;
        a_session_that_stays_takes_no_place_in_the_limit
    }
    model_agrees: ModelAgrees in self { ; random_calls }
}

impl HasRecords for dyn SessionsAndRuntime {
    fn records_within(store: Arc<Self>, profile: &Profile) -> Vec<Box<dyn Records>> {
        vec![Box::new(Sessions(store, profile.session_ids()))]
    }
}

/// A value is its JSON text, cut into tags.
struct Sessions(Arc<dyn SessionsAndRuntime>, SessionIds);

fn value(session: Session) -> Json {
    parsed(&session.tags.iter().map(|(_, piece)| piece).collect::<String>())
}

#[async_trait]
impl Records for Sessions {
    fn form(&self) -> RecordShape {
        let order = Order::NewestFirst;
        let key_bytes = RecordShape::UNGROUPED.key_bytes.filter(|_| self.1 == SessionIds::Text);
        RecordShape { key_bytes, value_bytes: PIECES_BYTES, order, ..RecordShape::UNGROUPED }
    }

    async fn put(&self, owner: &Owner, _: &str, key: &str, value: &Json) -> Result<String> {
        let tags =
            pieces(value).try_fold(Tags::new(), |tags, (name, piece)| tags.with(name, piece))?;
        let new = NewSession::new(id(self.1.of(key))).tags(tags);
        let created = self.0.create_session(owner, new).await?;
        Ok(created.get().id.to_string())
    }

    async fn get(&self, owner: &Owner, _: &str, key: &str) -> Result<Option<Json>> {
        Ok(self.0.session(owner, &id(key)).await?.map(value))
    }

    async fn list(&self, owner: &Owner, _: &str, page: PageRequest) -> Result<Page<Json>> {
        Ok(values(self.0.sessions(owner, Tags::new(), page).await?, value))
    }

    async fn erase(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.0.erase_sessions(owner, limit).await
    }

    async fn remove(&self, owner: &Owner, _: &str, key: &str) -> Result<Option<bool>> {
        self.0.delete_session(owner, &id(key)).await.map(Some)
    }
}

/// The id of the session that a case calls `name`, of the type that the store takes.
pub(crate) fn session_id<S: ?Sized>(cx: &Context<S>, name: impl AsRef<str>) -> ConversationId {
    id(cx.profile.session_ids().of(name.as_ref()))
}

fn session_ids<const N: usize>(cx: &Cx, names: [&str; N]) -> [ConversationId; N] {
    names.map(|name| session_id(cx, name))
}

/// A session with an id of the library's choosing, if the store takes a UUID.
fn generated(cx: &Cx) -> NewSession {
    match cx.profile.session_ids() {
        SessionIds::Integer => NewSession::new(session_id(cx, "s")),
        _ => NewSession::generate(),
    }
}

/// Whether the store refuses a message whose session is missing.
fn messages_need_a_session(cx: &Cx) -> bool {
    cx.profile.own_limits().parent_conversations
}

fn tags(pairs: &[(&str, &str)]) -> Result<Tags> {
    pairs.iter().try_fold(Tags::new(), |tags, (name, value)| tags.with(name, value))
}

async fn create(cx: &Cx, owner: &Owner, names: &[&str]) -> Outcome {
    let store = cx.handle(0).await?;
    for name in names {
        store.create_session(owner, NewSession::new(session_id(cx, name))).await?;
    }
    Ok(())
}

async fn ids(
    store: &dyn SessionsAndRuntime,
    owner: &Owner,
    tags: Tags,
) -> Outcome<Vec<ConversationId>> {
    let all = walk(2, async |page| store.sessions(owner, tags.clone(), page).await).await?;
    Ok(all.into_iter().map(|session| session.id).collect())
}

async fn messages(cx: &Cx, owner: &Owner, session: &str) -> Outcome<usize> {
    let store = cx.handle(0).await?;
    Ok(store
        .messages(owner, &session_id(cx, session), Order::OldestFirst, first(50))
        .await?
        .records
        .len())
}

async fn appends_and_cleanups_keep_to_their_owner(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let session = store.create_session(&owner, generated(cx)).await?.into_inner();
    cx.pass().await;
    for other in strangers(cx, &owner).await? {
        // A store that does not serve the stranger refuses it.
        let _ = store.append_message(&other, &session.id, said("m")).await;
        let cleaned = store.clean_up_sessions(Cleanup::new(&other, cx.short())?).await?;
        equal("another owner's cleanup deletes nothing", cleaned, 0)?;
    }
    equal("the session is untouched", store.session(&owner, &session.id).await?, Some(session))
}

async fn creating_again_changes_nothing(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = generated(cx).agent(id("ada")).tags(tags(&[("a", "1")])?);
    let created = store.create_session(&owner, new.clone()).await?;
    let session = new.to_session(created.get().created_at);
    equal("a session is as it was given", created, Written::New(session.clone()))?;
    cx.pass().await;
    let again =
        store.create_session(&owner, NewSession::new(new.id.clone()).agent(id("bob"))).await?;
    equal("a repeat gets the first", again, Written::Existing(session.clone()))?;
    equal("and changes nothing", store.session(&owner, &new.id).await?, Some(session))
}

async fn one_of_racing_creations_is_new(cx: &Cx) -> Outcome {
    let owner = cx.owner().await?;
    let race = cx.race(ROUNDS, async |store, round, racer| {
        let new =
            NewSession::new(session_id(cx, format!("s{round}"))).agent(id(format!("a{racer}")));
        Ok(store.create_session(&owner, new).await?)
    });
    race.await?.iter().try_for_each(|answers| winner(answers).map(drop))
}

async fn only_a_new_message_moves_the_time_and_only_forward(cx: &Cx) -> Outcome {
    let (clock, (store, owner), session) =
        (cx.require_clock()?, scene(cx).await?, session_id(cx, "s"));
    let (start, queue) = (cx.now(), id::<QueueName>(cx.unique_name()));
    create(cx, &owner, &["s", "other"]).await?;
    let times = async |name| {
        let found = store.session(&owner, &session_id(cx, name)).await?;
        Outcome::Ok(found.map(|session| (session.created_at, session.updated_at)))
    };
    cx.pass().await;
    store.append_message(&owner, &session, said("m1")).await?;
    let appended = cx.now();
    equal("an append moves it", times("s").await?, Some((start, appended)))?;
    cx.pass().await;
    store.append_message(&owner, &session, said("m1")).await?;
    equal("a repeat does not", times("s").await?, Some((start, appended)))?;
    store
        .enqueue_inbound(&owner, NewItem::new(queue.clone(), session_id(cx, "s"), id("k"), json(1)))
        .await?;
    let claims = store.claim(Direction::Inbound, ClaimRequest::new(queue, id("w"))).await?;
    let claim = exactly_one("the item is claimed", claims.claimed)?;
    store.commit_turn(&claim.lease, Turn::new().append(said("m2"))?).await?;
    let committed = cx.now();
    equal("a turn moves it", times("s").await?, Some((start, committed)))?;
    clock.set(appended);
    store.append_message(&owner, &session, said("m3")).await?;
    equal("a clock that steps back does not", times("s").await?, Some((start, committed)))?;
    equal("no other session moves", times("other").await?, Some((start, start)))
}

async fn every_tag_must_match_exactly(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (a, b) = (("a", "x"), ("b", "y"));
    let each: [&[_]; 8] = [
        &[a, b],
        &[a],
        &[("a", "X"), b],
        &[("a", "y"), ("b", "x")],
        &[a, b],
        &[],
        &[("A", "x")],
        &[b, a, ("c", "%")],
    ];
    for (number, pairs) in each.into_iter().enumerate() {
        store
            .create_session(
                &owner,
                NewSession::new(session_id(cx, format!("s{number}"))).tags(tags(pairs)?),
            )
            .await?;
    }
    equal(
        "all tags must match",
        ids(&*store, &owner, tags(&[a, b])?).await?,
        session_ids(cx, ["s7", "s4", "s0"]),
    )?;
    equal(
        "one is enough",
        ids(&*store, &owner, tags(&[a])?).await?,
        session_ids(cx, ["s7", "s4", "s1", "s0"]),
    )?;
    equal("`%` is no wildcard", ids(&*store, &owner, tags(&[("a", "%")])?).await?.len(), 0)
}

async fn a_session_takes_its_messages_along(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    create(cx, &owner, &["deleted", "idle", "erased"]).await?;
    let sessionless = Some("none").filter(|_| !messages_need_a_session(cx));
    for session in ["deleted", "idle", "erased"].into_iter().chain(sessionless) {
        store
            .append_messages(
                &owner,
                &session_id(cx, session),
                Batch::new([said("m1"), said("m2")])?,
            )
            .await?;
    }
    equal(
        "a missing one is not deleted",
        store.delete_session(&owner, &session_id(cx, "none")).await?,
        false,
    )?;
    store.delete_session(&owner, &session_id(cx, "deleted")).await?;
    equal("a delete removes the messages", messages(cx, &owner, "deleted").await?, 0)?;
    equal("and no other session's", messages(cx, &owner, "idle").await?, 2)?;
    let item = NewItem::new(id(cx.unique_name()), session_id(cx, "erased"), id("k"), json(1));
    store.enqueue_inbound(&owner, item).await?;
    cx.pass().await;
    store.clean_up_sessions(Cleanup::new(&owner, cx.short())?).await?;
    equal("so does a cleanup", messages(cx, &owner, "idle").await?, 0)?;
    store.erase_sessions(&owner, Limit::MAX).await?;
    equal("and an erasure", messages(cx, &owner, "erased").await?, 0)?;
    equal(
        "messages without a session stay",
        messages(cx, &owner, "none").await?,
        sessionless.map_or(0, |_| 2),
    )
}

async fn a_cleanup_keeps_to_its_age_tags_and_limit(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let trial = tags(&[("plan", "trial")])?;
    create(cx, &owner, &["paid"]).await?;
    for name in ["s1", "s2", "s3"] {
        store
            .create_session(&owner, NewSession::new(session_id(cx, name)).tags(trial.clone()))
            .await?;
    }
    cx.pass().await;
    for age in [Duration::from_hours(1), Duration::MAX] {
        equal(
            "what is younger stays",
            store.clean_up_sessions(Cleanup::new(&owner, age)?).await?,
            0,
        )?;
    }
    let cleanup = Cleanup::new(&owner, cx.short())?.tags(trial).limit(limit(2));
    for expected in [2, 1, 0] {
        let deleted = store.clean_up_sessions(cleanup.clone()).await?;
        equal("a cleanup counts what it deleted, up to its limit", deleted, expected)?;
    }
    equal(
        "what lacks the tags stays",
        ids(&*store, &owner, Tags::new()).await?,
        session_ids(cx, ["paid"]),
    )
}

async fn idle_means_strictly_longer(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let (clock, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    let (start, hour) = (cx.now(), Duration::from_hours(1));
    if messages_need_a_session(cx) {
        create(cx, &owner, &["written"]).await?;
    }
    clock.advance(hour);
    // Its newest message is later than any time that the session itself has.
    store.append_message(&owner, &session_id(cx, "written"), said("m")).await?;
    clock.set(start);
    create(cx, &owner, &["quiet", "written"]).await?;
    let scope = if cx.profile.exclusive { Scope::All } else { Scope::from(&owner) };
    let clean_up = async || store.clean_up_sessions(Cleanup::new(scope.clone(), hour)?).await;
    clock.advance(hour);
    equal("exactly the age is not longer", clean_up().await?, 0)?;
    clock.advance(cx.profile.time_precision());
    equal("an instant more is", clean_up().await?, 1)?;
    equal(
        "a newer message counts",
        ids(&*store, &owner, Tags::new()).await?,
        session_ids(cx, ["written"]),
    )?;
    clock.advance(hour);
    equal("until it is as old", clean_up().await?, 1)
}

async fn open_work_keeps_a_session(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    create(cx, &owner, &["asked", "inbound", "outbound"]).await?;
    let item =
        |session| NewItem::new(id(cx.unique_name()), session_id(cx, session), id("k"), json(1));
    let inbound = store.enqueue_inbound(&owner, item("inbound")).await?.into_inner();
    let outbound = store.enqueue_outbound(&owner, item("outbound")).await?.into_inner();
    let asked = store
        .request_approval(
            &owner,
            NewApproval::new(id("k"), session_id(cx, "asked"), json(1))
                .resume_on(ResumeOn::Nothing),
        )
        .await?;
    cx.pass().await;
    let cleanup = Cleanup::new(&owner, cx.short())?;
    equal("open work keeps each", store.clean_up_sessions(cleanup.clone()).await?, 0)?;
    store.cancel_item(Direction::Inbound, &owner, inbound).await?;
    store.cancel_item(Direction::Outbound, &owner, outbound).await?;
    store.cancel_approval(&owner, asked.get().id).await?;
    equal("finished work keeps none", store.clean_up_sessions(cleanup).await?, 3)
}

async fn an_append_that_races_a_cleanup_is_not_lost(cx: &Cx) -> Outcome {
    let (_, (store, owner)) = (cx.require_clock()?, scene(cx).await?);
    let only = |round: usize| Tags::new().with("round", round.to_string());
    for round in 0..ROUNDS {
        store
            .create_session(
                &owner,
                NewSession::new(session_id(cx, format!("s{round}"))).tags(only(round)?),
            )
            .await?;
    }
    cx.pass().await;
    let cleanup = Cleanup::new(&owner, cx.short())?;
    let ids = Vec::from_iter((0..ROUNDS).map(|round| session_id(cx, format!("s{round}"))));
    let may_refuse = messages_need_a_session(cx);
    // Each racer says how many sessions it deleted, unless it was refused.
    let race = cx.race(ROUNDS, async |store, round, racer| {
        if racer > 0 {
            return Ok(Some(store.clean_up_sessions(cleanup.clone().tags(only(round)?)).await?));
        }
        // A head start of varying length lets the append land inside a cleanup.
        std::thread::sleep(Duration::from_micros(250 * round as u64));
        match store.append_message(&owner, &ids[round], said("m")).await {
            Err(Error::NotFound(_)) if may_refuse => Ok(None),
            appended => Ok(appended.map(|_| Some(0))?),
        }
    });
    for (round, deleted) in race.await?.iter().enumerate() {
        let name = format!("s{round}");
        equal(
            "a message that was taken stays, whichever came first",
            messages(cx, &owner, &name).await?,
            usize::from(!deleted.contains(&None)),
        )?;
        let gone = u64::from(store.session(&owner, &session_id(cx, name)).await?.is_none());
        equal("a deletion is counted once", deleted.iter().flatten().sum::<u64>(), gone)?;
        like!(
            "only a deleted session refuses a message",
            (deleted.contains(&None), gone),
            (false, _) | (_, 1)
        )?;
    }
    Ok(())
}

async fn each_call_keeps_to_what_it_names(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (tagged, limits) = (tags(&[("is", "open")])?, cx.profile.own_limits());
    let other = Some(cx.other_owner().await?).filter(|it| limits.serves(it) && !limits.global_keys);
    for owner in other.iter().chain([&owner]) {
        for name in ["b", "c", "a", "d"] {
            store
                .create_session(owner, NewSession::new(session_id(cx, name)).tags(tagged.clone()))
                .await?;
            cx.pass().await;
        }
    }
    store.delete_session(&owner, &session_id(cx, "c")).await?;
    store.erase(&Erasure::conversation(owner.clone(), session_id(cx, "d"))).await?;
    for wanted in [Tags::new(), tagged] {
        equal(
            "the rest are listed, newest first",
            ids(&*store, &owner, wanted.clone()).await?,
            session_ids(cx, ["a", "b"]),
        )?;
        if let Some(other) = &other {
            equal(
                "another owner keeps all",
                ids(&*store, other, wanted).await?,
                session_ids(cx, ["d", "a", "c", "b"]),
            )?;
        }
    }
    Ok(())
}

async fn random_calls(cx: &Cx) -> Outcome {
    random::agrees(
        cx,
        |memory| Arc::new(memory),
        async |store, draw, (): &mut ()| {
            let owner = &draw.owner.clone();
            let session = session_id(cx, draw.name::<ConversationId>("s", 5));
            let tagged = tags(&[("a", "1"), ("b", "2")][draw.rng.usize(..3)..])?;
            Ok(match draw.rng.u8(..16) {
                0..=4 => {
                    let created =
                        store.create_session(owner, NewSession::new(session).tags(tagged)).await?;
                    written(created)
                }
                5..=7 => {
                    let message = NewMessage::new(draw.name("m", 3), Role::User, draw.value());
                    if messages_need_a_session(cx)
                        && store.session(owner, &session).await?.is_none()
                    {
                        return Ok(shown(()));
                    }
                    shown(store.append_message(owner, &session, message).await?.is_new())
                }
                8 | 9 => shown(store.session(owner, &session).await?),
                10..=12 => {
                    draw.pages(async |page| store.sessions(owner, tagged.clone(), page).await)
                        .await?
                }
                13 => shown(store.delete_session(owner, &session).await?),
                _ => shown(
                    store
                        .clean_up_sessions(Cleanup::new(owner, draw.lifetime())?.tags(tagged))
                        .await?,
                ),
            })
        },
    )
    .await
}
