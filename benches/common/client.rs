//! Sends prepared bytes, so that the load generator takes little of the machine.

use std::{
    error::Error,
    io::{self, Write},
    net::SocketAddr,
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::Incoming,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep},
};
use tonic::{Code, Status};

use super::server::Ports;

/// Shorter than the delay that servers ask for, which keeps them under pressure.
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_RESTART: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Wire {
    #[strum(to_string = "gRPC")]
    Grpc,
    #[strum(to_string = "gRPC, gzip")]
    GrpcGzip,
    #[strum(to_string = "HTTP protobuf")]
    Protobuf,
    #[strum(to_string = "HTTP JSON")]
    Json,
}

impl Wire {
    pub fn encode(self, protobuf: Vec<u8>) -> Bytes {
        let frame = |flag: u8, message: &[u8]| [&[flag][..], &(message.len() as u32).to_be_bytes(), message].concat();
        Bytes::from(match self {
            Self::Grpc => frame(0, &protobuf),
            Self::GrpcGzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                gzip.write_all(&protobuf).unwrap();
                frame(1, &gzip.finish().unwrap())
            }
            Self::Protobuf => protobuf,
            Self::Json => serde_json::to_vec(&ExportTraceServiceRequest::decode(&protobuf[..]).unwrap()).unwrap(),
        })
    }
}

pub type Failure = Box<dyn Error + Send + Sync>;

pub enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

/// One connection with one request at a time, as an SDK has.
pub struct Client {
    ports: Ports,
    wire: Wire,
    connection: Option<Connection>,
    head: Request<()>,
    /// How often the server said to try again.
    pub refusals: u64,
    /// How long it waits before it does.
    pub pause: Duration,
}

impl Client {
    pub async fn connect(ports: Ports, wire: Wire) -> Self {
        let head = if let Wire::Grpc | Wire::GrpcGzip = wire {
            let uri = format!("http://{}/opentelemetry.proto.collector.trace.v1.TraceService/Export", ports.grpc);
            let head = Request::post(uri).header("content-type", "application/grpc").header("te", "trailers");
            if wire == Wire::GrpcGzip { head.header("grpc-encoding", "gzip") } else { head }
        } else {
            let media_type = if wire == Wire::Json { "application/json" } else { "application/x-protobuf" };
            Request::post("/v1/traces").header("host", "localhost").header("content-type", media_type)
        };
        Self {
            ports,
            wire,
            connection: Connection::open(ports, wire).await.ok(),
            head: head.body(()).unwrap(),
            refusals: 0,
            pause: RETRY_PAUSE,
        }
    }

    /// Sends until the server accepts, across its restarts. Any refusal but one for overload is a failure of the run.
    pub async fn export(&mut self, body: &Bytes) {
        let mut answered = Instant::now();
        loop {
            match self.attempt(body).await {
                Ok(true) => return,
                Ok(false) => (self.refusals, answered) = (self.refusals + 1, Instant::now()),
                Err(cause) => assert!(answered.elapsed() < LONGEST_RESTART, "the server does not answer: {cause}"),
            }
            sleep(self.pause).await;
        }
    }

    /// Returns whether the server accepted. A connection that fails is dropped.
    async fn attempt(&mut self, body: &Bytes) -> Result<bool, Failure> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(self.ports, self.wire).await?,
        };
        let (head, answer) = connection.send(self.head.clone().map(|()| Full::new(body.clone()))).await?.into_parts();
        let answer = answer.collect().await?;
        self.connection = Some(connection);
        let grpc = Status::from_header_map(answer.trailers().unwrap_or(&head.headers));
        match (head.status, grpc.as_ref().map(Status::code)) {
            (StatusCode::OK, None | Some(Code::Ok)) => Ok(true),
            (StatusCode::SERVICE_UNAVAILABLE, _) | (_, Some(Code::Unavailable)) => Ok(false),
            (status, _) => panic!("an export failed: {status} {grpc:?} {:?}", answer.to_bytes()),
        }
    }
}

impl Connection {
    async fn open(ports: Ports, wire: Wire) -> Result<Self, Failure> {
        if let Wire::Protobuf | Wire::Json = wire {
            return Self::http1(ports.http).await;
        }
        let (sender, driver) = http2::handshake(TokioExecutor::new(), dial(ports.grpc).await?).await?;
        tokio::spawn(driver);
        Ok(Self::Http2(sender))
    }

    pub async fn http1(address: SocketAddr) -> Result<Self, Failure> {
        let (sender, driver) = http1::handshake(dial(address).await?).await?;
        tokio::spawn(driver);
        Ok(Self::Http1(sender))
    }

    async fn send(&mut self, request: Request<Full<Bytes>>) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Self::Http2(sender) => sender.send_request(request).await,
        }
    }

    pub async fn get(&mut self, path: &str, headers: &[(&str, &str)]) -> Result<Bytes, Failure> {
        let request = Request::get(path).header("host", "localhost");
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let response = self.send(request.body(Full::default())?).await?;
        match response.status() {
            StatusCode::OK => Ok(response.collect().await?.to_bytes()),
            status => Err(status.to_string().into()),
        }
    }
}

pub async fn get(address: SocketAddr, path: &str) -> Bytes {
    Connection::http1(address).await.unwrap().get(path, &[]).await.unwrap()
}

async fn dial(address: SocketAddr) -> io::Result<TokioIo<TcpStream>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(TokioIo::new(stream))
}
