//! The example fails if one of its counts is wrong, so these tests only have to run it.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::process::{Command, Output};

use storewright_matrix::{Scratch, Server};

fn run(url: Option<&str>) -> Output {
    Command::new(env!("CARGO_BIN_EXE_support-agent")).args(url).output().unwrap()
}

fn assert_finished(output: &Output) {
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).ends_with("1 reply sent\n"), "{output:?}");
}

async fn runs_on(server: Server) {
    let scratch = Scratch::new(server).await;
    let output = run(Some(&scratch.url));
    scratch.remove().await;
    assert_finished(&output);
}

#[test]
fn it_runs_on_sqlite() {
    assert_finished(&run(None));
}

#[tokio::test]
#[ignore = "needs a server"]
async fn it_runs_on_postgres() {
    runs_on(Server::Postgres).await;
}

#[tokio::test]
#[ignore = "needs a server"]
async fn it_runs_on_mysql() {
    runs_on(Server::MySql).await;
}

#[test]
fn it_builds_one_orm_and_sqlite_in_at_most_200_crates() {
    let arguments = "tree --offline -p support-agent -e normal,build --prefix none";
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let tree = String::from_utf8(output.stdout).unwrap();
    let name_and_version = |line| str::split(line, ' ').take(2).collect::<Vec<_>>();
    let crates = BTreeSet::from_iter(tree.lines().map(name_and_version));
    assert!(crates.len() <= 200, "it builds {} crates", crates.len());
    let has = |name| crates.iter().any(|it| it[0] == name);
    let drivers = ["sqlx-sqlite", "sqlx-postgres", "sqlx-mysql", "diesel"];
    assert_eq!(drivers.map(has), [true, false, false, false]);
}
