//! The example as a process, which is killed in the middle of a reply.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// It is killed when it is dropped.
struct Server {
    process: Child,
    url: String,
    client: reqwest::Client,
}

/// One connection to the events, and what it has not parsed yet.
struct Events(reqwest::Response, Vec<u8>);

impl Server {
    fn start(file: &Path) -> Result<Self> {
        #[allow(deprecated, reason = "reqwest wants a provider, even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client =
            reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_web-chat"));
        let mut process = command.arg(file).arg("0").stdout(Stdio::piped()).spawn()?;
        let mut url = String::new();
        BufReader::new(process.stdout.take().ok_or("no output")?).read_line(&mut url)?;
        Ok(Self { process, url: url.trim().to_owned(), client })
    }

    async fn say(&self, key: &str, text: &str) -> Result<()> {
        let request = self.client.put(format!("{}messages/{key}", self.url));
        let request = request.header("content-type", "application/json");
        request.body(json!({"text": text}).to_string()).send().await?.error_for_status()?;
        Ok(())
    }

    async fn get(&self, path: &str, seen: Option<&str>) -> Result<reqwest::Response> {
        let with_id = |request: reqwest::RequestBuilder, id| request.header("Last-Event-ID", id);
        Ok(seen
            .into_iter()
            .fold(self.client.get(format!("{}{path}", self.url)), with_id)
            .send()
            .await?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Events {
    /// The next event's id and data.
    async fn next(&mut self) -> Result<(String, Value)> {
        loop {
            if let Some(end) = self.1.windows(2).position(|pair| pair == b"\n\n") {
                let event = String::from_utf8(self.1.drain(..end + 2).collect())?;
                let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
                if let Some((id, data)) = field("id: ").zip(field("data: ")) {
                    return Ok((id.to_owned(), serde_json::from_str(data)?));
                }
            } else {
                self.1.extend(self.0.chunk().await?.ok_or("the response has ended")?);
            }
        }
    }
}

#[tokio::test]
async fn a_reader_resumes_after_a_kill_and_is_shown_the_one_reply() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, text) = (folder.path().join("chat.db"), "Zü\n\ndata: x\r\n😀");
    let first = Server::start(&file)?;
    let mut events = Events(first.get("events", None).await?, Vec::new());
    first.say("1", text).await?;
    let (mut seen, mut shown) = loop {
        if let (id, event) = events.next().await?
            && let Some(words) = event["value"].as_str()
        {
            break (id, words.to_owned());
        }
    };
    drop(first);

    let (second, mut resets) = (Server::start(&file)?, 0);
    second.say("1", text).await?;
    // It reconnects after every event.
    loop {
        let mut events = Events(second.get("events", Some(&seen)).await?, Vec::new());
        events.next().await?;
        let event;
        (seen, event) = events.next().await?;
        match event["type"].as_str() {
            Some("text") => shown += event["value"].as_str().ok_or("no text")?,
            Some("reset") => (shown, resets) = (String::new(), resets + 1),
            _ => {
                break assert_eq!(
                    (&event["type"], &event["value"]),
                    (&json!("end"), &json!("done"))
                );
            }
        }
    }
    let view: Value = serde_json::from_slice(&second.get("view", None).await?.bytes().await?)?;
    let history = view["messages"].as_array().into_iter().flatten();
    assert_eq!(
        Vec::from_iter(history.map(|message| &message["content"])),
        [&json!(text), &json!(shown)]
    );
    assert!(shown.contains(text) && resets == 1, "{shown} after {resets} resets");
    assert_eq!(second.get("events", Some("seven")).await?.status(), 400);
    Ok(())
}
