//! Builds generated crates, and runs their tests.
//!
//! Most join a copy of this workspace that is made of links. Cargo then sees the same packages with
//! the same features, and reuses all that it has built.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use storewright_matrix::Server;
use tempfile::TempDir;

use crate::apps::*;
use crate::run::{Ran, repository, run, storewright};

const SEAORM: &str = "seaorm";
const DIESEL: &str = "diesel";

fn cargo(folder: &Path, args: &str) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut command = Command::new(env!("CARGO"));
    command.args(args.split(' ')).current_dir(folder).env("CARGO_TARGET_DIR", target);
    command.env_remove("DATABASE_URL");
    command
}

/// A crate, in a workspace of its own.
struct Joined {
    root: TempDir,
    name: String,
    server: Server,
}

impl Joined {
    fn new(name: &str, orm: &str, server: Server) -> Self {
        let root = TempDir::new().unwrap();
        for entry in repository().read_dir().unwrap().map(Result::unwrap) {
            if entry.path().is_dir() && entry.file_name() != "target" && entry.file_name() != ".git"
            {
                symlink(entry.path(), root.path().join(entry.file_name())).unwrap();
            }
        }
        Self { root, name: format!("{name}-{server:?}-{orm}").to_lowercase(), server }
    }

    /// Returns the crate's executables, each with its target's name.
    fn build(&self) -> Vec<(String, PathBuf)> {
        let (root, name) = (self.root.path(), &self.name);
        let manifest = fs::read_to_string(root.join(name).join("Cargo.toml")).unwrap();
        let member = manifest.split_once("[profile").unwrap().0.replace("[workspace]\n", "");
        fs::write(root.join(name).join("Cargo.toml"), member).unwrap();
        let workspace = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
        let workspace = workspace.replacen("members = [", &format!("members = [{name:?},"), 1);
        fs::write(root.join("Cargo.toml"), workspace).unwrap();
        fs::copy(repository().join("Cargo.lock"), root.join("Cargo.lock")).unwrap();

        let build = "test --workspace --test suite --no-run --offline --message-format json-render-diagnostics";
        let built = run(&mut cargo(root, build));
        assert!(built.code == 0 && !built.err.contains("warning"), "{}", built.err);
        let executable = |line| {
            let artifact: Value = serde_json::from_str(line).unwrap();
            Some((
                artifact["target"]["name"].as_str()?.to_owned(),
                artifact["executable"].as_str()?.into(),
            ))
        };
        built.out.lines().filter_map(executable).collect()
    }

    fn passes_its_tests(&self) -> Vec<(String, PathBuf)> {
        let executables = self.build();
        let mut suite =
            Command::new(&executables.iter().find(|(name, _)| name == "suite").unwrap().1);
        // These are slow, and the matrix runs them on mapped tables of every database.
        suite.args(["--skip", "_64_mib"]);
        if self.server != Server::Sqlite {
            suite.env("TEST_DATABASE_URL", self.server.url());
        }
        ran_the_suite(run(&mut suite));
        executables
    }
}

#[track_caller]
fn ran_the_suite(ran: Ran) {
    ran.exits(0)
        .says("runtime::queue_dedup::the_first_write_wins ... ok")
        .says("can_be_reverted ... ok");
}

fn scheme(server: Server) -> String {
    format!("{server:?}").to_lowercase()
}

async fn starter(orm: &str, server: Server) {
    let joined = Joined::new("starter", orm, server);
    let new =
        format!("new {}  --orm {orm}  --database {}  --kit-path .", joined.name, scheme(server));
    storewright(joined.root.path(), &new).exits(0);
    let executables = joined.passes_its_tests();

    let site = Site::new(server, "SELECT 1").await;
    let app = &executables.iter().find(|(name, _)| *name == joined.name).unwrap().1;
    let turn = |text| run(Command::new(app).arg(text).env("DATABASE_URL", &site.url));
    let (first, second) = (turn("one"), turn("two"));
    site.remove().await;
    first.exits(0).says("sent \"You said: one\"");
    second
        .exits(0)
        .says("assistant: \"You said: one\"\nuser: \"two\"\nassistant: \"You said: two\"");
}

async fn adopted(app: App, orm: &str, server: Server) {
    let joined = Joined::new(app.name, orm, server);
    let site = Site::new(server, app.schema).await;
    let App { tables, answers, .. } = app;
    let args = format!("--orm {orm}  --out {}  --kit-path .  {tables}  {answers}", joined.name);
    let ran = site.adopt(joined.root.path(), &args);
    site.remove().await;
    ran.exits(0);
    joined.passes_its_tests();
}

macro_rules! tests {
    ($($name:ident: $test:expr;)*) => {$(
        #[tokio::test]
        #[ignore = "builds a crate, and needs the server in its name"]
        async fn $name() {
            $test.await;
        }
    )*};
}

tests! {
    helpdesk_on_sqlite_diesel: adopted(HELPDESK, DIESEL, Server::Sqlite);
    chat_on_postgres_seaorm: adopted(CHAT, SEAORM, Server::Postgres);

    full_starter_on_sqlite_diesel: starter(DIESEL, Server::Sqlite);
    full_notebook_on_sqlite_seaorm: adopted(NOTEBOOK, SEAORM, Server::Sqlite);
    full_starter_on_sqlite_seaorm: starter(SEAORM, Server::Sqlite);
    full_shop_on_mariadb_diesel: adopted(SHOP, DIESEL, Server::MariaDb);
    full_chat_on_postgres_diesel: adopted(CHAT, DIESEL, Server::Postgres);
    full_starter_on_postgres_diesel: starter(DIESEL, Server::Postgres);
    full_starter_on_mysql_seaorm: starter(SEAORM, Server::MySql);
    full_odd_names_on_sqlite_seaorm: adopted(ODD_SQLITE, SEAORM, Server::Sqlite);
    full_odd_names_on_sqlite_diesel: adopted(ODD_SQLITE, DIESEL, Server::Sqlite);
    full_odd_types_on_postgres_seaorm: adopted(ODD_POSTGRES, SEAORM, Server::Postgres);
    full_odd_types_on_postgres_diesel: adopted(ODD_POSTGRES, DIESEL, Server::Postgres);
    full_odd_types_on_mariadb_seaorm: adopted(ODD_MYSQL, SEAORM, Server::MariaDb);
    full_odd_types_on_mysql_diesel: adopted(ODD_MYSQL, DIESEL, Server::MySql);
}

/// Only here does a feature that the crate's own manifest lacks show.
#[test]
#[ignore = "builds each ORM again"]
fn full_a_starter_runs_and_passes_by_itself_exactly_as_generated() {
    for orm in [SEAORM, DIESEL] {
        let folder = TempDir::new().unwrap();
        let new = format!("new app  --orm {orm}  --kit-path {}", repository().display());
        storewright(folder.path(), &new).exits(0);
        let app = folder.path().join("app");
        run(&mut cargo(&app, "run")).exits(0).says("assistant: \"You said: hello\"");
        ran_the_suite(run(&mut cargo(&app, "test")));
    }
}
