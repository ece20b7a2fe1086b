use storewright::limits::NAME_BYTES;

use super::*;

/// Texts that a collation, a pattern, a normal form or a careless quote would confuse.
pub(crate) const LOOKALIKES: &[&str] = &[
    "a_b", "a-b", "%", "aB", "Ab", "ab", "ab ", " ab", "\u{e9}", "e\u{301}", "e", "ß", "ss", "😀",
    "😁", "1", "01", "a\\b", "a'b", "a\"b", "$1?",
];

/// The pairs that are most often confused, for names that are dearer to try.
pub(crate) const FEW: &[&str] = &["a_b", "a-b", "aB", "Ab", "aB ", "\u{e9}", "e", "a%"];

pub(super) async fn lookalike_keys_are_separate_records(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for part in Part::ALL {
        for key in LOOKALIKES {
            s.keeps("a key that differs in any byte is new", part, key, &json(*key)).await?;
        }
    }
    Ok(())
}

pub(super) async fn lookalike_keys_in_one_batch_are_separate(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    for s in s.both() {
        distinct(
            "each has its own id",
            s.enqueue_all(LOOKALIKES.iter().map(|key| s.item(key))).await?,
        )?;
    }
    s.say(LOOKALIKES).await?;
    equal("each key returns as it was given", keys(&s.history().await?), LOOKALIKES)
}

pub(super) async fn lookalike_owners_and_conversations_are_separate(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stem = cx.unique_name();
    for (number, text) in FEW.iter().enumerate() {
        let text = format!("{stem}{text}");
        let (owner, conversation) = (s.as_owner_id(&text)?, s.in_conversation(&text));
        for part in Part::ALL.into_iter().filter(|&part| owner.served(part)) {
            owner
                .keeps("an owner that differs in any byte is another", part, "k", &json(&*text))
                .await?;
        }
        if conversation.served(Part::History) {
            equal("a lookalike conversation is empty", conversation.history().await?, [])?;
            conversation.say(&["k"]).await?;
        }
        if conversation.served(Part::Approvals) {
            let asked = conversation.ask(conversation.request(&format!("c{number}"))).await?;
            let listed = conversation.approvals(ApprovalState::Pending).await?;
            equal("a conversation lists only its own approvals", listed, [asked])?;
        }
        for s in conversation.numbered(1).both().iter().filter(|s| s.served(s.direction)) {
            let lease = s.lease(&format!("c{number}")).await?;
            equal("a lookalike conversation is not held up", &lease.conversation, &s.conversation)?;
        }
    }
    Ok(())
}

pub(super) async fn lookalike_queues_runs_and_providers_are_separate(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let named = |text: &str| {
        let mut named = s.clone();
        (named.queue, named.run) =
            (id(format!("{}{text}", s.queue)), id(format!("{}{text}", s.run)));
        named
    };
    let mut written = Vec::new();
    for text in FEW {
        let s = named(text);
        let [inbound, outbound] = s.both();
        let items = [inbound.enqueue("k").await?, outbound.enqueue("k").await?];
        like!("a lookalike run has no such step", s.begin("k").await?, Begun::Fresh(_))?;
        let report = DeliveryReport::new(Receipt::new(id(text), id("m")), DeliveryStatus::Read);
        let recorded = s.store.record_delivery(&s.owner, report).await?;
        like!("a lookalike provider's report is new", recorded, Written::New(_))?;
        written.push((s, items));
    }
    equal("`%` is no pattern for runs", named("%").steps().await?, [])?;
    named("%").nothing_due("`%` is no pattern for queues").await?;
    for (s, items) in written {
        exactly_one("a run lists only its own step", s.steps().await?)?;
        for (s, item) in s.both().iter().zip(items) {
            equal("a claim keeps to its queue", s.claim_next().await?.item.id, item)?;
        }
    }
    Ok(())
}

/// An index on a prefix, or a column that cuts what it is given, would confuse these.
pub(super) async fn the_longest_names_differ_by_their_last_byte(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stem = cx.unique_name();
    let claim = "a name that differs in its last byte is another";
    for last in ["a", "b"] {
        let long = |bytes: usize| {
            let mut name = format!("{stem:x<bytes$}");
            name.truncate(bytes.saturating_sub(1));
            name + last
        };
        let value = json(last);
        for part in Part::ALL {
            let limits = s.limits(part);
            let key_bytes =
                if part == Part::Deliveries { limits.receipt_bytes } else { limits.key_bytes };
            s.keeps(claim, part, &long(key_bytes), &value).await?;
            let owner = s.as_owner_id(&long(limits.owner_bytes))?;
            if owner.served(part) {
                owner.keeps(claim, part, "k", &value).await?;
            }
        }
        let conversation = |part| s.in_conversation(&long(s.limits(part).conversation_bytes));
        for direction in DIRECTIONS {
            let mut named = s.in_direction(direction);
            named.queue = id(long(NAME_BYTES));
            named.lease("k").await?;
            let s = conversation(direction.into()).numbered(1).in_direction(direction);
            if s.served(direction) {
                equal(claim, &s.lease(last).await?.conversation, &s.conversation)?;
            }
        }
        let chat = conversation(Part::History);
        if chat.served(Part::History) {
            chat.keeps(claim, Part::History, "k", &value).await?;
        }
        let asking = conversation(Part::Approvals);
        if asking.served(Part::Approvals) {
            let asked = asking.ask(asking.request(last)).await?;
            equal(claim, asking.approvals(ApprovalState::Pending).await?, [asked])?;
        }
        let mut run = s.clone();
        run.run = id(long(s.limits(Part::ToolSteps).key_bytes));
        run.keeps(claim, Part::ToolSteps, "k", &value).await?;
        let report =
            DeliveryReport::new(Receipt::new(id(long(NAME_BYTES)), id("m")), DeliveryStatus::Read);
        like!(claim, s.store.record_delivery(&s.owner, report).await?, Written::New(_))?;
    }
    Ok(())
}

pub(super) async fn names_joined_by_a_separator_do_not_collide(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let stem = cx.unique_name();
    for separator in [":", "/", "|", "\u{1f}", ""] {
        let splits = [
            (format!("{stem}{separator}x"), "y".to_owned()),
            (stem.clone(), format!("x{separator}y")),
        ];
        for (outer, key) in splits {
            let mut s = s.in_conversation(&outer);
            (s.queue, s.run) = (id(&outer), id(&outer));
            for part in [Part::Inbound, Part::Outbound, Part::History, Part::ToolSteps] {
                if s.served(part) {
                    s.keeps("where one name ends matters", part, &key, &json(&*outer)).await?;
                }
            }
        }
    }
    Ok(())
}

pub(super) async fn a_lookalike_decider_is_not_allowed(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let deciders = Batch::new([id::<Actor>("Ada"), id("bob,eve")])?;
    let approval = s.ask(s.request("k").deciders(deciders)).await?;
    for decider in ["ada", "Ada ", "Ad", "%", "eve"] {
        let decision = Decision::approve(id(decider));
        let decided = s.store.decide_approval(&s.owner, approval.id, decision).await?;
        equal("only the exact name may decide", decided, Decided::NotAllowed)?;
    }
    Ok(())
}
