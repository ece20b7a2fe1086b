//! Where a schema and its rows could mislead `adopt`.

use storewright_matrix::Server;
use tempfile::tempdir;

use crate::adopt::{PLAIN, adopt, questions, with_columns};
use crate::apps::Site;

const ARGS: &str = "--table messages=m  --no-internal messages";

#[tokio::test]
async fn only_a_flag_with_a_telling_name_hides_rows_unless_the_apps_query_asks_for_it() {
    let columns = format!(
        "{PLAIN}, hidden INT NOT NULL, muted BOOLEAN, tokens INT, public_id TEXT); \
         INSERT INTO m (user_id, hidden, muted, tokens) VALUES ('u', 0, NULL, NULL), ('u', 1, 1, 1"
    );
    with_columns(&columns, "").await.exits(0).says("visible(hidden = 0)");
    let ran =
        with_columns(&columns, "--read-query SELECT * FROM m WHERE chat_id = ? AND NOT muted")
            .await;
    assert_eq!(questions(&ran), ["Does `m.muted` hide rows from the agent?"]);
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
    let columns =
        |default| format!("{PLAIN}, slot SMALLINT NOT NULL {default}, UNIQUE (chat_id, slot)");
    for (default, flag) in [("", ""), ("DEFAULT 0", ""), ("", "--column messages.seq=slot")] {
        with_columns(&columns(default), flag)
            .await
            .exits(0)
            .says("#[storewright(position(from = 0))]\n    pub slot");
    }
    let ran = with_columns(&columns(""), "--fill messages.slot=0").await;
    ran.exits(2).says("is unique together with `chat_id`");
    with_columns(&columns("DEFAULT (random())"), "--ignore messages.slot")
        .await
        .exits(0)
        .says("untouched     `slot`");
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
    with_columns(&dated("2025-01-01T00:00:00Z"), "")
        .await
        .exits(0)
        .says(r#"like = "2026-01-31T09:30:00Z""#);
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
