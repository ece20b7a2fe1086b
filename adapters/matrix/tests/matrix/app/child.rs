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
        self.again(Command::new(std::env::current_exe().unwrap()), task)
    }

    /// The same, in a process that the system refuses more memory, and ends after more processor time.
    #[cfg(target_os = "linux")]
    pub fn capped_child(self, task: &str, megabytes: usize, seconds: usize) -> Command {
        let script =
            format!(r#"ulimit -d {} && ulimit -t {seconds} && exec "$@""#, megabytes << 10);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
        self.again(shell, task)
    }

    fn again(self, mut command: Command, task: &str) -> Command {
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
