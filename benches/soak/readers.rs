//! People who open the largest pages there are, and clients that ask and then read nothing.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use tokio::{io::AsyncWriteExt, net::TcpStream, task::JoinSet, time::sleep};

use crate::common::client::{Connection, Failure};

const READERS: usize = 8;
const PAUSE: Duration = Duration::from_secs(20);
const STALLED: usize = 100;

/// How many pages have been read to their end.
pub static PAGES_READ: AtomicU64 = AtomicU64::new(0);

/// They go on until the set is dropped.
pub fn start(web: SocketAddr) -> JoinSet<()> {
    let mut readers: JoinSet<()> = (0..READERS).map(|number| read_pages(web, number)).collect();
    readers.spawn(stall(web));
    readers
}

async fn read_pages(web: SocketAddr, number: usize) {
    let path = ["/traces/1", "/api/v1/traces/1", "/traces/ffffffffffffffffffffffffffffffff", "/"][number % 4];
    loop {
        sleep(PAUSE).await;
        // It fails until the first large turn is there, and during restarts.
        let read = async { Connection::http1(web).await?.get(path, &[("accept-encoding", "gzip")]).await };
        PAGES_READ.fetch_add(read.await.is_ok().into(), Relaxed);
    }
}

async fn stall(web: SocketAddr) {
    let mut open = VecDeque::new();
    for round in 0_u64.. {
        sleep(Duration::from_secs(2)).await;
        let path = if round.is_multiple_of(10) { "/api/v1/traces/1" } else { "/metrics" };
        let ask = async {
            let mut stream = TcpStream::connect(web).await?;
            stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).await?;
            Ok::<_, Failure>(stream)
        };
        open.extend(ask.await.ok());
        open.drain(..open.len().saturating_sub(STALLED));
    }
}
