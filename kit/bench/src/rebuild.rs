//! What the derives add to a rebuild: the app in `rebuild/`, with them and without.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::report::{Report, median};

const EDITS: usize = 5;

pub fn measure(report: &mut Report) -> Result<()> {
    let bench = Path::new(env!("CARGO_MANIFEST_DIR"));
    // The edits go to a copy, at the same depth so that its paths to the crates hold.
    let app = &bench.join("target");
    std::fs::create_dir_all(app.join("src"))?;
    std::fs::copy(bench.join("rebuild/Cargo.toml"), app.join("Cargo.toml"))?;
    std::fs::copy(bench.join("Cargo.lock"), app.join("Cargo.lock"))?;
    let source = std::fs::read_to_string(bench.join("rebuild/src/main.rs"))?;
    let mut times = [Vec::new(), Vec::new()];
    for edit in 0..=EDITS {
        std::fs::write(
            app.join("src/main.rs"),
            source.replace("pub note:", &format!("pub note_{edit}:")),
        )?;
        for (times, features) in times.iter_mut().zip(["", "derives"]) {
            let start = Instant::now();
            let build = Command::new(env!("CARGO"))
                .args(["build", "-q", "--features", features])
                .current_dir(app)
                .status()?;
            ensure!(build.success(), "the app did not build");
            times.extend((edit > 0).then(|| start.elapsed().as_secs_f64()));
        }
    }
    let [plain, derived] = times.map(median);
    report.note("seconds to rebuild an app without the derives", plain);
    report.at_most("seconds more with them", derived - plain, 1.0);
    Ok(())
}
