//! Every optional store, with each of its roles on a model in both ORMs. A role's table is
//! `app_` and its name, and the store's own plan creates it.

#![allow(dead_code, reason = "only the store reads these tables")]

macro_rules! models {
    (features($($feature:ident),* $(,)?) $($role:ident in $table:ident $name:literal {
        $($field:ident: [$($type:tt)*] $sql:ty,)*
    })*) => {
        $(mod $role {
            pub mod sea {
                use sea_orm::entity::prelude::*;

                #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
                #[sea_orm(table_name = $name)]
                #[storewright($role)]
                pub struct Model {
                    #[sea_orm(primary_key, auto_increment = false)]
                    pub id: String,
                    $(pub $field: $($type)*,)*
                }

                #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
                pub enum Relation {}

                impl ActiveModelBehavior for ActiveModel {}
            }

            #[allow(unused_imports)]
            use chrono::NaiveDateTime as DateTime;

            diesel::table! {
                $table (id) {
                    id -> Text,
                    $($field -> $sql,)*
                }
            }

            #[derive(storewright_diesel::Table)]
            #[storewright($role, table = $table)]
            pub struct Model {
                id: String,
                $($field: $($type)*,)*
            }
        })*

        #[derive(storewright_seaorm::Store)]
        #[storewright(features($($feature),*), $($role = $role::sea::Model),*)]
        pub struct SeaOrmApp(storewright_seaorm::SqlStore);

        #[derive(storewright_diesel::Store)]
        #[storewright(features($($feature),*), $($role = $role::Model),*)]
        pub struct DieselApp(storewright_diesel::SqlStore);
    };
}

models! {
    features(
        sessions, checkpoints, loops, crumbs, task_runs, graph, documents, blackboard, entities,
        facts, skills, capabilities, schedules, tasks, sandboxes, connections, secrets, traces,
        usage, snapshots, quality,
    )

    sessions in app_sessions "app_sessions" {
        owner: [String] Text,
        agent: [Option<String>] Nullable<Text>,
        tags: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
        updated_at: [DateTime] Timestamp,
    }

    checkpoints in app_checkpoints "app_checkpoints" {
        owner: [String] Text,
        run: [String] Text,
        session: [String] Text,
        agent: [String] Text,
        tool: [String] Text,
        tool_call: [String] Text,
        input_schema: [String] Text,
        prompt: [Option<Vec<u8>>] Nullable<Binary>,
        skill: [Option<String>] Nullable<Text>,
        parent: [Option<String>] Nullable<Text>,
        delegations: [Option<String>] Nullable<Text>,
        revision: [i32] Integer,
        taken_by: [Option<String>] Nullable<Text>,
        taken_at: [Option<DateTime>] Nullable<Timestamp>,
        created_at: [DateTime] Timestamp,
    }

    loops in app_loops "app_loops" {
        owner: [String] Text,
        agent: [String] Text,
        session: [String] Text,
        run: [String] Text,
        agent_pool: [String] Text,
        pipeline: [String] Text,
        max_iterations: [i32] Integer,
        iterations: [i32] Integer,
        status: [String] Text,
        result: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
        finished_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    iterations in app_iterations "app_iterations" {
        owner: [String] Text,
        loop_id: [String] Text,
        number: [i64] BigInt,
        data: [String] Text,
        created_at: [DateTime] Timestamp,
    }

    crumbs in app_crumbs "app_crumbs" {
        owner: [String] Text,
        run: [String] Text,
        seq: [i64] BigInt,
        kind: [String] Text,
        data: [String] Text,
        joins: [Option<String>] Nullable<Text>,
        session: [Option<String>] Nullable<Text>,
        agent: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
    }

    task_runs in app_task_runs "app_task_runs" {
        owner: [String] Text,
        task: [String] Text,
        provider: [String] Text,
        model: [String] Text,
        input: [String] Text,
        agent: [Option<String>] Nullable<Text>,
        session: [Option<String>] Nullable<Text>,
        run: [Option<String>] Nullable<Text>,
        status: [String] Text,
        output: [Option<String>] Nullable<Text>,
        error: [Option<String>] Nullable<Text>,
        input_tokens: [Option<i64>] Nullable<BigInt>,
        output_tokens: [Option<i64>] Nullable<BigInt>,
        duration_micros: [Option<i64>] Nullable<BigInt>,
        created_at: [DateTime] Timestamp,
        finished_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    nodes in app_nodes "app_nodes" {
        owner: [String] Text,
        label: [Vec<u8>] Binary,
        data: [String] Text,
        session: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
    }

    edges in app_edges "app_edges" {
        owner: [String] Text,
        source: [String] Text,
        relation: [String] Text,
        target: [String] Text,
    }

    documents in app_documents "app_documents" {
        owner: [String] Text,
        title: [Vec<u8>] Binary,
        content: [Vec<u8>] Binary,
        source: [Option<Vec<u8>>] Nullable<Binary>,
        created_at: [DateTime] Timestamp,
    }

    blackboard in app_blackboard "app_blackboard" {
        owner: [String] Text,
        execution: [String] Text,
        key: [String] Text,
        value: [String] Text,
        revision: [i32] Integer,
        updated_at: [DateTime] Timestamp,
        expires_at: [DateTime] Timestamp,
    }

    entities in app_entities "app_entities" {
        owner: [String] Text,
        definition: [String] Text,
        data: [String] Text,
        revision: [i32] Integer,
        updated_at: [DateTime] Timestamp,
        incarnation: [Option<String>] Nullable<Text>,
    }

    facts in app_facts "app_facts" {
        owner: [String] Text,
        category: [String] Text,
        text: [Vec<u8>] Binary,
        source: [String] Text,
        expires_at: [Option<DateTime>] Nullable<Timestamp>,
        created_at: [DateTime] Timestamp,
        fingerprint: [String] Text,
    }

    skills in app_skills "app_skills" {
        owner: [String] Text,
        reference: [String] Text,
        manifest: [String] Text,
        digest: [String] Text,
        installed_at: [DateTime] Timestamp,
    }

    skill_files in app_skill_files "app_skill_files" {
        owner: [String] Text,
        skill: [String] Text,
        path: [String] Text,
        text: [Vec<u8>] Binary,
    }

    capabilities in app_capabilities "app_capabilities" {
        owner: [String] Text,
        name: [String] Text,
        installed: [Option<String>] Nullable<Text>,
        previous: [String] Text,
        reviews: [String] Text,
        revoked: [String] Text,
        grants: [String] Text,
        revision: [i32] Integer,
        updated_at: [DateTime] Timestamp,
    }

    capability_events in app_capability_events "app_capability_events" {
        owner: [String] Text,
        name: [String] Text,
        actor: [String] Text,
        action: [String] Text,
        created_at: [DateTime] Timestamp,
        number: [i64] BigInt,
    }

    schedules in app_schedules "app_schedules" {
        owner: [String] Text,
        key: [String] Text,
        timing: [String] Text,
        queue: [String] Text,
        conversation: [String] Text,
        payload: [String] Text,
        missed: [String] Text,
        state: [String] Text,
        next_at: [Option<DateTime>] Nullable<Timestamp>,
        error: [Option<String>] Nullable<Text>,
        revision: [i32] Integer,
        finished_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    tasks in app_tasks "app_tasks" {
        owner: [String] Text,
        kind: [String] Text,
        key: [String] Text,
        payload: [String] Text,
        priority: [i32] Integer,
        state: [String] Text,
        available_at: [Option<DateTime>] Nullable<Timestamp>,
        attempts: [i32] Integer,
        max_attempts: [i32] Integer,
        effects_unknown: [i32] Integer,
        worker: [Option<String>] Nullable<Text>,
        token: [Option<String>] Nullable<Text>,
        progress: [Option<String>] Nullable<Text>,
        result: [Option<String>] Nullable<Text>,
        error: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
        finished_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    sandboxes in app_sandboxes "app_sandboxes" {
        owner: [String] Text,
        key: [String] Text,
        provider: [String] Text,
        state: [String] Text,
        external_id: [Option<String>] Nullable<Text>,
        metadata: [Option<String>] Nullable<Text>,
        token: [Option<String>] Nullable<Text>,
        lease_until: [Option<DateTime>] Nullable<Timestamp>,
        last_used_at: [DateTime] Timestamp,
        error: [Option<String>] Nullable<Text>,
        finished_at: [Option<DateTime>] Nullable<Timestamp>,
        idle_since: [Option<DateTime>] Nullable<Timestamp>,
    }

    connections in app_connections "app_connections" {
        owner: [String] Text,
        provider: [String] Text,
        account: [String] Text,
        secret: [String] Text,
        scopes: [String] Text,
        state: [String] Text,
        expires_at: [Option<DateTime>] Nullable<Timestamp>,
        metadata: [Option<String>] Nullable<Text>,
        refresh_lease: [Option<String>] Nullable<Text>,
        refreshing_until: [Option<DateTime>] Nullable<Timestamp>,
        revision: [i32] Integer,
        updated_at: [DateTime] Timestamp,
        revoked_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    authorizations in app_authorizations "app_authorizations" {
        owner: [String] Text,
        state_digest: [String] Text,
        provider: [String] Text,
        context: [String] Text,
        expires_at: [DateTime] Timestamp,
    }

    secrets in app_secrets "app_secrets" {
        owner: [String] Text,
        name: [String] Text,
        version: [i64] BigInt,
        updated_at: [DateTime] Timestamp,
    }

    secret_versions in app_secret_versions "app_secret_versions" {
        owner: [String] Text,
        name: [String] Text,
        version: [i64] BigInt,
        key_id: [String] Text,
        ciphertext: [Vec<u8>] Binary,
        replaced_at: [Option<DateTime>] Nullable<Timestamp>,
    }

    spans in app_spans "app_spans" {
        owner: [String] Text,
        trace: [String] Text,
        span: [String] Text,
        name: [String] Text,
        started_at: [DateTime] Timestamp,
        attributes: [String] Text,
        parent: [Option<String>] Nullable<Text>,
        ended_at: [Option<DateTime>] Nullable<Timestamp>,
        status: [String] Text,
    }

    usage_records in app_usage_records "app_usage_records" {
        owner: [String] Text,
        meter: [String] Text,
        key: [String] Text,
        amount: [i64] BigInt,
        model: [Option<String>] Nullable<Text>,
        metadata: [Option<String>] Nullable<Text>,
        created_at: [DateTime] Timestamp,
    }

    budgets in app_budgets "app_budgets" {
        owner: [String] Text,
        name: [String] Text,
        cap: [i64] BigInt,
        spent: [i64] BigInt,
    }

    reservations in app_reservations "app_reservations" {
        owner: [String] Text,
        budget: [String] Text,
        key: [String] Text,
        amount: [i64] BigInt,
        state: [String] Text,
        ends_at: [DateTime] Timestamp,
    }

    snapshots in app_snapshots "app_snapshots" {
        owner: [String] Text,
        subject: [String] Text,
        number: [i64] BigInt,
        state: [String] Text,
        digest: [String] Text,
        created_at: [DateTime] Timestamp,
    }

    scores in app_scores "app_scores" {
        owner: [String] Text,
        target_kind: [String] Text,
        target: [String] Text,
        metric: [String] Text,
        evaluator: [String] Text,
        value: [String] Text,
        label: [Option<String>] Nullable<Text>,
        comment: [Option<Vec<u8>>] Nullable<Binary>,
        revision: [i32] Integer,
        created_at: [DateTime] Timestamp,
        updated_at: [DateTime] Timestamp,
    }
}
