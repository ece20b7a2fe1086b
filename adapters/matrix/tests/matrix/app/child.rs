//! Runs a test again in a child process, for what belongs to a whole process.

use std::process::{Command, Stdio};

use super::Stack;

const TASK: &str = "STOREWRIGHT_TEST_CHILD";

impl Stack {
    /// The task that this process got from its parent, if it is a child.
    pub fn task(self) -> Option<String> {
        std::env::var(TASK).ok()
    }

    /// A command that runs this test with `task`, and never with the caller's `DATABASE_URL`.
    pub fn child(self, task: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let path = self.test.split_once("::").unwrap().1;
        command.args([path, "--exact", "--include-ignored", "--nocapture"]);
        command.env(TASK, task).env_remove("DATABASE_URL");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Waits for a child to pass, and returns what it printed.
    pub fn passed(self, child: std::process::Child) -> String {
        let output = child.wait_with_output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
        text
    }
}
