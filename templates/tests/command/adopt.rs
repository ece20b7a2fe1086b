//! What `adopt` chooses, asks and refuses. `generated` builds what it writes.

use std::fs;

use storewright_matrix::Server;
use tempfile::tempdir;

use crate::apps::*;
use crate::run::{RunOutput, storewright, tree};

/// Adopts `schema` on SQLite. The result's `out` ends with the model of `messages`, if it has one.
pub async fn adopt(schema: &str, args: &str) -> RunOutput {
    let (folder, site) = (tempdir().unwrap(), Site::new(Server::Sqlite, schema).await);
    let mut ran = site.adopt(folder.path(), &format!("--orm diesel  --out app  {args}"));
    assert_eq!(ran.code == 0, folder.path().join("app").exists(), "{}", ran.err);
    ran.out +=
        &fs::read_to_string(folder.path().join("app/src/store/messages.rs")).unwrap_or_default();
    ran
}

/// A table `m` that raises no question but those of its `other` columns.
pub async fn with_columns(other: &str, args: &str) -> RunOutput {
    let schema = format!(
        "CREATE TABLE users (id INTEGER PRIMARY KEY);
         CREATE TABLE chats (id INTEGER PRIMARY KEY, user_id INT NOT NULL);
         CREATE TABLE m (id INTEGER PRIMARY KEY, role TEXT, content TEXT, created_at TIMESTAMP, {other})"
    );
    adopt(&schema, &format!("--table messages=m  --no-internal messages  {args}")).await
}

pub const PLAIN: &str = "chat_id TEXT, user_id TEXT NOT NULL";

pub fn questions(ran: &RunOutput) -> Vec<&str> {
    let numbered = ran
        .err
        .lines()
        .filter_map(|line| line.split_once(". ").filter(|it| it.0.parse::<u8>().is_ok()));
    numbered.map(|(_, text)| text.split_inclusive('?').next().unwrap()).collect()
}

#[tokio::test]
async fn every_open_question_is_asked_at_once_and_its_first_answer_is_whole() {
    let schema = format!(
        "{} ALTER TABLE replies ADD tag TEXT; UPDATE replies SET tag = 'a' || id",
        HELPDESK.schema
    );
    let ran = adopt(&schema, "").await.exits(3);
    assert_eq!(
        questions(&ran),
        ["What do new rows get in `replies.channel`?", "What do new rows get in `replies.tag`?"]
    );
    let lines = Vec::from_iter(ran.err.lines());
    let firsts = lines
        .windows(2)
        .filter(|it| it[0].contains('?'))
        .map(|it| it[1].trim().split("  ").next().unwrap());
    adopt(&schema, &Vec::from_iter(firsts).join("  "))
        .await
        .exits(0)
        .says("`tickets.customer_id`, by its name; ids of kind `user`")
        .says("visible(private = false, deleted_at = null)")
        .says("  from_customer  true                     false\n");
}

#[tokio::test]
async fn the_flags_of_the_first_release_keep_their_meaning() {
    let flags = "--table messages=replies  --visible messages.private=false  --visible messages.deleted_at=null
                 --internal messages.private=true  --fill messages.channel=agent  --without messages.overflow";
    let ran = adopt(HELPDESK.schema, flags).await.exits(0);
    ran.says("visible(private = false, deleted_at = null), internal(private = true)")
        .says("(no_overflow)");
}

#[tokio::test]
async fn rows_tell_the_unit_of_a_time_and_whether_text_is_json() {
    let args = format!("{}  {}", NOTEBOOK.tables, NOTEBOOK.answers);
    adopt(NOTEBOOK.schema, &args)
        .await
        .exits(0)
        .says("(epoch = seconds)]")
        .says("#[storewright(json)]");

    let empty = NOTEBOOK.schema.split_once("INSERT").unwrap().0;
    let ran = adopt(empty, &args).await.exits(3).says("plain text (--content)");
    assert_eq!(questions(&ran), ["What does `chat_message.created_at` count since 1970?"]);
    let answered = format!("{args}  --epoch messages.created_at=millis  --content messages=json");
    adopt(empty, &answered).await.exits(0).says("(epoch = millis)]").says("#[storewright(json)]");
}

#[tokio::test]
async fn a_real_doubt_about_the_owner_is_a_question() {
    for (columns, offered) in [
        ("chat_id TEXT", "--only-owner messages=KIND:ID"),
        ("chat_id TEXT, user_id TEXT", "--owner messages=user:user_id"),
        ("chat_id TEXT, agent_id INT NOT NULL", "--owner messages=agent:agent_id"),
        ("ticket_id TEXT, user_id INT NOT NULL", "--owner messages=user:user_id"),
        (
            "chat_id TEXT, team_id INT NOT NULL, org_id INT NOT NULL",
            "--owner messages=installation:org_id",
        ),
        ("chat_id TEXT, writer INT NOT NULL REFERENCES users", "--owner messages=user:writer"),
    ] {
        let ran = with_columns(columns, "").await.exits(3).says(offered);
        assert_eq!(questions(&ran), ["Who owns a row of `m`?"]);
    }
}

#[tokio::test]
async fn each_answer_about_the_owner_reaches_the_model() {
    for (answer, attribute) in [
        ("--owner messages=agent:who_id", "#[storewright(owner(agent))]\n    pub who_id"),
        ("--owner messages=any:who_id", "#[storewright(owner)]\n    pub who_id"),
        ("--owner messages=user:chats.user_id", "owner(user, via = chats, column = user_id)"),
        ("--only-owner messages=agent:a\"b", r#"owner(agent, only = "a\"b")"#),
    ] {
        with_columns("chat_id INT, who_id TEXT", answer).await.exits(0).says(attribute);
    }
}

#[tokio::test]
async fn two_likely_columns_are_a_question_that_a_flag_settles() {
    let columns = format!("{PLAIN}, \"thread id\" TEXT");
    with_columns(&columns, "").await.exits(3).says("--column 'messages.conversation=thread id'");
    let ran = with_columns(&columns, "--column messages.conversation=thread id").await;
    ran.exits(0).says("#[storewright(conversation)]\n    pub thread_id");
}

#[tokio::test]
async fn the_apps_own_seq_and_key_are_left_alone() {
    let ran = with_columns(&format!("{PLAIN}, seq INTEGER, key TEXT"), "").await.exits(0);
    assert!(!ran.says("untouched     `seq`, `key`").out.contains("pub seq"));
}

#[tokio::test]
async fn a_column_that_repeats_the_parents_owner_is_never_left_to_its_default() {
    let answered = async |flag| {
        with_columns("chat_id INT REFERENCES chats, user_id INT NOT NULL DEFAULT 0", flag)
            .await
            .exits(0)
    };
    answered("")
        .await
        .says("via = chats, column = user_id")
        .says("#[storewright(copy)]\n    pub user_id");
    answered("--owner messages=user:user_id")
        .await
        .says("via = chats, column = user_id")
        .says("#[storewright(owner)]");
    answered("--fill messages.user_id=@owner").await.says("Ok(record.owner_id()?)");
    answered("--ignore messages.user_id").await.says("untouched     `user_id`");
}

#[tokio::test]
async fn new_ids_take_the_form_of_the_apps() {
    for (declared, row, expected) in [
        ("TEXT", Some("0a1b2c3d4e5f60718293a4b5c6d7e8f9"), "simple().to_string()[..32]"),
        ("char(32)", None, "simple().to_string()[..32]"),
        ("varchar(21)", Some("V1StGXR8_Z5jdHi6B-myT"), "simple().to_string()[..21]"),
        ("char(26)", None, "ulid::Ulid::generate().to_string()\n"),
        ("TEXT", Some("01jq3v5x7z9b1d3f5h7k9m1p3r"), "generate().to_string().to_lowercase()"),
        ("varchar(36)", None, "which the store assigns"),
        ("TEXT", Some("first"), "which the store assigns"),
    ] {
        let insert = row.map(|id| format!("INSERT INTO m (id, user_id) VALUES ('{id}', 'u')"));
        let schema = format!(
            "CREATE TABLE m (id {declared} PRIMARY KEY, role TEXT, content TEXT, \
             created_at TIMESTAMP, {PLAIN}); {}",
            insert.unwrap_or_default(),
        );
        adopt(&schema, "--table messages=m  --no-internal messages").await.exits(0).says(expected);
    }
}

#[tokio::test]
async fn an_optional_column_is_added_unless_it_is_declined() {
    let schema = "CREATE TABLE u (id INTEGER PRIMARY KEY, user_id TEXT NOT NULL)";
    let added = "`metadata`, which the migration adds";
    adopt(schema, "--table usage_records=u").await.exits(0).says(added);
    let declined = "--table usage_records=u  --without usage_records.metadata";
    assert!(!adopt(schema, declined).await.exits(0).out.contains(added));
}

#[tokio::test]
async fn a_generated_column_is_never_written() {
    let columns = format!("{PLAIN}, thread_id TEXT AS (upper(chat_id))");
    with_columns(&columns, "").await.exits(0).says("`chat_id`, by its name");
    let ran = with_columns(&columns, "--column messages.conversation=thread_id").await;
    ran.exits(4).says("computes `thread_id`, which the store writes");
}

#[tokio::test]
async fn a_role_that_is_not_understood_is_a_question() {
    let rows = format!(
        "{PLAIN}); INSERT INTO m (role, user_id) VALUES ('Human', 'u'), ('operator', 'u'), ('robot', 'u'"
    );
    with_columns(&rows, "").await.exits(3).says("It has `Human`, `operator`, `robot`.");
    let ran = with_columns(&rows, "--labels messages.role=user:Human,assistant:operator").await;
    ran.exits(0).says(r#"role(user = "Human", assistant = "operator")"#);
}

#[tokio::test]
async fn a_wrong_answer_is_refused_with_its_cause() {
    let columns = format!(
        "{PLAIN}, pinned BOOLEAN NOT NULL DEFAULT 0, code TEXT UNIQUE, model INT REFERENCES users, \
         extra TEXT CHECK (json_valid(extra))"
    );
    for (answer, cause) in [
        ("--column messages.content=bodyy", "`m` has no column `bodyy`; it has `id`"),
        ("--column messages.text=content", "the role `messages` has no column `text`"),
        ("--column outbound.payload=content", "there is no `--table outbound=TABLE`"),
        ("--table message=m", "the roles are `inbound`"),
        ("--table messages=chats", "--table is given twice"),
        ("--visible messages.pinned=maybe", "it holds `true` or `false`"),
        ("--visible messages.pinned=null", "it is NOT NULL"),
        ("--visible messages.pinned=0  --fill messages.pinned=1", "is named for two jobs"),
        ("--fill messages.pinned=@owner", "neither text nor that of the owner's id"),
        ("--fill messages.code=x", "is unique"),
        ("--fill messages.extra=none", "it holds JSON"),
        ("--fill messages.model=7", "refers to `users`, which has no row `7`"),
        ("--epoch messages.content=seconds", "--epoch is for a time that is an integer"),
        ("--labels messages.role=user:a,assistant:a", "each label needs one value"),
        ("--without messages.content", "cannot do without"),
        ("--owner messages=tenant:user_id", "--owner needs KIND:NAME"),
    ] {
        with_columns(&columns, answer).await.exits(2).says(cause);
    }
}

#[tokio::test]
async fn a_table_that_cannot_be_mapped_is_refused_with_its_cause() {
    for (schema, cause) in [
        ("CREATE TABLE m (a INT)", "`m` has no primary key"),
        ("CREATE TABLE m (id BIGINT PRIMARY KEY)", "an integer that the database does not assign"),
        (
            "CREATE TABLE t (a INT); CREATE VIEW m AS SELECT 1",
            "there is no table `m`; the tables are `t`",
        ),
    ] {
        adopt(schema, "--table messages=m").await.exits(4).says(cause);
    }
    let versioned = "CREATE TABLE e (id TEXT NOT NULL, owner TEXT NOT NULL, definition TEXT NOT NULL, \
        data TEXT NOT NULL, revision BIGINT NOT NULL, updated_at TIMESTAMP NOT NULL, \
        n INT NOT NULL DEFAULT 0, PRIMARY KEY (id, n))";
    let ran = adopt(versioned, "--table entities=e  --owner entities=user:owner").await;
    ran.exits(4).says("or of its owner and id");
    let ran =
        with_columns(&format!("{PLAIN}, n INT"), "--column messages.seq=n  --add messages.key")
            .await;
    ran.exits(4).says("cannot work on the table as it is").says("lets `n` be NULL");
}

#[tokio::test]
async fn a_sqlite_file_is_neither_changed_nor_created() {
    let (folder, site) = (tempdir().unwrap(), Site::new(Server::Sqlite, HELPDESK.schema).await);
    let (root, file) = (folder.path(), folder.path().join("app.db"));
    let App { tables, answers, .. } = HELPDESK;
    let args = format!(
        "adopt  --database-url sqlite:app.db?mode=rwc  --orm seaorm  --out app  {tables}  {answers}"
    );
    storewright(root, &args).exits(4).says("cannot connect");
    assert!(tree(root).is_empty());

    site.scratch.execute(&format!("VACUUM INTO '{}'", file.display())).await;
    let before = fs::read(&file).unwrap();
    storewright(root, &args).exits(0);
    assert!(fs::read(&file).unwrap() == before);
}

/// The copy must be a script that runs, and no file may have the password.
async fn is_copied(app: App, server: Server, expected: &[&str]) {
    let (folder, site) = (tempdir().unwrap(), Site::new(server, app.schema).await);
    let ran = site
        .adopt(folder.path(), &format!("--orm diesel  --out .  {}  {}", app.tables, app.answers));
    let password = site.scratch.url.split(['@', ':']).nth(2).unwrap().to_owned();
    site.remove().await;
    let ran = ran.exits(0);
    let files = tree(folder.path()).into_iter().map(|path| fs::read_to_string(path).unwrap());
    assert!(files.chain([ran.out, ran.err]).all(|text| !text.contains(&password)));

    let copy = fs::read_to_string(folder.path().join("tests/suite/schema.sql")).unwrap();
    assert!(
        expected.iter().all(|part| copy.contains(part)) && copy.contains("REFERENCES"),
        "{copy}"
    );
    Site::new(server, &copy).await.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_tables_are_copied_with_all_that_they_depend_on() {
    let expected =
        ["CREATE DOMAIN", "FUNCTION public.slug", "'it''s odd'", "lower(", "CHECK ((status"];
    is_copied(ODD_POSTGRES, Server::Postgres, &expected).await;
}

#[tokio::test]
#[ignore = "needs MySQL"]
async fn mysql_tables_are_copied_with_their_parents() {
    is_copied(ODD_MYSQL, Server::MySql, &["`a``b` varchar(10)", "CREATE TABLE `group` ("]).await;
}
