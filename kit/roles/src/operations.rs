//! The roles of the operations stores.

use crate::{
    ID, Kind, Mappable, OWNER, REVISION, Rows, TableDef, index, nullable, optional, required, role,
    unique,
};

/// What is enqueued by the clock.
pub const SCHEDULES: TableDef = role(
    "schedules",
    &[
        ID,
        OWNER,
        required("key", Kind::Key, "names it within its owner"),
        required("timing", Kind::Json, "when it fires"),
        required("queue", Kind::Name, "the inbound queue of its events"),
        required("conversation", Kind::Key, "their conversation"),
        required("payload", Kind::Json, "their payload"),
        required("missed", Kind::Json, "what it does when it is late"),
        required(
            "state",
            Kind::Label(&["active", "paused", "finished"]),
            "where it is in its life",
        ),
        nullable("next_at", Kind::Time, "its next occurrence, while it is active"),
        nullable("error", Kind::Failure, "why the store paused it"),
        REVISION,
        nullable("finished_at", Kind::Time, "when it fired for the last time"),
    ],
    &[
        unique("key", &["owner", "key"]),
        index("order", &["owner", "id"], Rows::All),
        index("due", &["next_at"], Rows::NotNull("next_at")),
        index("finished", &["finished_at"], Rows::NotNull("finished_at")),
    ],
);

/// Background work.
pub const TASKS: TableDef = role(
    "tasks",
    &[
        ID,
        OWNER,
        required("kind", Kind::Name, "what sort of work it is"),
        required("key", Kind::Key, "names it within its owner and kind"),
        required("payload", Kind::Json, "what the worker gets"),
        required("priority", Kind::Count, "higher runs first"),
        required(
            "state",
            Kind::Label(&["pending", "running", "completed", "failed", "cancelled"]),
            "where it is in its life",
        ),
        nullable(
            "available_at",
            Kind::Time,
            "when a claim may take it: its start, its retry, or the end of its lease",
        ),
        required(
            "attempts",
            Kind::Count,
            "the claims it has had, a current one included and released ones not",
        ),
        required("max_attempts", Kind::Count, "the claims it may have"),
        required(
            "effects_unknown",
            Kind::Count,
            "whether its last attempt vanished without an answer",
        ),
        nullable("worker", Kind::Name, "who claimed it last"),
        nullable("token", Kind::Token(36), "the lease that holds it, or that completed it"),
        nullable("progress", Kind::Json, "what a worker last reported"),
        nullable("result", Kind::Json, "what it completed with"),
        nullable("error", Kind::Failure, "why its latest failed attempt failed"),
        required("created_at", Kind::Time, "when it was submitted"),
        nullable("finished_at", Kind::Time, "when it completed, failed or was cancelled"),
    ],
    &[
        unique("key", &["owner", "kind", "key"]),
        index("order", &["owner", "id"], Rows::All),
        index("state", &["owner", "state", "id"], Rows::All),
        index("due", &["kind", "priority", "available_at", "id"], Rows::All),
        index("finished", &["finished_at"], Rows::NotNull("finished_at")),
    ],
);

/// External compute.
pub const SANDBOXES: TableDef = role(
    "sandboxes",
    &[
        ID,
        OWNER,
        required("key", Kind::Key, "names it within its owner"),
        required("provider", Kind::Name, "who runs it"),
        required(
            "state",
            Kind::Label(&["provisioning", "ready", "stopping", "stopped", "failed"]),
            "where it is in its life",
        ),
        nullable("external_id", Kind::Key, "the provider's id for it, once it was ready"),
        optional("metadata", Kind::Json, "anything else kept with it"),
        nullable("token", Kind::Token(36), "its latest lease"),
        nullable("lease_until", Kind::Time, "when that lease may pass to another"),
        required("last_used_at", Kind::Time, "when it was last acquired, or became ready"),
        nullable("error", Kind::Failure, "why it failed"),
        nullable("finished_at", Kind::Time, "when it stopped or failed"),
        nullable("idle_since", Kind::Time, "its last use, until it has finished"),
    ],
    &[
        unique("key", &["owner", "key"]),
        index("order", &["owner", "id"], Rows::All),
        index("idle", &["idle_since"], Rows::NotNull("idle_since")),
        index("finished", &["finished_at"], Rows::NotNull("finished_at")),
    ],
);

/// Links to outside accounts.
pub const CONNECTIONS: TableDef = role(
    "connections",
    &[
        ID,
        OWNER,
        required("provider", Kind::Name, "the provider"),
        required("account", Kind::Key, "the account's id there"),
        required("secret", Kind::Key, "the secret that holds its tokens"),
        required("scopes", Kind::Json, "what it may do"),
        required(
            "state",
            Kind::Label(&["active", "reauthorize", "revoked"]),
            "whether it can be used",
        ),
        nullable("expires_at", Kind::Time, "when its token expires"),
        optional("metadata", Kind::Json, "anything else kept with it"),
        nullable("refresh_lease", Kind::Token(36), "the lease of its latest refresh"),
        nullable(
            "refreshing_until",
            Kind::Time,
            "when a refresh in flight may pass to another caller",
        ),
        REVISION,
        required("updated_at", Kind::Time, "when that last was"),
        nullable("revoked_at", Kind::Time, "when it was revoked"),
    ],
    &[
        unique("key", &["owner", "provider", "account"]),
        index("order", &["owner", "id"], Rows::All),
        index("provider", &["owner", "provider", "id"], Rows::All),
        index("revoked", &["revoked_at"], Rows::NotNull("revoked_at")),
    ],
);

/// Trips to a provider that have not come back.
pub const AUTHORIZATIONS: TableDef = role(
    "authorizations",
    &[
        ID,
        OWNER,
        required("state_digest", Kind::Token(80), "the digest of its `state` value"),
        required("provider", Kind::Name, "the provider"),
        required("context", Kind::Json, "what the callback needs"),
        required("expires_at", Kind::Time, "from this instant on it is gone"),
    ],
    &[unique("key", &["owner", "state_digest"]), index("expiry", &["expires_at"], Rows::All)],
);

/// The names of secrets.
pub const SECRETS: TableDef = role(
    "secrets",
    &[
        ID,
        OWNER,
        required("name", Kind::Key, "its name"),
        required("version", Kind::Seq, "its latest version"),
        required("updated_at", Kind::Time, "when that was stored"),
    ],
    &[unique("key", &["owner", "name"]), index("order", &["owner", "id"], Rows::All)],
);

/// The sealed values of secrets.
pub const SECRET_VERSIONS: TableDef = role(
    "secret_versions",
    &[
        ID,
        OWNER,
        required("name", Kind::Key, "its secret"),
        required("version", Kind::Seq, "its number, from 1"),
        required("key_id", Kind::Name, "the key that it is sealed under"),
        required("ciphertext", Kind::Text, "the sealed value, which means nothing to a store"),
        nullable("replaced_at", Kind::Time, "when the next version was stored"),
    ],
    &[
        unique("key", &["owner", "name", "version"]),
        index("sealer", &["key_id", "id"], Rows::All),
        index("replaced", &["replaced_at"], Rows::NotNull("replaced_at")),
    ],
);

/// What the spans of each trace add up to.
pub const TRACES: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "traces",
        &[
            required("id", Kind::Token(32), "its id"),
            OWNER,
            nullable(
                "name",
                Kind::Key,
                "the name of its span that has no parent, once that has come",
            ),
            required("status", Kind::Label(&["running", "ok", "error"]), "how it is going"),
            required("spans", Kind::Seq, "how many spans it has"),
            required("open_spans", Kind::Seq, "how many of them have not ended"),
            required(
                "created_at",
                Kind::Time,
                "when its first span was recorded, by the store's clock",
            ),
            required("updated_at", Kind::Time, "when a span last changed it"),
        ],
        &[
            unique("id", &["owner", "id"]),
            index("newest", &["owner", "created_at", "id"], Rows::All),
            index("status", &["owner", "status", "created_at", "id"], Rows::All),
            index("updated", &["updated_at"], Rows::All),
        ],
    )
};

/// The spans of traces.
pub const SPANS: TableDef = role(
    "spans",
    &[
        ID,
        OWNER,
        required("trace", Kind::Token(32), "its trace"),
        required("span", Kind::Token(16), "its id there"),
        required("name", Kind::Key, "what it did"),
        required("started_at", Kind::Time, "when it started"),
        required("attributes", Kind::Json, "what else is known of it, usually as an object"),
        nullable("parent", Kind::Token(16), "the span that it is part of"),
        nullable("ended_at", Kind::Time, "when it ended"),
        required("status", Kind::Label(&["unset", "ok", "error"]), "how it went"),
    ],
    &[unique("key", &["owner", "trace", "span"])],
);

/// Amounts that were used.
pub const USAGE_RECORDS: TableDef = role(
    "usage_records",
    &[
        ID,
        OWNER,
        required("meter", Kind::Name, "what is counted"),
        required("key", Kind::Key, "names it within its owner and meter"),
        required("amount", Kind::Seq, "how much"),
        nullable("model", Kind::Key, "the model that used it"),
        optional("metadata", Kind::Json, "anything else kept with it"),
        required("created_at", Kind::Time, "when it was recorded"),
    ],
    &[
        unique("key", &["owner", "meter", "key"]),
        index("period", &["owner", "meter", "created_at", "id"], Rows::All),
        index("model", &["owner", "meter", "model", "created_at", "id"], Rows::NotNull("model")),
        index("created", &["created_at"], Rows::All),
    ],
);

/// Caps on usage.
pub const BUDGETS: TableDef = role(
    "budgets",
    &[
        ID,
        OWNER,
        required("name", Kind::Key, "its name"),
        required("cap", Kind::Seq, "the most that may be spent and reserved together"),
        required("spent", Kind::Seq, "what its reservations were settled with"),
    ],
    &[unique("key", &["owner", "name"])],
);

/// Amounts that are set aside in budgets.
pub const RESERVATIONS: TableDef = role(
    "reservations",
    &[
        ID,
        OWNER,
        required("budget", Kind::Key, "its budget"),
        required("key", Kind::Key, "names it there"),
        required("amount", Kind::Seq, "what is held, or once it is settled, what was spent"),
        required("state", Kind::Label(&["held", "settled", "released"]), "where it is in its life"),
        required("ends_at", Kind::Time, "when it expires, or when it was ended"),
    ],
    &[
        unique("key", &["owner", "budget", "key"]),
        index("held", &["owner", "budget", "state", "ends_at"], Rows::All),
        index("ends", &["ends_at"], Rows::All),
    ],
);

/// The latest number of each subject.
pub const SNAPSHOT_HEADS: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "snapshot_heads",
        &[
            ID,
            OWNER,
            required("subject", Kind::Key, "what the snapshots are of"),
            required("latest", Kind::Seq, "its latest number, which no trim lowers"),
        ],
        &[unique("key", &["owner", "subject"])],
    )
};

/// Saved states.
pub const SNAPSHOTS: TableDef = role(
    "snapshots",
    &[
        ID,
        OWNER,
        required("subject", Kind::Key, "what it is of"),
        required("number", Kind::Seq, "its number, from 1"),
        required("state", Kind::Json, "the state"),
        required("digest", Kind::Token(80), "the digest that the state was saved with"),
        required("created_at", Kind::Time, "when it was saved"),
    ],
    &[unique("key", &["owner", "subject", "number"])],
);

/// Scores of runs and messages.
pub const SCORES: TableDef = role(
    "scores",
    &[
        ID,
        OWNER,
        required("target_kind", Kind::Label(&["run", "message"]), "what it is about"),
        required("target", Kind::Key, "the id of that"),
        required("metric", Kind::Name, "what is scored"),
        required("evaluator", Kind::Key, "who or what gave it"),
        required("value", Kind::Token(32), "the score, written in full"),
        optional("label", Kind::Key, "a word for it"),
        optional("comment", Kind::Text, "the evaluator's reasons"),
        REVISION,
        required("created_at", Kind::Time, "when it was first given"),
        required("updated_at", Kind::Time, "when it was last written"),
    ],
    &[
        unique("key", &["owner", "target", "target_kind", "metric", "evaluator"]),
        index("order", &["owner", "target", "id"], Rows::All),
        index("metric", &["owner", "metric", "created_at", "id"], Rows::All),
        index("updated", &["updated_at"], Rows::All),
    ],
);
