//! These types exist on every Diesel backend.

#![allow(dead_code, reason = "only the store reads these tables")]

use chrono::NaiveDateTime;
use serde_json::Value;
use storewright_diesel::{SqlStore, Store, Table};
use time::PrimitiveDateTime;

#[derive(Store)]
#[storewright(
    inbound = Event,
    outbound = Letter,
    deliveries = Report,
    messages = Line,
    tool_steps = Checkpoint,
    approvals = SignOff,
)]
pub struct AppStore(SqlStore);

diesel::table! {
    events (pk) {
        pk -> BigInt,
        public_id -> Text,
        tenant -> Text,
        topic -> Text,
        thread -> Text,
        dedup -> Nullable<Text>,
        body -> Json,
        line -> Text,
        place -> BigInt,
        phase -> Text,
        tries -> Integer,
        most_tries -> Integer,
        slimmed -> Integer,
        trouble -> Nullable<Binary>,
        closer -> Nullable<Text>,
        made_at -> Timestamp,
        closed_at -> Nullable<Timestamp>,
        spill -> Nullable<Text>,
    }
}

#[derive(Table)]
#[storewright(inbound, table = events)]
pub struct Event {
    #[storewright(id)]
    public_id: String,
    #[storewright(owner)]
    tenant: String,
    #[storewright(queue)]
    topic: String,
    #[storewright(conversation)]
    thread: String,
    #[storewright(key)]
    dedup: Option<String>,
    #[storewright(payload)]
    body: Value,
    #[storewright(lane)]
    line: String,
    #[storewright(seq)]
    place: i64,
    #[storewright(state)]
    phase: String,
    #[storewright(attempts)]
    tries: i32,
    #[storewright(max_attempts)]
    most_tries: i32,
    #[storewright(compacted)]
    slimmed: i32,
    #[storewright(last_error)]
    trouble: Option<Vec<u8>>,
    #[storewright(settled_by)]
    closer: Option<String>,
    #[storewright(created_at)]
    made_at: NaiveDateTime,
    #[storewright(finished_at)]
    closed_at: Option<NaiveDateTime>,
    #[storewright(overflow)]
    spill: Option<String>,
}

diesel::table! {
    outbox (pk) {
        pk -> BigInt,
        public_id -> Text,
        tenant -> Text,
        topic -> Text,
        thread -> Text,
        dedup -> Nullable<Text>,
        body -> Text,
        line -> Text,
        place -> BigInt,
        phase -> Text,
        tries -> Integer,
        most_tries -> Integer,
        slimmed -> Integer,
        trouble -> Nullable<Binary>,
        closer -> Nullable<Text>,
        made_at -> Timestamp,
        closed_at -> Nullable<Timestamp>,
        carrier -> Nullable<Text>,
        tracking -> Nullable<Text>,
    }
}

#[derive(Table)]
#[storewright(outbound, table = outbox)]
pub struct Letter {
    #[storewright(id)]
    public_id: String,
    #[storewright(owner)]
    tenant: String,
    #[storewright(queue)]
    topic: String,
    #[storewright(conversation)]
    thread: String,
    #[storewright(key)]
    dedup: Option<String>,
    #[storewright(payload)]
    body: String,
    #[storewright(lane)]
    line: String,
    #[storewright(seq)]
    place: i64,
    #[storewright(state)]
    phase: String,
    #[storewright(attempts)]
    tries: i32,
    #[storewright(max_attempts)]
    most_tries: i32,
    #[storewright(compacted)]
    slimmed: i32,
    #[storewright(last_error)]
    trouble: Option<Vec<u8>>,
    #[storewright(settled_by)]
    closer: Option<String>,
    #[storewright(created_at)]
    made_at: PrimitiveDateTime,
    #[storewright(finished_at)]
    closed_at: Option<PrimitiveDateTime>,
    #[storewright(provider)]
    carrier: Option<String>,
    #[storewright(provider_message_id)]
    tracking: Option<String>,
}

diesel::table! {
    reports (pk) {
        pk -> BigInt,
        public_id -> Text,
        tenant -> Text,
        carrier -> Text,
        tracking -> Text,
        fate -> Integer,
        seen -> BigInt,
    }
}

#[derive(Table)]
#[storewright(deliveries, table = reports)]
pub struct Report {
    #[storewright(id)]
    public_id: String,
    #[storewright(owner)]
    tenant: String,
    #[storewright(provider)]
    carrier: String,
    #[storewright(provider_message_id)]
    tracking: String,
    #[storewright(status(delivered = 1, read = 2, failed = -1))]
    fate: i32,
    #[storewright(created_at, epoch = micros)]
    seen: i64,
}

diesel::table! {
    chat_lines (pk) {
        pk -> BigInt,
        customer -> BigInt,
        thread -> BigInt,
        dedup -> Nullable<Text>,
        author -> Text,
        body -> Json,
        extras -> Nullable<Text>,
        said_at -> Timestamp,
        place -> BigInt,
        spill -> Nullable<Text>,
    }
}

#[derive(Table)]
#[storewright(messages, table = chat_lines)]
pub struct Line {
    #[storewright(id)]
    pk: i64,
    #[storewright(owner(user))]
    customer: i64,
    #[storewright(conversation)]
    thread: i64,
    #[storewright(key)]
    dedup: Option<String>,
    #[storewright(role)]
    author: String,
    #[storewright(content)]
    body: Value,
    #[storewright(metadata)]
    extras: Option<String>,
    #[storewright(created_at)]
    said_at: NaiveDateTime,
    #[storewright(seq)]
    place: i64,
    #[storewright(overflow)]
    spill: Option<String>,
}

diesel::table! {
    checkpoints (pk) {
        pk -> BigInt,
        public_id -> Text,
        tenant -> Text,
        thread -> Text,
        job -> Text,
        stage -> Text,
        function -> Text,
        fingerprint -> Text,
        outcome -> Nullable<Text>,
        made_at -> Timestamp,
        touched_at -> Timestamp,
    }
}

#[derive(Table)]
#[storewright(tool_steps, table = checkpoints)]
pub struct Checkpoint {
    #[storewright(id)]
    public_id: String,
    #[storewright(owner)]
    tenant: String,
    #[storewright(conversation)]
    thread: String,
    #[storewright(run)]
    job: String,
    #[storewright(step)]
    stage: String,
    #[storewright(tool)]
    function: String,
    #[storewright(input_digest)]
    fingerprint: String,
    #[storewright(result)]
    outcome: Option<String>,
    #[storewright(created_at)]
    made_at: PrimitiveDateTime,
    #[storewright(updated_at)]
    touched_at: PrimitiveDateTime,
}

diesel::table! {
    sign_offs (pk) {
        pk -> BigInt,
        public_id -> Text,
        tenant -> Text,
        thread -> Text,
        dedup -> Text,
        matter -> Binary,
        job -> Nullable<Text>,
        due_at -> Nullable<Timestamp>,
        signers -> Nullable<Text>,
        topic -> Nullable<Text>,
        phase -> Text,
        signer -> Nullable<Text>,
        remark -> Nullable<Binary>,
        made_at -> Timestamp,
        closed_at -> Nullable<Timestamp>,
    }
}

#[derive(Table)]
#[storewright(approvals, table = sign_offs)]
pub struct SignOff {
    #[storewright(id)]
    public_id: String,
    #[storewright(owner)]
    tenant: String,
    #[storewright(conversation)]
    thread: String,
    #[storewright(key)]
    dedup: String,
    #[storewright(subject)]
    matter: Vec<u8>,
    #[storewright(run)]
    job: Option<String>,
    #[storewright(deadline)]
    due_at: Option<NaiveDateTime>,
    #[storewright(deciders)]
    signers: Option<String>,
    #[storewright(resume_queue)]
    topic: Option<String>,
    #[storewright(state)]
    phase: String,
    #[storewright(decided_by)]
    signer: Option<String>,
    #[storewright(reason)]
    remark: Option<Vec<u8>>,
    #[storewright(created_at)]
    made_at: NaiveDateTime,
    #[storewright(finished_at)]
    closed_at: Option<NaiveDateTime>,
}
