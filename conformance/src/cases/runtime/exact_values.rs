use serde_json::{Value, json as value};
use storewright::limits::{FAILURE_BYTES, JSON_DEPTH};

use super::*;

const AWKWARD_TEXT: &str =
    " \"quoted\" 'too' \\u0000 \\ \r\n\t e\u{301} \u{e9} 😀 \u{2028} \u{ffff} ";

pub(crate) fn texts() -> Vec<Json> {
    ["", "null", "42", "{\"a\":1}", AWKWARD_TEXT].map(json).into()
}

pub(crate) fn with_nul() -> Vec<Json> {
    vec![json("a\0b"), json(value!({"key\0": ["\0"]}))]
}

pub(crate) fn structures() -> Vec<Json> {
    let deep = (0..JSON_DEPTH - 1).fold(value!([]), |inner, _| Value::Array(vec![inner]));
    let integers = value!([(1u64 << 53) + 1, u64::MAX, i64::MIN, 0]);
    let object = value!({"b": null, "a": {}, "A": [], "": false, "é": "1"});
    [Value::Null, value!(true), value!(7), integers, object, deep].map(json).into()
}

pub(crate) fn floats() -> Vec<Json> {
    let floats = [0.09144338512092887, 1.0, 1e18, 1e300, f64::MAX, 5e-324, -0.1];
    floats.map(|float| json(value!({"x": float}))).into()
}

/// Checks that each part returns those of `values` that its limits allow.
async fn return_exactly(s: &Scene<'_>, values: impl Fn(&Limits) -> Vec<Json>) -> Outcome {
    for part in Part::VALUED {
        let limits = s.limits(part);
        for (number, value) in values(limits).iter().enumerate() {
            if value.value().is_string() || !limits.text_only {
                s.keeps("a value returns as it was stored", part, &format!("k{number}"), value)
                    .await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn any_text_returns_exactly(cx: &Cx) -> Outcome {
    return_exactly(&Scene::new(cx).await?, |limits| {
        let mut values = texts();
        values.push(json_of_size(limits.value_bytes.min(70_000)));
        values.extend(with_nul().into_iter().filter(|_| !limits.no_nul));
        values
    })
    .await
}

pub(super) async fn structures_and_numbers_return_exactly(cx: &Cx) -> Outcome {
    return_exactly(&Scene::new(cx).await?, |limits| {
        let mut rng = cx.rng();
        let random = std::iter::repeat_with(|| f64::from_bits(rng.u64(..)));
        let random = json(Vec::from_iter(random.filter(|float| float.is_finite()).take(32)));
        let floats = floats().into_iter().chain([random]).filter(|_| !limits.no_exact_floats);
        structures().into_iter().chain(floats).collect()
    })
    .await
}

pub(super) async fn a_claim_returns_the_payload_exactly(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let limits = s.limits(s.direction);
        let mut payloads = vec![json(AWKWARD_TEXT)];
        payloads.extend(Some(json("a\0b")).filter(|_| !limits.no_nul));
        payloads
            .extend([json(Value::Null), json(u64::MAX)].into_iter().filter(|_| !limits.text_only));
        for (number, payload) in payloads.into_iter().enumerate() {
            s.put(s.direction.into(), &format!("k{number}"), &payload).await?;
            let claim = s.claim_next().await?;
            equal("a claimed item has its payload", claim.item.payload, Some(payload))?;
            s.complete(&claim.lease).await?;
        }
    }
    Ok(())
}

pub(super) async fn a_message_keeps_its_role_and_metadata(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let limits = s.limits(Part::History);
    let usual = [Role::System, Role::User, Role::Assistant, Role::Tool];
    let others = [Role::named("critic")?, Role::named("User")?, Role::named("r".repeat(64))?];
    let roles = limits.roles.clone().unwrap_or_else(|| usual.into_iter().chain(others).collect());
    let mut messages: Vec<_> = (roles.into_iter().enumerate())
        .map(|(number, role)| NewMessage::new(id(format!("r{number}")), role, json("hi")))
        .collect();
    if !limits.no_metadata {
        messages.push(s.message("null").metadata(json(Value::Null)));
        messages.push(s.message("some").metadata(json(value!({"tokens": u64::MAX, "é": []}))));
        let mut awkward = vec![json(AWKWARD_TEXT), json((1u64 << 53) + 1)];
        awkward.push(json_of_size(limits.value_bytes.min(70_000)));
        awkward.extend(with_nul().into_iter().filter(|_| !limits.no_nul));
        awkward.extend(floats().into_iter().filter(|_| !limits.no_exact_floats));
        for (number, metadata) in awkward.into_iter().enumerate() {
            messages.push(s.message(&format!("m{number}")).metadata(metadata));
        }
    }
    let answers = s.append(messages.clone()).await?;
    let history = s.history().await?;
    let stored: Vec<_> = history.iter().map(|m| (&m.role, &m.content, &m.metadata)).collect();
    let given: Vec<_> = messages.iter().map(|m| (&m.role, &m.content, &m.metadata)).collect();
    equal("roles and metadata return exactly, and `null` is not absent", stored, given)?;
    equal(
        "an append answers with what it stored",
        answers,
        Vec::from_iter(history.into_iter().map(Written::New)),
    )
}

pub(super) async fn failure_text_is_recorded_however_long(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        let texts = ["€".repeat(20_000), "x".repeat(FAILURE_BYTES), "a\0b".into(), String::new()];
        s.enqueue("k").await?;
        for text in texts {
            let lease = s.claim_next().await?.lease;
            s.settle(Settlement::retry(lease.clone(), &*text, Duration::ZERO)).await?;
            let recorded = s.get(lease.item).await?.last_error;
            if s.limits(s.direction).no_exact_failures {
                let near = recorded.as_ref().is_some_and(|kept| is_near(kept.as_str(), &text));
                ensure("the start of the failure's text is kept", near, "its start", &recorded)?;
            } else {
                equal("the failure's text is kept", recorded, Some(FailureText::new(text)))?;
            }
            cx.pass().await;
        }
    }
    Ok(())
}

/// Whether `kept` is at least 32 characters of `text`, and differs only where that is not plain.
fn is_near(kept: &str, text: &str) -> bool {
    let length = text.chars().count();
    (length.min(32)..=length).contains(&kept.chars().count())
        && kept.chars().zip(text.chars()).all(|(kept, c)| kept == c || !c.is_ascii_graphic())
}

pub(super) async fn a_decisions_reason_returns_exactly(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let limits = s.limits(Part::Approvals);
    let mut reasons =
        vec![String::new(), AWKWARD_TEXT.into(), "r".repeat(limits.value_bytes.min(70_000))];
    reasons.extend(Some("a\0b".into()).filter(|_| !limits.no_nul));
    for (number, reason) in reasons.into_iter().enumerate() {
        let (approval, reason) =
            (s.ask(s.request(&format!("k{number}"))).await?, Text::new(reason)?);
        let decision = Decision::deny(id("ada")).reason(reason.clone());
        s.store.decide_approval(&s.owner, approval.id, decision).await?;
        equal("the reason returns as given", s.approval(approval.id).await?.reason, Some(reason))?;
    }
    Ok(())
}

/// Writes a record in each part, and returns when each says that it was made.
async fn creation_times(s: &Scene<'_>) -> Outcome<Vec<(Part, Timestamp)>> {
    let mut times = Vec::new();
    for s in s.both() {
        times.push((s.direction.into(), s.get(s.enqueue("k").await?).await?.created_at));
    }
    s.say(&["k"]).await?;
    times.push((
        Part::History,
        exactly_one("the message is stored", s.history().await?)?.created_at,
    ));
    s.begin("k").await?;
    times
        .push((Part::ToolSteps, exactly_one("the step is stored", s.step("k").await?)?.created_at));
    times.push((Part::Approvals, s.approval(s.ask(s.request("k")).await?.id).await?.created_at));
    s.report("k", DeliveryStatus::Read).await?;
    times.push((Part::Deliveries, s.report("k", DeliveryStatus::Read).await?.get().recorded_at));
    Ok(times)
}

pub(super) async fn instants_keep_their_declared_precision(cx: &Cx) -> Outcome {
    cx.require_clock()?.advance(Duration::from_micros(123_457));
    let s = Scene::new(cx).await?;
    let deadline = s.in_a(LONG);
    let approval = s.approval(s.ask(s.request("due").deadline(deadline)).await?.id).await?;
    let kept = exactly_one("the deadline is stored", approval.deadline)?;
    let times = creation_times(&s).await?.into_iter().map(|(part, time)| (part, time, cx.now()));
    for (part, time, exact) in times.chain([(Part::Approvals, kept, deadline)]) {
        let precision = s.limits(part).time_precision;
        let near = time.duration_since(exact).unsigned_abs() < precision;
        ensure(&format!("{part:?} keeps time"), near, &format!("{exact} to {precision:?}"), &time)?;
    }
    Ok(())
}

pub(super) async fn real_time_is_utc_in_any_time_zone(cx: &Cx) -> Outcome {
    let s = Scene::new(cx.on_real_time()).await?;
    for (part, time) in creation_times(&s).await? {
        s.is_now_plus(&format!("{part:?} records the present"), time, Duration::ZERO)?;
    }
    let approval = s.ask(s.request("due").deadline(long_ago())).await?;
    let deadline = s.on_handle(1).await?.approval(approval.id).await?.deadline;
    equal("a given instant returns as the same instant", deadline, Some(long_ago()))
}
