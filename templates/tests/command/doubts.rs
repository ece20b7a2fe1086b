//! Where a schema and its rows could mislead `adopt`.

use storewright_matrix::Server;
use tempfile::tempdir;

use crate::adopt::{PLAIN, adopt, questions, with_columns};
use crate::apps::Site;

const ARGS: &str = "--table messages=m  --no-internal messages";

#[tokio::test]
async fn an_integer_that_looks_like_a_flag_may_hide_rows() {
    let columns = format!(
        "{PLAIN}, public INT, muted INT, tokens INT, model_id INT); \
         INSERT INTO m (user_id, muted, tokens, model_id) VALUES ('u', 0, 0, 0), ('u', 1, 9, 1"
    );
    let ran = with_columns(&columns, "").await.exits(3);
    assert_eq!(
        questions(&ran),
        ["Does `m.public` hide rows from the agent?", "Does `m.muted` hide rows from the agent?"]
    );
}

#[tokio::test]
async fn a_public_id_hides_no_rows_but_a_reference_to_a_status_may() {
    let columns = format!("{PLAIN}, public_id TEXT, public_url TEXT, status_id INT");
    let ran = with_columns(&columns, "").await.exits(3);
    assert_eq!(questions(&ran), ["Does `m.status_id` hide rows from the agent?"]);
}

#[tokio::test]
async fn rows_that_do_not_settle_who_speaks_are_a_question() {
    let many = [&["assistant"; 200][..], &["human"]].concat();
    for (column, values, is_asked) in [
        ("role", &["ai"][..], true),
        ("role", &["customer", "agent", "bot"], true),
        ("role", &many, true),
        ("sender", &[], true),
        ("role", &["user"], false),
        ("sender", &["human", "ai"], false),
    ] {
        let insert = |value| format!("INSERT INTO m ({column}, user_id) VALUES ('{value}', 'u');");
        let schema = format!(
            "CREATE TABLE m (id INTEGER PRIMARY KEY, {column} TEXT, content TEXT, \
             created_at TIMESTAMP, {PLAIN}); {}",
            String::from_iter(values.iter().map(insert)),
        );
        let question = format!("Which value of `m.{column}` stands for each `role`?");
        let expected = Vec::from_iter(is_asked.then_some(&*question));
        assert_eq!(questions(&adopt(&schema, ARGS).await), expected, "{:?}", values.first());
    }
}

#[tokio::test]
async fn a_position_that_is_unique_in_its_conversation_gets_no_constant() {
    let columns = |default| format!("{PLAIN}, n INT NOT NULL {default}, UNIQUE (chat_id, n)");
    for default in ["", "DEFAULT 0"] {
        let ran = with_columns(&columns(default), "").await.exits(3);
        assert!(!ran.says("--column messages.seq=n").err.contains("--fill"));
    }
    let ran = with_columns(&columns(""), "--fill messages.n=0").await;
    ran.exits(2).says("is unique together with `chat_id`");
    with_columns(&columns(""), "--column messages.seq=n").await.exits(0);
    with_columns(&columns("DEFAULT (random())"), "--ignore messages.n").await.exits(0);
    let rows = "); INSERT INTO m (chat_id, user_id, n) VALUES ('c', 'u', 0), ('c', 'u', 1";
    let ran = with_columns(&(columns("DEFAULT 0") + rows), "").await;
    assert_eq!(questions(&ran), ["Does the default of `m.n` differ from row to row?"]);
    let by_id = format!("{PLAIN}, n INT NOT NULL, UNIQUE (id, n)");
    with_columns(&by_id, "--fill messages.n=0").await.exits(0);
}

#[tokio::test]
async fn a_new_uuid_takes_the_form_of_its_column() {
    for (declared, expected) in [("char(32)", "to_string()[..32]"), ("char(26)", "Ulid::generate")]
    {
        let columns = format!("{PLAIN}, code {declared} NOT NULL UNIQUE");
        with_columns(&columns, "--fill messages.code=@uuid").await.exits(0).says(expected);
    }
    let ran = with_columns(&format!("{PLAIN}, code INT NOT NULL UNIQUE"), "").await.exits(3);
    assert!(!ran.says("give it a default").err.contains("@uuid"));
}

#[tokio::test]
async fn an_empty_sqlite_date_column_can_hold_integers() {
    let columns = format!("{PLAIN}, edited DATETIME NOT NULL");
    let fill = "--fill messages.edited=@now";
    with_columns(&columns, fill).await.exits(0).says("dates as text (--epoch)");
    let ran = with_columns(&columns, &format!("{fill}  --epoch messages.created_at=millis")).await;
    ran.exits(0).says("(epoch = millis)]").says("as_nanosecond() / 1000000) as i64");

    let dated =
        |time| format!("{PLAIN}); INSERT INTO m (user_id, created_at) VALUES ('u', '{time}'");
    let ran =
        with_columns(&dated("2025-01-01 00:00:00"), "--epoch messages.created_at=millis").await;
    ran.exits(2).says("--epoch is for a time that is an integer");
    with_columns(&dated("2025-01-01T00:00:00Z"), "").await.exits(0).says("Diesel writes a space");
}

#[tokio::test]
async fn a_migration_that_has_run_is_not_replaced_by_one_without_its_steps() {
    let schema = format!(
        "CREATE TABLE m (id INTEGER PRIMARY KEY, role TEXT, content TEXT, created_at TIMESTAMP, {PLAIN})"
    );
    let (folder, site) = (tempdir().unwrap(), Site::new(Server::Sqlite, &schema).await);
    let run =
        |out| site.adopt(folder.path(), &format!("--orm seaorm  --force  --out {out}  {ARGS}"));
    run("app").exits(0);
    run("app").exits(0);
    let migrated =
        "ALTER TABLE m ADD key TEXT; CREATE UNIQUE INDEX m_sw_key ON m (user_id, chat_id, key)";
    site.scratch.execute(migrated).await;
    run("app").exits(4).says("has run on `m`");
    run("other").exits(0);
}
