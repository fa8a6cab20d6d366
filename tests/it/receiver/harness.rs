//! A receiver on a free port with a sink that records, and clients for it.

use std::{io::Write, net::SocketAddr, sync::Arc};

use agent_latency_exporter::{
    net::{self, Access, Handler},
    otlp::{self, Decoded, Keys},
    receive::{Receiver, Refusal, Settings, Sink},
};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use opentelemetry_proto::tonic::{
    collector::trace::v1::{ExportTraceServiceRequest, trace_service_client::TraceServiceClient},
    trace::v1::{ResourceSpans, ScopeSpans, Span},
};
use parking_lot::Mutex;
use prometheus_client::{encoding::text, registry::Registry};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::{RwLock, watch},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

pub const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");
pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const MIB: usize = 1 << 20;

#[derive(Default)]
pub struct Recorder {
    /// The names of the spans taken.
    pub names: Mutex<Vec<String>>,
    pub refuse_next: Mutex<Option<Refusal>>,
    /// Exports wait while a test holds this for writing.
    pub gate: RwLock<()>,
    /// How many exports have reached the gate.
    pub arrived: watch::Sender<usize>,
}

struct Names<'a>(&'a mut Vec<String>);

impl otlp::Visitor for Names<'_> {
    fn resource(&mut self, _: &otlp::Resource<'_>) {}
    fn scope(&mut self, _: &otlp::Scope<'_>) {}
    fn span(&mut self, span: &otlp::Span<'_>) {
        self.0.push(String::from_utf8_lossy(span.name).into());
    }
}

impl Sink for Recorder {
    fn keys(&self) -> Option<&Keys> {
        None
    }

    async fn export(&self, protobuf: &[u8]) -> Result<Decoded, Refusal> {
        self.arrived.send_modify(|arrived| *arrived += 1);
        let _open = self.gate.read().await;
        match self.refuse_next.lock().take() {
            Some(refusal) => Err(refusal),
            None => Ok(otlp::decode(protobuf, &Keys::default(), &mut Names(&mut self.names.lock()))?),
        }
    }
}

pub struct Port {
    pub address: SocketAddr,
    pub shutdown: CancellationToken,
    pub served: JoinHandle<()>,
}

impl Port {
    pub fn open(address: &str, handler: impl Handler, access: &Access) -> Self {
        let listeners = net::bind(address, "--flag").unwrap();
        let address = SocketAddr::from(([127, 0, 0, 1], listeners.local_addr().port()));
        let shutdown = CancellationToken::new();
        let served = tokio::spawn(net::serve(listeners, handler, access.load("access").unwrap(), shutdown.clone()));
        Self { address, shutdown, served }
    }

    pub async fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address).await.unwrap()
    }

    pub async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Response<Bytes> {
        send(self.connect().await, "GET", path, headers, Vec::new()).await
    }

    pub async fn post(&self, path: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Response<Bytes> {
        send(self.connect().await, "POST", path, headers, body.into()).await
    }

    pub async fn grpc(&self) -> TraceServiceClient<Channel> {
        let channel = Channel::from_shared(format!("http://{}", self.address)).unwrap();
        TraceServiceClient::new(channel.connect().await.unwrap())
    }
}

pub struct Otlp {
    pub port: Port,
    pub sink: Arc<Recorder>,
    pub receiver: Receiver<Recorder>,
}

impl Otlp {
    pub fn start() -> Self {
        Self::with(Settings::default(), 160 * MIB)
    }

    pub fn with(settings: Settings, budget: usize) -> Self {
        let sink = Arc::new(Recorder::default());
        let receiver = Receiver::new(&settings, sink.clone(), budget);
        Self { port: Port::open("localhost:0", receiver.clone(), &settings.access), sink, receiver }
    }

    pub async fn post(&self, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Response<Bytes> {
        self.port.post("/v1/traces", headers, body).await
    }

    pub fn names(&self) -> Vec<String> {
        self.sink.names.lock().clone()
    }

    pub async fn until_arrived(&self, exports: usize) {
        self.sink.arrived.subscribe().wait_for(|&arrived| arrived >= exports).await.unwrap();
    }

    pub fn requests(&self, protocol: &str, result: &str) -> u64 {
        let (mut registry, mut scrape) = (Registry::default(), String::new());
        self.receiver.register(&mut registry);
        text::encode(&mut scrape, &registry).unwrap();
        let series = format!("agent_exporter_requests_total{{protocol=\"{protocol}\",result=\"{result}\"}} ");
        scrape.lines().find_map(|line| line.strip_prefix(&series)).expect("the series exists").parse().unwrap()
    }
}

/// One HTTP/1.1 exchange.
pub async fn send(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: Vec<u8>,
) -> Response<Bytes> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    let request = Request::builder().method(method).uri(path);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let mut request = request.body(Full::<Bytes>::from(body)).unwrap();
    request.headers_mut().entry("host").or_insert("localhost:1234".parse().unwrap());
    let (head, body) = sender.send_request(request).await.unwrap().into_parts();
    Response::from_parts(head, body.collect().await.unwrap().to_bytes())
}

pub fn text(response: &Response<Bytes>) -> String {
    String::from_utf8_lossy(response.body()).into()
}

pub fn span(name: &str) -> Span {
    Span { trace_id: vec![1; 16], span_id: vec![2; 8], name: name.into(), ..Span::default() }
}

pub fn batch(spans: Vec<Span>) -> ExportTraceServiceRequest {
    let scope_spans = vec![ScopeSpans { spans, ..ScopeSpans::default() }];
    ExportTraceServiceRequest { resource_spans: vec![ResourceSpans { scope_spans, ..ResourceSpans::default() }] }
}

pub fn one(name: &str) -> ExportTraceServiceRequest {
    batch(vec![span(name)])
}

/// A request of exactly this many bytes.
pub fn sized(bytes: usize) -> ExportTraceServiceRequest {
    let padded = |padding| batch(vec![Span { trace_state: "x".repeat(padding), ..span("padded") }]);
    let overhead = prost::Message::encoded_len(&padded(bytes)) - bytes;
    let mut paddings = bytes - overhead..bytes;
    paddings.find_map(|n| Some(padded(n)).filter(|request| prost::Message::encoded_len(request) == bytes)).unwrap()
}

pub fn json(name: &str, trace_id: &str) -> String {
    let span = format!(r#"{{"traceId":"{trace_id}","spanId":"0202020202020202","name":"{name}"}}"#);
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{span}]}}]}}]}}"#)
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// Streamed, so that the frame does not declare its size.
pub fn zstd(plain: &[u8]) -> Vec<u8> {
    zstd::encode_all(plain, 1).unwrap()
}
