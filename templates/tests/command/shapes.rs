//! What `adopt` makes of the rows of each shape. `generated` builds three apps that have them all.

use storewright_matrix::Server;
use tempfile::tempdir;

use crate::adopt::{adopt, questions};
use crate::apps::*;
use crate::run::tree;

/// A table `messages` with `columns` and `rows` in chat 1 of user 7.
fn app(columns: &str, rows: &str) -> String {
    format!(
        "CREATE TABLE chats (id INTEGER PRIMARY KEY, user_id INT NOT NULL, inbox_id INT, current_node INT);
         INSERT INTO chats VALUES (1, 7, 5, NULL);
         CREATE TABLE messages ({columns}, id INTEGER PRIMARY KEY, chat_id INT NOT NULL DEFAULT 1 REFERENCES chats);
         INSERT INTO messages SELECT *, NULL, 1 FROM (VALUES {rows})"
    )
}

#[tokio::test]
async fn each_shape_is_inferred_without_a_question() {
    let plain = |column: &str| format!("role TEXT, body TEXT, {column}");
    let two = |first: &str, second: &str| {
        format!("('user', 'Hi there', {first}), ('assistant', 'Hello you', {second})")
    };
    for (columns, rows, expected) in [
        (plain("sequence INT NOT NULL"), two("1", "2"), "#[storewright(position(from = 1))]"),
        (plain("n INT NOT NULL"), two("0", "1"), "#[storewright(position(from = 0))]"),
        (
            plain("created_at_ms INT"),
            two("1740000000000", "1740000000001"),
            "(created_at, epoch = millis)]",
        ),
        (
            plain("stamp TEXT"),
            two("'2025-01-01T00:00:00.5Z'", "'2025-01-01T00:00:01.250Z'"),
            r#"like = "2026-01-31T09:30:00.000Z""#,
        ),
        (plain("inbox_id INT"), two("5", "5"), "#[storewright(copy)]\n    pub inbox_id"),
        (plain("tokens INT NOT NULL"), two("0", "1"), "`tokens` gets 0"),
        (plain("search TEXT NOT NULL"), two("'Hi there'", "'Hello you'"), "record.words()"),
        (
            plain("state TEXT NOT NULL DEFAULT 'pending'"),
            two("'sent'", "'sent'"),
            r#"`state` gets "sent""#,
        ),
        (plain("is_deleted BOOLEAN"), two("NULL", "1"), "hidden(is_deleted = true)"),
        (
            plain("kind TEXT NOT NULL"),
            two("'text'", "'text'") + ", ('user', 'Left', 'event')",
            r#"hidden(kind = "event")"#,
        ),
        (
            plain("thread_id INT"),
            two("NULL", "NULL"),
            "#[storewright(conversation)]\n    pub chat_id",
        ),
        (plain("previous_id INT"), two("NULL", "1"), "branches(leaf = current_node)"),
        (
            plain("above INT REFERENCES messages, is_active BOOLEAN NOT NULL"),
            two("NULL, 1", "1, 1"),
            "the flag marks the current one",
        ),
        (
            "question TEXT, answer TEXT".into(),
            "('Why?', 'So.')".into(),
            "#[storewright(content)]\n    pub question",
        ),
        (
            "user_id INT, body TEXT".into(),
            "(7, 'Hi there'), (NULL, 'Hello you')".into(),
            "sender(assistant = null)",
        ),
        (
            "sender_id INT NOT NULL, body TEXT".into(),
            "(7, 'Hi there'), (99, 'Hello you')".into(),
            "sender(assistant = 99)",
        ),
        (
            "kind INT, body TEXT".into(),
            "(3, 'Hi there'), (4, 'Hello you'), (9, 'Joined'), (3, 'Bye now'), (4, 'Bye')".into(),
            "role(user = 3, assistant = 4, others = hidden)",
        ),
        (
            "prompt TEXT, reply TEXT".into(),
            r#"('Why?', '{"text": "So."}')"#.into(),
            r##"(answer, shape = r#"{"text":"{text}"}"#)"##,
        ),
        (
            "kind TEXT, body TEXT".into(),
            "('userMessage', 'Hi there'), ('AI_MESSAGE', 'Hello you')".into(),
            r#"assistant = "AI_MESSAGE""#,
        ),
        (
            "message TEXT".into(),
            r#"('{"type": "human", "data": {"content": "Hi", "id": "a1"}}')"#.into(),
            r##"assistant = r#"{"type":"ai","data":{"content":"{text}"}}"#"##,
        ),
    ] {
        adopt(&app(&columns, &rows), "").await.exits(0).says(expected);
    }
}

#[tokio::test]
async fn links_that_nothing_marks_follow_the_newest_row_unless_the_app_reads_them_all() {
    let schema = app(
        "role TEXT, body TEXT, parent_id INT",
        "('user', 'Hi there', NULL), ('assistant', 'Hello you', 1)",
    );
    let schema = schema.replace("current_node", "unrelated");
    adopt(&schema, "").await.exits(0).says("branches(newest)");
    for linear in
        ["--branches messages=none", "--read-query SELECT body FROM messages WHERE chat_id = ?"]
    {
        let ran = adopt(&schema, linear).await.exits(0).says("#[storewright(parent)]");
        assert!(!ran.out.contains("branches(newest)"));
    }
}

#[tokio::test]
async fn a_sender_and_a_recipient_are_a_pair() {
    let schema = "CREATE TABLE messages (id INTEGER PRIMARY KEY, sender_id INT NOT NULL, receiver_id INT NOT NULL, body TEXT)";
    adopt(schema, "")
        .await
        .exits(0)
        .says("(messages, owner(user))")
        .says("#[storewright(recipient)]\n    pub receiver_id");
}

#[tokio::test]
async fn a_column_that_the_app_always_fills_is_never_left_null_in_silence() {
    let schema = app(
        "role TEXT, body TEXT, trace TEXT",
        "('user', 'Hi there', 'a b'), ('assistant', 'Hello you', 'c d')",
    );
    let ran = adopt(&schema, "").await.exits(3).says("The app always fills it.");
    assert_eq!(questions(&ran), ["What do new rows get in `messages.trace`?"]);
    let ran = adopt(&schema, "--ignore messages.trace").await.exits(0);
    ran.says("the app always fills `trace`, and new rows leave it NULL")
        .says("#[storewright(default)]\n    pub trace");
}

#[tokio::test]
async fn two_tables_that_look_alike_are_a_question() {
    let table = |name| {
        format!("CREATE TABLE {name} (id INTEGER PRIMARY KEY, chat_id INT, role TEXT, body TEXT);")
    };
    let ran = adopt(&(table("message") + &table("message_v2")), "").await.exits(3);
    assert_eq!(
        questions(&ran.says("--table messages=message_v2")),
        ["Which table has the messages?"]
    );
}

#[tokio::test]
async fn a_queue_on_a_table_of_jobs_gets_a_warning() {
    let schema = "CREATE TABLE jobs (id INTEGER PRIMARY KEY, user_id INT NOT NULL, payload TEXT, locked_at TEXT)";
    adopt(schema, "--table inbound=jobs").await.exits(0).says("would run the store's again");
}

#[tokio::test]
async fn an_index_is_suggested_only_where_none_serves_and_no_migration_builds_it() {
    let schema = app(
        "role TEXT, body TEXT, sequence INT NOT NULL",
        "('user', 'Hi there', 1), ('assistant', 'Hello you', 2)",
    );
    for (index, is_suggested) in [("chat_id", true), ("chat_id, sequence", false)] {
        let schema = format!("{schema}; CREATE INDEX own ON messages ({index})");
        let (folder, site) = (tempdir().unwrap(), Site::new(Server::Sqlite, &schema).await);
        site.adopt(folder.path(), "--orm diesel  --out .").exits(0);
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let suggested = read(folder.path().join("suggested-indexes.sql"));
        assert_eq!(
            suggested.contains("reads and sorts its whole conversation")
                && suggested.contains("CREATE INDEX"),
            is_suggested
        );
        assert!(
            tree(&folder.path().join("migrations"))
                .into_iter()
                .all(|path| !read(path).contains("`messages`"))
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_says_what_refers_to_a_message_and_copies_nothing_that_a_user_wrote() {
    let (folder, site) = (tempdir().unwrap(), Site::new(Server::Postgres, FORKS.schema).await);
    let ran = site.adopt(folder.path(), "--orm diesel  --out .");
    site.remove().await;
    let ran = ran
        .exits(0)
        .says("--cascade messages=stars")
        .says("a trigger fills `size`")
        .says("`app.member` gets the owner's id");
    let files = tree(folder.path()).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    assert!(files.chain([ran.out]).all(|text| !text.contains("confidential")));
}
