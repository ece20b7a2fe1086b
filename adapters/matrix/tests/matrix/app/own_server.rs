//! A server that one test starts, so that it can change what the others must not see.

use std::path::PathBuf;
use std::process::Command;

use storewright_matrix::Server;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/servers");

pub struct OwnServer {
    pub folder: PathBuf,
    pub url: String,
}

impl OwnServer {
    pub fn start(server: Server) -> Self {
        let variable = |server| format!("STOREWRIGHT_TEST_{server:?}_URL").to_uppercase();
        let mut own = Self { folder: tempfile::tempdir().unwrap().keep(), url: String::new() };
        let mut start = Command::new(SCRIPT);
        for other in [Server::Postgres, Server::PgBouncer, Server::MySql, Server::MariaDb] {
            start.env(variable(other), "unused");
        }
        start.env("STOREWRIGHT_TEST_S3_URL", "unused").env("STOREWRIGHT_TEST_BINLOG", "1");
        if server == Server::PgBouncer {
            start.env_remove(variable(Server::Postgres));
        }
        output(start.env_remove(variable(server)).arg("start").arg(&own.folder));
        own.url = own.shell(&format!("source ./env; printf %s \"${}\"", variable(server)));
        own
    }

    /// Runs `script` in the server's folder.
    pub fn shell(&self, script: &str) -> String {
        output(Command::new("bash").args(["-ec", script]).current_dir(&self.folder))
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        drop(Command::new(SCRIPT).arg("stop").arg(&self.folder).status());
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
