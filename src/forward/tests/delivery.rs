use opentelemetry_proto::tonic::collector::trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::*;
use crate::otlp::tests::{Message, request, see, span, text};

const ROOMY: usize = 16 << 20;

fn spans(ids: impl IntoIterator<Item = u64>) -> Vec<u8> {
    request("shop", ids.into_iter().map(span)).encode_to_vec()
}

fn send(forwarder: &Forwarder, request: Vec<u8>) {
    let count = see(&request).1.spans;
    forwarder.try_reserve(request.len()).unwrap().send(request, count);
}

fn accept(protocol: Protocol, rejected_spans: i64) -> Response<Bytes> {
    let partial_success = Some(ExportTracePartialSuccess { rejected_spans, error_message: String::new() });
    let message = ExportTraceServiceResponse { partial_success }.encode_to_vec();
    let prefix = if protocol == Protocol::Grpc { vec![0, 0, 0, 0, message.len() as u8] } else { Vec::new() };
    Response::new([prefix, message].concat().into())
}

fn http_status(code: u16, header: (&str, &str)) -> Response<Bytes> {
    Response::builder().status(code).header(header.0, header.1).body(Bytes::new()).unwrap()
}

/// Sent, rejected and failed spans, as a scrape shows them.
fn outcomes(forwarder: &Forwarder) -> [u64; 3] {
    let (mut registry, mut scrape) = (Registry::default(), String::new());
    forwarder.register(&mut registry);
    prometheus_client::encoding::text::encode(&mut scrape, &registry).unwrap();
    assert!(scrape.contains(&format!("\nagent_exporter_forward_queue_bytes {}\n", forwarder.bytes())));
    ["sent", "rejected", "failed"].map(|outcome| {
        let series = format!("agent_exporter_forwarded_spans_total{{outcome=\"{outcome}\"}} ");
        scrape.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
    })
}

async fn settled(forwarder: &Forwarder) -> [u64; 3] {
    forwarder.shutdown(PATIENCE).await;
    assert_eq!(forwarder.bytes(), 0);
    outcomes(forwarder)
}

#[tokio::test]
async fn spans_arrive_with_their_headers_in_every_protocol_and_compression() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}Authorization: Bearer a:b\r\n\r\nX-Scope-OrgID:team\n").unwrap();
    for (protocol, path) in [(Protocol::Http, "/v1/traces"), (Protocol::Grpc, "TraceService/Export")] {
        for compression in [Compression::None, Compression::Gzip, Compression::Zstd] {
            let mut mock = Mock::start(protocol, move |_| accept(protocol, 0)).await;
            (mock.settings.compression, mock.settings.headers_file) = (compression, Some(file.path().into()));
            let forwarder = mock.forwarder(ROOMY);
            assert_eq!(outcomes(&forwarder), [0, 0, 0]);
            send(&forwarder, spans(1..=3));
            assert_eq!(settled(&forwarder).await, [3, 0, 0]);
            let [got] = &mock.received()[..] else { panic!("one request was sent") };
            assert!(got.path.ends_with(path) && got.protobuf == spans(1..=3));
            assert!(got.headers["authorization"] == "Bearer a:b" && got.headers["x-scope-orgid"] == "team");
        }
    }
}

#[tokio::test]
async fn a_partial_success_is_counted_and_not_repeated() {
    for (protocol, claimed, expected) in
        [(Protocol::Http, 2, [1, 2, 0]), (Protocol::Grpc, 2, [1, 2, 0]), (Protocol::Http, 99, [0, 3, 0])]
    {
        let mock = Mock::start(protocol, move |_| accept(protocol, claimed)).await;
        let forwarder = mock.forwarder(ROOMY);
        send(&forwarder, spans(1..=3));
        assert_eq!((settled(&forwarder).await, mock.received().len()), (expected, 1));
    }
}

/// What becomes of a span whose first attempt gets this answer, and how many attempts it takes.
async fn after(protocol: Protocol, first: Response<Bytes>) -> ([u64; 3], usize) {
    let mock = Mock::start(protocol, move |all| if all.len() == 1 { first.clone() } else { accept(protocol, 0) }).await;
    let forwarder = mock.forwarder(ROOMY);
    send(&forwarder, spans([1]));
    (settled(&forwarder).await, mock.received().len())
}

const RETRIED: ([u64; 3], usize) = ([1, 0, 0], 2);
const REJECTED: ([u64; 3], usize) = ([0, 1, 0], 1);
const GIVEN_UP: ([u64; 3], usize) = ([0, 0, 1], 1);

#[tokio::test]
async fn http_is_retried_as_the_specification_says() {
    for (code, header, expected) in [
        (429, ("retry-after", "0"), RETRIED),
        (502, ("retry-after", "soon"), RETRIED),
        (503, ("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), RETRIED),
        (503, ("retry-after", "3600"), GIVEN_UP),
        (504, ("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), GIVEN_UP),
        (400, ("retry-after", "0"), REJECTED),
        (500, ("retry-after", "0"), REJECTED),
        (302, ("location", "/login"), REJECTED),
        (200, ("content-type", "text/html; charset=utf-8"), REJECTED),
    ] {
        assert_eq!(after(Protocol::Http, http_status(code, header)).await, expected, "{code} {header:?}");
    }
}

#[tokio::test]
async fn grpc_is_retried_as_the_specification_says() {
    for (code, delay, expected) in [
        (Code::Unavailable, None, RETRIED),
        (Code::Unavailable, Some(3600), GIVEN_UP),
        (Code::ResourceExhausted, Some(0), RETRIED),
        (Code::ResourceExhausted, None, REJECTED),
        (Code::Unauthenticated, None, REJECTED),
    ] {
        let details = delay.map(|seconds| ErrorDetails::with_retry_info(Some(Duration::from_secs(seconds))));
        let status = Status::with_error_details(code, "no", details.unwrap_or_default());
        assert_eq!(after(Protocol::Grpc, status.into_http()).await, expected, "{code:?}");
    }
    assert_eq!(after(Protocol::Grpc, http_status(200, ("content-type", "text/plain"))).await, REJECTED);
}

#[tokio::test]
async fn roots_travel_together_and_one_that_is_refused_costs_no_other() {
    let has_bad_span = |all: &[Received]| see(&all.last().unwrap().protobuf).0.iter().any(|span| span.ids.1 == 13);
    let answer = move |all: &[Received]| http_status(if has_bad_span(all) { 400 } else { 200 }, ("a", "b"));
    let mock = Mock::start(Protocol::Http, answer).await;
    let forwarder = mock.forwarder(ROOMY);
    (1..=64).for_each(|id| forwarder.release(spans([id]), 1));
    assert_eq!(settled(&forwarder).await, [63, 1, 0]);
    assert_eq!((see(&mock.received()[0].protobuf).1.spans, mock.received().len()), (64, 13));
}

#[tokio::test]
async fn a_request_larger_than_the_queue_gets_through_alone_and_in_parts() {
    let mut mock = Mock::start(Protocol::Grpc, |_| accept(Protocol::Grpc, 0)).await;
    mock.settings.compression = Compression::None;
    let forwarder = mock.forwarder(1 << 20);
    let wordy = |id| otlp::tests::proto::Span { attributes: vec![text("prompt", &"x".repeat(100_000))], ..span(id) };
    let large = batch_of(&request("shop", (1..=50).map(wordy)).encode_to_vec());
    send(&forwarder, large.clone());
    assert!(forwarder.bytes() == large.len() && forwarder.try_reserve(large.len()).is_none());
    assert_eq!(settled(&forwarder).await, [50, 0, 0]);
    let mut ids: Vec<_> = mock.received().iter().flat_map(|got| see(&got.protobuf).0).map(|span| span.ids.1).collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(1..=50));
    assert!(mock.received().iter().all(|got| got.protobuf.len() <= REQUEST_BYTES));
}

#[tokio::test]
async fn a_dead_backend_holds_senders_back_and_every_span_is_accounted_for() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings =
        Settings { endpoint: Some(format!("http://{}", silent.local_addr().unwrap())), ..Settings::default() };
    let (forwarder, one) = (Forwarder::start(&settings, 10_000).unwrap().unwrap(), spans([1]));
    drop(forwarder.try_reserve(5000));
    assert_eq!(forwarder.bytes(), 0);
    let accepted =
        std::iter::from_fn(|| forwarder.try_reserve(one.len())).map(|room| room.send(one.clone(), 1)).count();
    assert!(accepted > 20 && forwarder.bytes() <= 10_000, "{accepted}");
    (0..100).for_each(|_| forwarder.release(one.clone(), 1));
    assert_eq!(outcomes(&forwarder), [0, 0, 0]);
    forwarder.shutdown(Duration::from_millis(10)).await;
    forwarder.release(one, 1);
    assert!(forwarder.try_reserve(1).is_none());
    assert_eq!(settled(&forwarder).await, [0, 0, accepted as u64 + 101]);
}

#[tokio::test(start_paused = true)]
async fn a_backend_that_stays_down_is_given_up_on_in_either_protocol() {
    for protocol in [Protocol::Http, Protocol::Grpc] {
        let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = Some(format!("http://{}", silent.local_addr().unwrap()));
        let forwarder =
            Forwarder::start(&Settings { endpoint, protocol, ..Settings::default() }, ROOMY).unwrap().unwrap();
        send(&forwarder, spans([1]));
        tokio::time::sleep(Duration::from_secs(280)).await;
        assert!(!forwarder.has_given_up() && outcomes(&forwarder) == [0, 0, 0]);
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert!(forwarder.has_given_up() && outcomes(&forwarder) == [0, 0, 1]);
    }
}
