use std::path::{Path, PathBuf};
use std::process::Command;

/// What a process printed, and how it ended.
pub struct RunOutput {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn run(command: &mut Command) -> RunOutput {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    RunOutput {
        code: output.status.code().unwrap_or(-1),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// `cargo storewright` in `folder`. `args` are split at two spaces or a line's end, and then once
/// after a flag's name, so that a value can have a space.
pub fn storewright(folder: &Path, args: &str) -> RunOutput {
    let args =
        args.lines().flat_map(|line| line.split("  ")).map(str::trim).filter(|arg| !arg.is_empty());
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-storewright"));
    command.arg("storewright").args(args.flat_map(|arg| arg.splitn(2, ' ')));
    run(command.current_dir(folder).env_remove("DATABASE_URL"))
}

/// The paths of all files and empty folders below `folder`.
pub fn tree(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().into_iter().flatten() {
        let path = entry.unwrap().path();
        let below = tree(&path);
        paths.extend(if below.is_empty() { vec![path] } else { below });
    }
    paths.sort();
    paths
}

impl RunOutput {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}\n{}", self.out, self.err);
        assert!(all.contains(text), "no {text:?} in:\n{all}");
        self
    }
}
