//! Sends prepared bytes, so that the load generator takes little of the machine.

use std::{io::Write, net::SocketAddr, time::Duration};

use bytes::Bytes;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use tokio::{net::TcpStream, time::sleep};
use tonic::{Code, Status};

use super::server::Ports;

/// Shorter than the delay that servers ask for, which keeps them under pressure.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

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

enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

/// One connection with one request at a time, as an SDK has.
pub struct Client {
    ports: Ports,
    wire: Wire,
    connection: Connection,
    head: Request<()>,
    /// How often the server said to try again.
    pub refusals: u64,
}

impl Client {
    pub async fn connect(ports: Ports, wire: Wire) -> Self {
        let (connection, head) = if let Wire::Grpc | Wire::GrpcGzip = wire {
            let (sender, driver) = http2::handshake(TokioExecutor::new(), dial(ports.grpc).await).await.unwrap();
            tokio::spawn(driver);
            let uri = format!("http://{}/opentelemetry.proto.collector.trace.v1.TraceService/Export", ports.grpc);
            let head = Request::post(uri).header("content-type", "application/grpc").header("te", "trailers");
            (
                Connection::Http2(sender),
                if wire == Wire::GrpcGzip { head.header("grpc-encoding", "gzip") } else { head },
            )
        } else {
            let media_type = if wire == Wire::Json { "application/json" } else { "application/x-protobuf" };
            let head = Request::post("/v1/traces").header("host", "localhost").header("content-type", media_type);
            (Connection::Http1(dial_http1(ports.http).await), head)
        };
        Self { ports, wire, connection, head: head.body(()).unwrap(), refusals: 0 }
    }

    /// Sends until the server accepts. Any refusal but one for overload is a failure of the run.
    pub async fn export(&mut self, body: &Bytes) {
        // Servers close connections that have been idle for long.
        let is_closed = match &self.connection {
            Connection::Http1(sender) => sender.is_closed(),
            Connection::Http2(sender) => sender.is_closed(),
        };
        if is_closed {
            self.connection = Self::connect(self.ports, self.wire).await.connection;
        }
        loop {
            let request = self.head.clone().map(|()| Full::new(body.clone()));
            let response = match &mut self.connection {
                Connection::Http1(sender) => {
                    sender.ready().await.unwrap();
                    sender.send_request(request).await
                }
                Connection::Http2(sender) => sender.send_request(request).await,
            };
            let (head, answer) = response.unwrap().into_parts();
            let answer = answer.collect().await.unwrap();
            let grpc = Status::from_header_map(answer.trailers().unwrap_or(&head.headers));
            match (head.status, grpc.as_ref().map(Status::code)) {
                (StatusCode::OK, None | Some(Code::Ok)) => return,
                (StatusCode::SERVICE_UNAVAILABLE, _) | (_, Some(Code::Unavailable)) => self.refusals += 1,
                (status, _) => panic!("an export failed: {status} {grpc:?} {:?}", answer.to_bytes()),
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}

pub async fn get(address: SocketAddr, path: &str) -> Bytes {
    let request = Request::get(path).header("host", "localhost").body(Full::default()).unwrap();
    let response = dial_http1(address).await.send_request(request).await.unwrap();
    assert_eq!(response.status(), StatusCode::OK);
    response.collect().await.unwrap().to_bytes()
}

async fn dial(address: SocketAddr) -> TokioIo<TcpStream> {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    TokioIo::new(stream)
}

async fn dial_http1(address: SocketAddr) -> http1::SendRequest<Full<Bytes>> {
    let (sender, driver) = http1::handshake(dial(address).await).await.unwrap();
    tokio::spawn(driver);
    sender
}
