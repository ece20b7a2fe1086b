use serde_json::{Value, json};
use storewright::sessions::CrumbStore as _;

use super::*;

const TEXT: &str = " Zü\n\ndata: x\r\n😀 ";

/// One connection to the events of the conversation `c`, and what it has not parsed yet.
struct Client(reqwest::Response, Vec<u8>);

async fn request(url: &str, seen: Option<&str>) -> Result<reqwest::Response, BoxError> {
    #[allow(deprecated, reason = "reqwest wants a provider, even for plain HTTP")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build()?;
    let with_id = |request: reqwest::RequestBuilder, id| request.header("Last-Event-ID", id);
    Ok(seen.into_iter().fold(client.get(url), with_id).send().await?)
}

impl Client {
    /// The next event's id and data.
    async fn event(&mut self) -> Result<(String, Value), BoxError> {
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
async fn a_client_that_reconnects_after_every_event_gets_each_once() -> Result<(), BoxError> {
    let (store, listener) = (MemoryStore::new(), TcpListener::bind("127.0.0.1:0").await?);
    let url = format!("http://{}/chats/c/events", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app(store.clone())).into_future());
    let (mut seen, _) = Client(request(&url, None).await?, Vec::new()).event().await?;

    let item = store.enqueue_event(&caller()?, "chat", "c", "k", "hi").await?.into_inner();
    let handler = async |job: Job<MemoryStore>| {
        job.stream().text(TEXT).await?;
        job.stream().data(json!({"tool": "search"})).await?;
        Ok(Turn::new())
    };
    Worker::inbound(store.clone(), "chat".parse()?, handler).drain().await?;

    let (mut offsets, whose) = (Vec::new(), json!({"item": item, "run": item, "queue": "chat"}));
    for mut expected in [
        json!({"type": "start"}),
        json!({"type": "text", "value": TEXT}),
        json!({"type": "data", "value": {"tool": "search"}}),
        json!({"type": "end", "value": "done"}),
    ] {
        let mut client = Client(request(&url, Some(&seen)).await?, Vec::new());
        client.event().await?;
        let (id, event) = client.event().await?;
        expected["offset"] = id.clone().into();
        expected["is_child"] = false.into();
        ["item", "run", "queue"].iter().for_each(|name| expected[name] = whose[name].clone());
        assert_eq!(event, expected);
        offsets.push(id.clone());
        seen = id;
    }

    store.purge_crumbs(Purge::new(&caller()?, Timestamp::MAX)).await?;
    assert_eq!(request(&url, Some(&offsets[1])).await?.status(), 410);
    assert_eq!(request(&url, Some("seven")).await?.status(), 400);
    Ok(())
}
