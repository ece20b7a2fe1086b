//! The roles of the stores of a session-based host.

use crate::{
    Column, Formats, ID, Index, Kind, Mappable, OWNER, REVISION, Rows, TableDef, index, nullable,
    optional, required, role, unique,
};

const CREATED_AT: Column = required("created_at", Kind::Time, "when it was written");
const FINISHED_AT: Column = nullable("finished_at", Kind::Time, "when it ended");
const FINISHED: Index = index("finished", &["finished_at"], Rows::NotNull("finished_at"));
const NEWEST: Index = index("newest", &["owner", "created_at", "id"], Rows::All);
const CREATED: Index = index("created", &["created_at", "id"], Rows::All);

/// The parent records of conversations.
pub const SESSIONS: TableDef = TableDef {
    // Code of version 1 would create sessions without their rows in `session_tags`.
    formats: Formats { builtin: &[1, 2], mapped: &[1, 2] },
    ..role(
        "sessions",
        &[
            required("id", Kind::Key, "its id, which is its conversation's"),
            OWNER,
            optional("agent", Kind::Key, "the agent that it is with"),
            optional("tags", Kind::Json, "its tags, as an object; NULL for none"),
            CREATED_AT,
            required("updated_at", Kind::Time, "when the store last appended a message"),
        ],
        &[
            unique("id", &["owner", "id"]),
            NEWEST,
            index("updated", &["updated_at", "id"], Rows::All),
        ],
    )
};

/// The index of sessions by tag, with one row for each tag of each session.
pub const SESSION_TAGS: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "session_tags",
        &[
            required("id", Kind::Token(32), "a digest of the owner, and the tag's name and value"),
            OWNER,
            required("session", Kind::Key, "the session that has the tag"),
            required("created_at", Kind::Time, "when that session was created"),
        ],
        &[
            unique("id", &["owner", "session", "id"]),
            index("newest", &["id", "created_at", "session"], Rows::All),
        ],
    )
};

/// Runs that wait for a person.
pub const CHECKPOINTS: TableDef = role(
    "checkpoints",
    &[
        ID,
        OWNER,
        required("run", Kind::Key, "the run that waits"),
        required("session", Kind::Key, "its session"),
        required("agent", Kind::Key, "its agent"),
        required("tool", Kind::Name, "the tool whose result the person gives"),
        required("tool_call", Kind::Key, "the call that the result answers"),
        required("input_schema", Kind::Json, "the JSON Schema of that result"),
        optional("prompt", Kind::Text, "what to ask the person"),
        optional("skill", Kind::Key, "the skill that was active"),
        optional("parent", Kind::Key, "the run that delegated to this one"),
        optional(
            "delegations",
            Kind::Json,
            "the delegations that are still to run, and any `data`",
        ),
        REVISION,
        nullable("taken_by", Kind::Key, "who has taken it"),
        nullable("taken_at", Kind::Time, "when they did"),
        CREATED_AT,
    ],
    &[
        unique("key", &["owner", "run"]),
        index("order", &["owner", "id"], Rows::All),
        index("session", &["owner", "session", "id"], Rows::All),
        index("taken", &["taken_at"], Rows::NotNull("taken_at")),
    ],
);

/// Runs that repeat a pipeline.
pub const LOOPS: TableDef = role(
    "loops",
    &[
        ID,
        OWNER,
        required("agent", Kind::Key, "the agent that drives it"),
        required("session", Kind::Key, "its session"),
        required("run", Kind::Key, "its run"),
        required("agent_pool", Kind::Json, "the agents that it may call on, as an array"),
        required("pipeline", Kind::Json, "what each iteration does"),
        required("max_iterations", Kind::Count, "its cap"),
        required("iterations", Kind::Count, "how many iterations are recorded"),
        required(
            "status",
            Kind::Label(&["running", "completed", "exhausted", "failed"]),
            "where it is in its life",
        ),
        nullable("result", Kind::Json, "what it ended with"),
        CREATED_AT,
        FINISHED_AT,
    ],
    &[
        index("order", &["owner", "id"], Rows::All),
        index("session", &["owner", "session", "id"], Rows::All),
        index("agent", &["owner", "agent", "id"], Rows::All),
        index("status", &["owner", "status", "id"], Rows::All),
        FINISHED,
    ],
);

/// The passes of loops.
pub const ITERATIONS: TableDef = role(
    "iterations",
    &[
        ID,
        OWNER,
        required("loop_id", Kind::Id, "its loop"),
        required("number", Kind::Seq, "its number, from 1"),
        required("data", Kind::Json, "what happened"),
        CREATED_AT,
    ],
    &[unique("key", &["owner", "loop_id", "number"])],
);

/// The events of runs.
pub const CRUMBS: TableDef = role(
    "crumbs",
    &[
        ID,
        OWNER,
        required("run", Kind::Key, "its run"),
        required("seq", Kind::Seq, "its sequence number, or that of its last delta"),
        required("kind", Kind::Name, "its type"),
        required("data", Kind::Json, "its content"),
        nullable("joins", Kind::Json, "where each joined delta starts, as an array"),
        nullable("session", Kind::Key, "the session that it is deleted with"),
        optional("agent", Kind::Key, "the agent that it came from"),
        CREATED_AT,
    ],
    &[
        unique("key", &["owner", "run", "seq"]),
        index("session", &["owner", "session"], Rows::NotNull("session")),
        CREATED,
    ],
);

/// One row for each run with crumbs, which appends lock.
pub const CRUMB_RUNS: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "crumb_runs",
        &[
            required("id", Kind::Token(32), "a digest of the owner and run"),
            OWNER,
            nullable("session", Kind::Key, "the session that it is deleted with"),
        ],
        &[index("owner", &["owner", "session"], Rows::All)],
    )
};

/// What each run's crumbs have been through. It outlives a purge of them.
pub const CRUMB_LOGS: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "crumb_logs",
        &[
            required("id", Kind::Token(32), "a digest of the owner and run"),
            OWNER,
            required("run", Kind::Key, "its run"),
            nullable("session", Kind::Key, "the conversation of that run, once it is known"),
            required("state", Kind::Json, "what was purged or withdrawn, and who wrote last"),
        ],
        &[index("owner", &["owner", "session", "id"], Rows::All)],
    )
};

/// Calls to models.
pub const TASK_RUNS: TableDef = role(
    "task_runs",
    &[
        ID,
        OWNER,
        required("task", Kind::Key, "the task"),
        required("provider", Kind::Name, "who serves the model"),
        required("model", Kind::Key, "the model"),
        required("input", Kind::Json, "what it was given"),
        nullable("agent", Kind::Key, "the agent that asked"),
        nullable("session", Kind::Key, "its session"),
        optional("run", Kind::Key, "the run that it is part of"),
        required(
            "status",
            Kind::Label(&["running", "completed", "failed"]),
            "where it is in its life",
        ),
        nullable("output", Kind::Json, "what it produced"),
        nullable("error", Kind::Failure, "why it failed"),
        nullable("input_tokens", Kind::Seq, "the tokens that the model read"),
        nullable("output_tokens", Kind::Seq, "the tokens that it wrote"),
        nullable("duration_micros", Kind::Seq, "how long it took"),
        CREATED_AT,
        FINISHED_AT,
    ],
    &[
        index("order", &["owner", "id"], Rows::All),
        index("task", &["owner", "task", "id"], Rows::All),
        index("agent", &["owner", "agent", "id"], Rows::NotNull("agent")),
        index("session", &["owner", "session", "id"], Rows::NotNull("session")),
        index("status", &["owner", "status", "id"], Rows::All),
        FINISHED,
    ],
);

/// The nodes of knowledge graphs.
pub const NODES: TableDef = role(
    "nodes",
    &[
        ID,
        OWNER,
        required("label", Kind::Text, "what it is called"),
        required("data", Kind::Json, "what is known of it"),
        nullable("session", Kind::Key, "the session that it was learned in"),
        CREATED_AT,
    ],
    &[
        NEWEST,
        index("session", &["owner", "session", "created_at", "id"], Rows::NotNull("session")),
        CREATED,
    ],
);

/// The relations between nodes.
pub const EDGES: TableDef = role(
    "edges",
    &[
        ID,
        OWNER,
        required("source", Kind::Id, "the node that it starts at"),
        required("relation", Kind::Key, "what it says"),
        required("target", Kind::Id, "the node that it points to"),
    ],
    &[
        unique("key", &["owner", "source", "target", "relation"]),
        index("source", &["owner", "source", "id"], Rows::All),
        index("target", &["owner", "target", "id"], Rows::All),
    ],
);

/// Texts to search.
pub const DOCUMENTS: TableDef = role(
    "documents",
    &[
        ID,
        OWNER,
        required("title", Kind::Text, "its title"),
        required("content", Kind::Text, "its text"),
        optional("source", Kind::Text, "where it came from"),
        CREATED_AT,
    ],
    &[NEWEST, CREATED],
);

/// The embeddings of documents. They are apart, so that an app's table needs no column for them.
pub const DOCUMENT_VECTORS: TableDef = TableDef {
    mappable: Mappable::No,
    ..role(
        "document_vectors",
        &[
            required("id", Kind::Token(32), "a digest of the owner and record"),
            OWNER,
            required("record", Kind::Key, "the id of what was embedded"),
            required("space", Kind::Token(16), "a digest of the model and its dimensions"),
            required("text_digest", Kind::Token(32), "a digest of the text that was embedded"),
            required("embedding", Kind::Vector, "the vector, of length 1"),
        ],
        &[index("owner", &["owner", "space", "id"], Rows::All)],
    )
};

/// The same for nodes.
pub const NODE_VECTORS: TableDef = TableDef { name: "node_vectors", ..DOCUMENT_VECTORS };
