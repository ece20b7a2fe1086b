use storewright::Feature;
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::{Options, SeaOrmStore};

use super::*;

const TEXT: [&str; 7] = ["Zü", "", " rich", "\n\ndata: x\r\n", "😀", "e", "\u{301} "];

/// One connection to the events of the run `r`.
struct Client(reqwest::Response, Vec<u8>);

async fn serve(hub: &Hub) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/runs/r", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app(hub.clone())).into_future());
    Ok(url)
}

/// Publishes the deltas with these numbers, and the end of the run after the last.
async fn publish(hub: &Hub, sequences: std::ops::RangeInclusive<usize>) -> Result {
    let crumb = |sequence: usize| match TEXT.get(sequence - 1) {
        Some(text) => NewCrumb::delta(sequence as u64, "text".parse()?, *text),
        None => Ok(NewCrumb::new(sequence as u64, DONE.parse()?, Json::new(())?)),
    };
    let crumbs = sequences.map(crumb).collect::<storewright::Result<Vec<_>>>()?;
    hub.publish(
        &Owner::user("another")?,
        &"r".parse()?,
        [NewCrumb::delta(5, "text".parse()?, "theirs")?],
    )
    .await?;
    Ok(hub.publish(&caller()?, &"r".parse()?, crumbs).await?)
}

impl Client {
    async fn connect(url: &str, seen: Option<&str>) -> Result<Self> {
        #[allow(deprecated, reason = "reqwest wants a provider, even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let request = reqwest::Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(60))
            .build()?
            .get(url);
        let request =
            seen.into_iter().fold(request, |request, id| request.header("Last-Event-ID", id));
        Ok(Self(request.send().await?.error_for_status()?, Vec::new()))
    }

    /// The next event's id, and its text unless it is the end.
    async fn event(&mut self) -> Result<(String, Option<String>)> {
        loop {
            if let Some(end) = self.1.windows(2).position(|pair| pair == b"\n\n") {
                let event = String::from_utf8(self.1.drain(..end + 2).collect())?;
                let field = |name| {
                    event
                        .lines()
                        .find_map(|line| line.strip_prefix(name))
                        .ok_or("a field is missing")
                };
                let (_, text): (String, _) = serde_json::from_str(field("data: ")?)?;
                return Ok((field("id: ")?.to_owned(), text));
            }
            self.1.extend(self.0.chunk().await?.ok_or("the stream ended")?);
        }
    }
}

#[tokio::test]
async fn a_client_that_reconnects_after_every_delta_gets_the_exact_text() -> Result {
    let scratch = Scratch::new(Server::Sqlite).await;
    let log =
        SeaOrmStore::with_options(scratch.db.clone(), Options::new().enable(Feature::Crumbs))?;
    log.migrate().await?;
    let hub = Hub::new(Some(Arc::new(log)));
    let (url, mut seen, mut received) = (serve(&hub).await?, None, Vec::new());
    publish(&hub, 1..=4).await?;
    loop {
        let mut client = Client::connect(&url, seen.as_deref()).await?;
        if received.len() == 4 {
            publish(&hub, 5..=8).await?;
        }
        let (id, Some(text)) = client.event().await? else { break };
        received.push(text);
        seen = Some(id);
    }
    assert_eq!(received, TEXT);
    assert_eq!(Client::connect(&url, Some("8")).await?.0.status(), 204);
    assert!(Client::connect(&url, Some("last")).await.is_err());
    Ok(())
}

#[tokio::test]
async fn without_a_log_only_the_live_tail_is_served() -> Result {
    let hub = Hub::new(None);
    let url = serve(&hub).await?;
    publish(&hub, 1..=4).await?;
    let (mut client, mut received) = (Client::connect(&url, Some("1")).await?, Vec::new());
    publish(&hub, 5..=8).await?;
    while let (_, Some(text)) = client.event().await? {
        received.push(text);
    }
    assert_eq!(received, TEXT[4..]);
    Ok(())
}
