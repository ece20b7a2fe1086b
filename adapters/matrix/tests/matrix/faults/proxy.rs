//! Stands between the processes and their server, to cut connections at the worst moment: the
//! server has acted, and its answer never arrives.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

pub struct Proxy {
    /// The server's URL, by way of the proxy.
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// None while the server is down, since its port may then be anyone's.
    server: Option<String>,
    owed: usize,
    made: usize,
}

impl Proxy {
    /// It lasts as long as the test's runtime.
    pub async fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut url = Url::parse(server).unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        if url.scheme() != "postgres" {
            // Or mysql_async would move to the server's Unix socket.
            url.query_pairs_mut().append_pair("prefer_socket", "false");
        }
        let proxy = Self { url: url.into(), state: Arc::default() };
        proxy.lead_to(Some(server));
        let state = proxy.state.clone();
        tokio::spawn(async move {
            loop {
                tokio::spawn(relay(listener.accept().await.unwrap().0, state.clone()));
            }
        });
        proxy
    }

    pub fn lead_to(&self, server: Option<&str>) {
        self.state.lock().unwrap().server = server.map(|server| {
            let url = Url::parse(server).unwrap();
            format!("{}:{}", url.host().unwrap(), url.port().unwrap_or(3306))
        });
    }

    /// Cuts `count` connections, each in place of one of the next answers.
    pub fn cut(&self, count: usize) {
        self.state.lock().unwrap().owed += count;
    }

    pub fn cuts_owed(&self) -> usize {
        self.state.lock().unwrap().owed
    }

    pub fn cuts_made(&self) -> usize {
        self.state.lock().unwrap().made
    }
}

impl State {
    fn swallows(&mut self) -> bool {
        let cut = usize::from(self.owed > 0 && fastrand::u8(..8) == 0);
        (self.owed, self.made) = (self.owed - cut, self.made + cut);
        cut > 0
    }
}

async fn relay(mut client: TcpStream, state: Arc<Mutex<State>>) -> io::Result<()> {
    let address = state.lock().unwrap().server.clone();
    let mut server = TcpStream::connect(address.ok_or(io::ErrorKind::NotConnected)?).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let answers = async {
        let mut buffer = vec![0; 16 << 10];
        loop {
            let length = from_server.read(&mut buffer).await?;
            if length == 0 || state.lock().unwrap().swallows() {
                return Ok(());
            }
            to_client.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        ended = tokio::io::copy(&mut from_client, &mut to_server) => ended.map(drop),
        ended = answers => ended,
    }
}
