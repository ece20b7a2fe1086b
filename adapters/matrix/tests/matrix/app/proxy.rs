//! A TCP relay in front of a test server, which can take it away without touching it.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub struct Proxy {
    /// The server's URL, through the proxy.
    pub url: String,
    up: watch::Sender<bool>,
    /// Each connection holds a clone.
    open: Arc<()>,
    listening: JoinHandle<()>,
}

impl Proxy {
    pub async fn before(url: &str) -> Self {
        let server = url.rsplit_once('@').unwrap().1.split('/').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replacen(&server, &listener.local_addr().unwrap().to_string(), 1);
        let (up, open) = (watch::Sender::new(true), Arc::new(()));
        let (state, counter) = (up.subscribe(), Arc::downgrade(&open));
        let listening = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut state, server, open) = (state.clone(), server.clone(), counter.upgrade());
                tokio::spawn(async move {
                    let _open = open;
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|up| !up) => {}
                        _ = relay(client, server) => {}
                    }
                });
            }
        });
        Self { url, up, open, listening }
    }

    /// Cuts every connection, now and until [`restore`](Self::restore).
    pub async fn cut(&self) {
        self.up.send_replace(false);
        self.await_no_connections().await;
    }

    pub fn restore(&self) {
        self.up.send_replace(true);
    }

    pub fn connections(&self) -> usize {
        Arc::strong_count(&self.open) - 1
    }

    pub async fn await_no_connections(&self) {
        for _ in 0..3_000 {
            if self.connections() == 0 {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("{} connections stay open", self.connections());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

async fn relay(mut client: TcpStream, server: String) -> std::io::Result<(u64, u64)> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await
}
