use storewright::limits::{KEY_BYTES, NAME_BYTES, VALUE_BYTES};

use super::exact_values::{floats, structures, with_nul};
use super::*;

/// A text of `bytes` that no other case has used, and that an index cannot compress.
fn wide(cx: &Cx, bytes: usize) -> String {
    let mut rng = cx.rng();
    cx.unique_name()
        .chars()
        .chain(std::iter::repeat_with(|| rng.alphanumeric()))
        .take(bytes)
        .collect()
}

fn key_bytes(s: &Scene<'_>, part: Part) -> usize {
    let limits = s.limits(part);
    if part == Part::Deliveries { limits.receipt_bytes } else { limits.key_bytes }
}

/// Texts that a parser would take for `id`, and one that is no id at all.
fn misspellings(id: &str) -> Vec<String> {
    let forms = [
        format!("0{id}"),
        format!("+{id}"),
        format!("{id} "),
        id.to_uppercase(),
        id.replace('-', ""),
    ];
    forms.into_iter().chain(["no id".to_owned()]).filter(|form| form != id).collect()
}

/// Skips a case that would try no refusal, since no part's limits are `narrow` in its respect.
fn require(cx: &Cx, narrow: impl Fn(&Limits) -> bool) -> Outcome {
    let reason = "the store declares no such limit, so there is nothing for it to refuse";
    if cx.profile.any(narrow) { Ok(()) } else { Err(Stop::Inapplicable(reason)) }
}

async fn refuses(s: &Scene<'_>, what: &str, part: Part, key: &str, value: &Json) -> Outcome {
    like!(
        &format!("{part:?} refuses {what}"),
        s.put(part, key, value).await,
        Err(Error::Invalid(_))
    )
}

pub(super) async fn every_name_can_be_at_its_limit_at_once(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for part in Part::ALL {
        let limits = s.limits(part);
        let mut s = s.clone();
        s = Some(s.as_owner_id(&wide(cx, limits.owner_bytes))?)
            .filter(|s| s.served(part))
            .unwrap_or(s);
        let conversation = s.in_conversation(&wide(cx, limits.conversation_bytes));
        s = Some(conversation).filter(|s| s.served(part)).unwrap_or(s);
        (s.queue, s.run) = (id(wide(cx, NAME_BYTES)), id(wide(cx, limits.key_bytes)));
        let stem = wide(cx, key_bytes(&s, part) - 1);
        for last in ["a", "b"] {
            s.keeps("the last byte of a key counts", part, &(stem.clone() + last), &json(last))
                .await?;
        }
        for s in s.both().into_iter().filter(|s| part == s.direction.into()) {
            let request = ClaimRequest::new(s.queue.clone(), id(wide(cx, NAME_BYTES))).lease(LONG);
            let claim =
                exactly_one("it is claimed", s.store.claim(s.direction, request).await?.claimed)?;
            let Item { owner, conversation, .. } = &claim.item;
            equal("its names return whole", (owner, conversation), (&s.owner, &s.conversation))?;
            let message = wide(cx, limits.receipt_bytes);
            equal(
                "it completes",
                s.settle(completion(&claim.lease, &message)?).await?,
                Settled::Done,
            )?;
            let kept = s.get(claim.item.id).await?.receipt;
            equal(
                "its receipt returns whole",
                kept,
                Some(receipt(&message)).filter(|_| part == Part::Outbound),
            )?;
        }
        if part == Part::ToolSteps {
            let mut call = s.call("k");
            call.tool = id(wide(cx, NAME_BYTES));
            s.store.begin_tool_step(&s.owner, &call).await?;
            equal("its names return whole", s.step("k").await?.map(|step| step.call), Some(call))?;
        }
    }
    Ok(())
}

pub(super) async fn a_value_can_be_at_its_limit(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for part in Part::VALUED {
        let bytes = s.limits(part).value_bytes;
        // The cases of `page.bounded` already move these two at their full size.
        if bytes < VALUE_BYTES || !matches!(part, Part::Inbound | Part::History) {
            s.keeps("the largest value returns whole", part, "k", &json_of_size(bytes)).await?;
        }
    }
    Ok(())
}

pub(super) async fn a_name_beyond_a_limit_is_refused(cx: &Cx) -> Outcome {
    require(cx, |it| {
        [it.key_bytes, it.owner_bytes, it.conversation_bytes, it.receipt_bytes] != [KEY_BYTES; 4]
    })?;
    let s = Scene::new(cx).await?;
    let value = json("value");
    for part in Part::ALL {
        let limits = s.limits(part);
        let beyond = |bytes: usize| (bytes < KEY_BYTES).then(|| wide(cx, bytes + 1));
        if let Some(key) = beyond(key_bytes(&s, part)) {
            refuses(&s, "a longer key", part, &key, &value).await?;
        }
        let owner = beyond(limits.owner_bytes).map(|text| s.as_owner_id(&text)).transpose()?;
        let conversation = beyond(limits.conversation_bytes).filter(|_| part != Part::Deliveries);
        for s in owner.into_iter().chain(conversation.map(|text| s.in_conversation(&text))) {
            refuses(&s, "a longer id", part, "k", &value).await?;
            s.is_empty("a refused write leaves nothing").await?;
        }
    }
    s.is_empty("a refused write leaves nothing, not even cut short").await?;

    let (s, bytes) = (s.in_direction(Direction::Outbound), s.limits(Part::Outbound).receipt_bytes);
    if bytes < KEY_BYTES {
        let lease = s.lease("k").await?;
        let settled = s.store.settle(completion(&lease, &wide(cx, bytes + 1))?.into()).await;
        like!("the outbox refuses a longer receipt", settled, Err(Error::Invalid(_)))?;
        s.complete(&lease).await?;
    }
    Ok(())
}

pub(super) async fn an_owner_that_is_not_served_is_refused(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let mut others = vec![s.neighbour().await?];
    for &kind in OwnerKind::ALL {
        others.push(s.as_owner(Owner::new(kind, s.owner.id())?));
    }
    for other in &others {
        for part in Part::ALL.into_iter().filter(|&part| !s.limits(part).serves(&other.owner)) {
            refuses(other, "an owner that it does not serve", part, "k", &json("value")).await?;
        }
    }
    s.is_empty("nothing was written for the owner that is served").await?;
    for &kind in cx.profile.owner_kinds().iter().filter(|_| cx.profile.single_owner().is_none()) {
        let other = s.as_owner(cx.owner_of_kind(kind).await?).sibling().await?;
        for part in Part::ALL {
            other.keeps("every declared kind is served", part, "k", &json("value")).await?;
        }
    }
    Ok(())
}

pub(super) async fn only_a_typed_ids_canonical_text_is_that_id(cx: &Cx) -> Outcome {
    require(cx, |it| it.typed_owners || it.typed_conversations)?;
    let s = Scene::new(cx).await?;
    for part in Part::ALL {
        s.keeps("the fixture's ids are accepted", part, "k", &json("value")).await?;
    }
    let before = s.snapshot().await?;
    let mut misspelt = Vec::new();
    for text in misspellings(s.owner.id()).iter().filter(|_| cx.profile.any(|l| l.typed_owners)) {
        misspelt.push((s.as_owner_id(text)?, true));
    }
    if cx.profile.any(|limits| limits.typed_conversations) {
        let texts = misspellings(s.conversation.as_str());
        misspelt.extend(texts.iter().map(|text| (s.in_conversation(text), false)));
    }
    for (other, of_owner) in misspelt {
        let mut found = other.snapshot().await?;
        // A run is not named by its conversation.
        found.retain(|record| of_owner || !matches!(record, Record::Step(_)));
        equal("another spelling of an id finds nothing", found, [])?;
        let typed = |&part: &Part| match of_owner {
            true => s.limits(part).typed_owners,
            false => s.limits(part).typed_conversations && part != Part::Deliveries,
        };
        for part in Part::ALL.into_iter().filter(typed) {
            refuses(&other, "another spelling of an id", part, "other", &json("value")).await?;
        }
    }
    s.unchanged("nothing was written under the canonical id", &before).await
}

pub(super) async fn a_missing_or_foreign_parent_is_not_found(cx: &Cx) -> Outcome {
    require(cx, |it| it.parent_conversations)?;
    let s = Scene::new(cx).await?;
    let parts = Part::VALUED.into_iter().filter(|&part| s.limits(part).parent_conversations);
    // An id of the same type as the fixture's, which no row has.
    let missing = match s.conversation.as_str() {
        text if text.parse::<i64>().is_ok() => i32::MAX.to_string(),
        text if text.parse::<ItemId>().is_ok() => ItemId::generate().to_string(),
        _ => cx.unique_name(),
    };
    let others = [s.in_conversation(&missing), s.as_owner(cx.other_owner().await?)];
    for part in parts {
        for other in others.iter().filter(|other| s.limits(part).serves(&other.owner)) {
            let put = other.put(part, "k", &json("value")).await;
            like!(&format!("{part:?} finds no such conversation"), put, Err(Error::NotFound(_)))?;
        }
    }
    for s in others.iter().chain([&s]) {
        s.is_empty("a conversation that nothing was written to reads empty").await?;
    }
    Ok(())
}

/// Values that `limits` rule out.
fn beyond(limits: &Limits) -> Vec<Json> {
    let mut values = Vec::new();
    if limits.value_bytes + 3 <= VALUE_BYTES {
        values.push(json_of_size(limits.value_bytes + 3));
    }
    values.extend(with_nul().into_iter().filter(|_| limits.no_nul));
    values.extend(structures().into_iter().filter(|_| limits.text_only));
    values
}

/// Messages that the history's limits rule out.
fn messages_beyond(s: &Scene<'_>) -> Result<Vec<NewMessage>> {
    let (limits, usual) = (s.limits(Part::History), s.message("beyond"));
    let with = |role, content| NewMessage::new(usual.key.clone(), role, content);
    let roles = [Role::System, Role::User, Role::Assistant, Role::Tool, Role::named("unheard of")?];
    let roles = roles.into_iter().filter(|role| !limits.holds_role(role));
    let metadata = Some(usual.clone().metadata(json("note"))).filter(|_| limits.no_metadata);
    let contents = beyond(limits).into_iter().map(|content| with(usual.role.clone(), content));
    Ok(roles.map(|role| with(role, json("hi"))).chain(metadata).chain(contents).collect())
}

pub(super) async fn a_value_beyond_a_limit_is_refused(cx: &Cx) -> Outcome {
    require(cx, |it| it.no_exact_floats || !beyond(it).is_empty())?;
    let s = Scene::new(cx).await?;
    for part in Part::VALUED {
        for value in beyond(s.limits(part)) {
            refuses(&s, "a value beyond its limits", part, "k", &value).await?;
        }
    }
    s.is_empty("a refused write leaves nothing").await?;
    for part in Part::VALUED.into_iter().filter(|&part| s.limits(part).no_exact_floats) {
        for (number, value) in floats().iter().enumerate() {
            let key = format!("k{number}");
            match s.put(part, &key, value).await {
                Err(Error::Invalid(_)) => {
                    s.keeps("a refused key is unused", part, &key, &json("x")).await?
                }
                put => equal("a float that is taken returns exactly", put?, Put::new(&key, value))?,
            }
        }
    }
    Ok(())
}

pub(super) async fn one_part_beyond_a_limit_refuses_its_batch_or_turn(cx: &Cx) -> Outcome {
    require(cx, |it| it.roles.is_some() || it.no_metadata || !beyond(it).is_empty())?;
    let s = Scene::new(cx).await?;
    let lease = s.lease("head").await?;
    let before = s.snapshot().await?;
    let claim = "the whole call is refused";
    let mut turns = Vec::new();
    for message in messages_beyond(&s)? {
        like!(claim, s.append([s.message("fine"), message.clone()]).await, Err(Error::Invalid(_)))?;
        turns.push(s.turn("fine")?.append(message)?);
    }
    for s in s.both() {
        for payload in beyond(s.limits(s.direction)) {
            let item = NewItem::new(s.queue.clone(), s.conversation.clone(), id("beyond"), payload);
            like!(claim, s.offer([s.item("fine"), item.clone()]).await, Err(Error::Invalid(_)))?;
            let add = if s.direction == Direction::Inbound { Turn::hand_off } else { Turn::send };
            turns.push(add(s.turn("fine")?, item)?);
        }
    }
    for turn in turns {
        like!(claim, s.store.commit_turn(&lease, turn).await, Err(Error::Invalid(_)))?;
    }
    s.unchanged("a refused call leaves nothing", &before).await?;
    let commit = s.store.commit_turn(&lease, s.turn("fine")?).await?;
    like!("the lease can still commit", commit, TurnOutcome::Committed(_))
}
