//! awa, which keeps no order here. It runs in a process of its own, from the crate in `awa/`.

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::load::EVENTS;
use crate::server::{CONNECTIONS, Scratch};

pub async fn drain(scratch: &Scratch, batch: usize) -> Result<f64> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/awa/Cargo.toml");
    let output = Command::new(env!("CARGO"))
        .args(["run", "-q", "--release", "--manifest-path", manifest, "--"])
        .args([EVENTS, batch, CONNECTIONS as usize].map(|number| number.to_string()))
        .env("DATABASE_URL", &scratch.url)
        .output()
        .await?;
    ensure!(output.status.success(), "awa failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
