use std::path::Path;

use serde_json::Value;
use storewright_matrix::{Scratch, Server};

use crate::run::{RunOutput, storewright};

fn conform(url: &str, args: &str) -> RunOutput {
    storewright(Path::new("."), &format!("conform  --database-url {url}  {args}"))
}

async fn passes_and_leaves_no_table(server: Server, tables: &str) {
    let scratch = Scratch::new(server).await;
    for orm in ["seaorm", "diesel"] {
        let args = format!("--orm {orm}  --case the_first_write_wins  --format json");
        let ran = conform(&scratch.url, &args).exits(0).says("] passed runtime::queue_dedup::");
        let report: Value = serde_json::from_str(&ran.out).unwrap();
        assert_eq!(report["passed"], report["cases"].as_array().unwrap().len());
    }
    assert_eq!(scratch.column::<String>(tables).await, [""; 0]);
    scratch.remove().await;
}

#[tokio::test]
async fn sqlite_passes_and_keeps_no_table() {
    passes_and_leaves_no_table(Server::Sqlite, "SELECT name FROM sqlite_master").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_passes_and_keeps_no_table() {
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()";
    passes_and_leaves_no_table(Server::Postgres, tables).await;
}

#[tokio::test]
#[ignore = "needs MySQL"]
async fn mysql_passes_and_keeps_no_table() {
    passes_and_leaves_no_table(Server::MySql, "SHOW TABLES").await;
}

#[tokio::test]
async fn all_adds_every_store_that_a_database_holds() {
    let scratch = Scratch::new(Server::Sqlite).await;
    let cases =
        "--case another_owners_records_look_missing  --case _together::  --case search_nearest";
    conform(&scratch.url, &format!("--orm diesel  {cases}")).exits(2).says("need --all");
    let ran =
        conform(&scratch.url, &format!("--orm diesel  --all  {cases}  --format json")).exits(0);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let cases = report["cases"].as_array().unwrap();
    for feature in storewright::Feature::ALL {
        assert!(cases.iter().any(|case| case["store"] == feature.name()), "{feature}");
    }
    assert_eq!(report["passed"], cases.len());
    assert_eq!(scratch.column::<String>("SELECT name FROM sqlite_master").await, [""; 0]);
}

#[tokio::test]
async fn each_format_is_the_whole_of_standard_output() {
    let scratch = Scratch::new(Server::Sqlite).await;
    for (format, start) in [("junit", "<?xml"), ("markdown", "#")] {
        let args =
            format!("--orm diesel  --case queue_dedup::the_first_write_wins  --format {format}");
        let out = conform(&scratch.url, &args).exits(0).out;
        assert!(out.starts_with(start), "{out}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_fails_a_case_if_it_cannot_keep_the_text() {
    let scratch = Scratch::postgres_database("ENCODING LATIN1 LOCALE 'C'").await;
    let ran = conform(&scratch.url, "--orm seaorm  --case runtime::key_exact");
    scratch.remove().await;
    ran.exits(1)
        .says("failed runtime::key_exact")
        .says("--orm seaorm --seed 1 --case runtime::key_exact");
}

#[test]
fn a_run_that_cannot_start_is_no_failed_case() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/missing/test.db", folder.path().display());
    conform(&url, "--orm diesel").exits(4).says("cannot connect");
    conform(&url, "--orm diesel  --case zebra").exits(2).says("no case has `zebra`");
    conform("sqlite::memory:", "--orm diesel").exits(2).says("name a file");
}

#[test]
fn no_mistake_shows_a_password() {
    let folder = tempfile::tempdir().unwrap();
    let url = "postgres://me:hunter2@127.0.0.1:no-port/app";
    for args in [
        format!("conform  --orm seaorm  --database-url {url}"),
        format!("conform  --orm seaorm  {url}"),
        format!("conform  --orm {url}"),
        format!("adopt  --orm diesel  --out app  --table messages=m  --database-url {url}"),
        format!("adopt  --orm diesel  --out app  --table messages=m  --database-url x{url}"),
        format!("new app  --orm diesel  --kit-git {url}"),
        "new app  --orm diesel  --kit-git https://hunter2@example.com/kit.git".to_owned(),
    ] {
        let ran = storewright(folder.path(), &args);
        assert!(ran.code > 1 && !(ran.out + &ran.err).contains("hunter2"), "{args}: {}", ran.err);
    }
}
