//! Accepts connections and serves HTTP/1.1 and HTTP/2 on them, within limits.

use std::{
    convert::Infallible,
    future::poll_fn,
    io,
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto::Builder,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::Semaphore,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Guard, Handler, Hangup, Listeners, guard::Entry};

/// What an HTTP/2 request may send before its handler reads any of it.
pub const STREAM_WINDOW: u32 = 512 << 10;
/// Many streams' worth, so that requests waiting for memory do not stall the others on their connection.
const CONNECTION_WINDOW: u32 = 16 * STREAM_WINDOW;
const MAX_STREAMS: u32 = 128;
/// An open connection keeps a buffer of up to this size. Larger ones would save system calls and cost memory.
const READ_BUFFER: u32 = 64 << 10;
/// Once a port has this many connections, further ones get the smaller buffer. Each of a crowd sends little.
const CROWD: usize = 64;
const CROWDED_READ_BUFFER: u32 = 16 << 10;
/// The most that a connection is taken to need.
pub const CONNECTION_BYTES: usize = connection_bytes(READ_BUFFER);
/// Connections past the limit that are kept just long enough to be told so. Further ones are closed unanswered.
const MAX_TURNED_AWAY: usize = 64;
/// For the TLS handshake, and then for the first request's headers.
const GREETING: Duration = Duration::from_secs(10);
/// A connection that begins no request in a whole period is closed. Longer than usual scrape and batch intervals.
const IDLE_PERIOD: Duration = Duration::from_secs(90);
/// How long a closing connection may go on with its requests.
const DRAIN: Duration = Duration::from_secs(5);
/// Accepting fails while the process is out of file descriptors, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

/// Serves until `shutdown`, then stops listening and lets the requests under way finish.
pub async fn serve(listeners: Listeners, handler: impl Handler, guard: Guard, shutdown: CancellationToken) {
    let to_loopback = listeners.local_addr().ip().to_canonical().is_loopback();
    let places = Arc::new(Semaphore::new(guard.max_connections as usize));
    let turned_away = Arc::new(Semaphore::new(MAX_TURNED_AWAY));
    let port = Arc::new(Port { handler, guard, shutdown });
    let mut connections = JoinSet::new();
    loop {
        let (stream, peer) = tokio::select! {
            accepted = accept(&listeners) => accepted,
            Some(_) = connections.join_next() => continue,
            () = port.shutdown.cancelled() => break,
        };
        let place = places.clone().try_acquire_owned();
        let entry = Entry { peer, to_loopback, over_limit: place.is_err() };
        let Ok(place) = place.or_else(|_| turned_away.clone().try_acquire_owned()) else { continue };
        let (port, read_buffer) =
            (port.clone(), if connections.len() < CROWD { READ_BUFFER } else { CROWDED_READ_BUFFER });
        connections.spawn(async move {
            if let Err(cause) = port.connect(stream, entry, read_buffer).await {
                tracing::debug!(%cause, "a connection failed");
            }
            drop(place);
        });
    }
    drop(listeners);
    while connections.join_next().await.is_some() {}
}

/// An estimate of a busy connection's memory: the buffer being read, the one before it, and the write buffer.
const fn connection_bytes(read_buffer: u32) -> usize {
    2 * read_buffer as usize + (32 << 10)
}

fn http(read_buffer: u32) -> Builder<TokioExecutor> {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().max_buf_size(read_buffer as usize);
    http.http2()
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_concurrent_streams(MAX_STREAMS)
        .max_frame_size(read_buffer)
        .max_header_list_size(READ_BUFFER);
    http
}

async fn accept(listeners: &Listeners) -> (TcpStream, SocketAddr) {
    loop {
        let accepted = poll_fn(|context| {
            let mut polls = listeners.sockets.iter().map(|socket| socket.poll_accept(context));
            polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
        });
        match accepted.await {
            Ok(accepted) => return accepted,
            Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(cause) => {
                tracing::warn!(address = %listeners.local_addr(), %cause, "cannot accept connections");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

struct Port<H> {
    handler: H,
    guard: Guard,
    shutdown: CancellationToken,
}

/// What the requests of one connection share.
struct Connection<H> {
    port: Arc<Port<H>>,
    used: AtomicBool,
    closing: CancellationToken,
    hangup: Hangup,
}

impl<H: Handler> Port<H> {
    async fn connect(self: Arc<Self>, stream: TcpStream, entry: Entry, read_buffer: u32) -> io::Result<()> {
        let _open = self.handler.connected(connection_bytes(read_buffer));
        stream.set_nodelay(true)?;
        let Some(tls) = &self.guard.tls else { return self.converse(stream, entry, read_buffer).await };
        match self.shutdown.run_until_cancelled(timeout(GREETING, tls.accept(stream))).await {
            Some(stream) => self.converse(stream??, entry, read_buffer).await,
            None => Ok(()),
        }
    }

    async fn converse<S>(self: &Arc<Self>, stream: S, entry: Entry, read_buffer: u32) -> io::Result<()>
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let closing = self.shutdown.child_token();
        let shared = Arc::new(Connection {
            port: self.clone(),
            used: AtomicBool::new(false),
            closing,
            hangup: Hangup::default(),
        });
        let service = service_fn(|request| {
            shared.used.store(true, Relaxed);
            let shared = shared.clone();
            async move {
                if entry.over_limit {
                    shared.closing.cancel();
                }
                let Port { handler, guard, .. } = &*shared.port;
                Ok::<_, Infallible>(match guard.check(&request, entry) {
                    Ok(()) => handler.answer(request, entry.peer, &shared.hangup).await,
                    Err(denial) => handler.deny(request, denial),
                })
            }
        });
        // One timer for the connection, rather than one for each request, also catches headers that never end.
        let unused = async {
            sleep(GREETING).await;
            while shared.used.swap(false, Relaxed) {
                sleep(IDLE_PERIOD).await;
            }
        };
        let http = http(read_buffer);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            ended = connection.as_mut() => return ended.map_err(io::Error::other),
            () = shared.hangup.0.cancelled() => return Ok(()),
            _ = shared.closing.run_until_cancelled(unused) => connection.as_mut().graceful_shutdown(),
        }
        timeout(DRAIN, connection).await?.map_err(io::Error::other)
    }
}
