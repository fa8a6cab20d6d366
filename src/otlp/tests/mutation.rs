//! A quick, seeded stand-in for the targets in `fuzz/`.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::otlp::json::to_protobuf;

const ROUNDS: usize = 10_000;

pub fn sample() -> Request {
    let list = common::ArrayValue { values: vec![text("", "stop").value.unwrap(), common::AnyValue::default()] };
    let event = proto::span::Event { attributes: vec![text("exception.type", "Timeout 😀")], ..Default::default() };
    let attributes = vec![attribute("model", Any::ArrayValue(list)), attribute("tokens", Any::DoubleValue(0.5))];
    request("shop", [span(1), proto::Span { events: vec![event], attributes, ..span(2) }])
}

/// Copies of `original` with a few bytes changed, inserted, repeated or removed.
pub fn mutants(original: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    const PIECES: [&[u8]; 10] = [b"\\ud83d", b"\\", b"\"", b"null", b"[", b"{}", b"1e999", b"-", b"\n{", &[0xff; 11]];
    let mut random = StdRng::seed_from_u64(1);
    (0..count).map(move |_| {
        let mut bytes = original.to_vec();
        for _ in 0..random.random_range(1..4) {
            let [at, from] = [bytes.len(), original.len()].map(|length| random.random_range(0..=length));
            let short = |start: usize, length: usize| start..length.min(start + 1 + from % 12);
            let (place, piece) = match random.random_range(0..8) {
                0 => (at..at, PIECES[from % PIECES.len()].to_vec()),
                1 => (at..at, original[short(from, original.len())].to_vec()),
                2 => (short(at, bytes.len()), Vec::new()),
                _ => (at..bytes.len().min(at + 1), vec![random.random()]),
            };
            bytes.splice(place, piece);
        }
        bytes
    })
}

#[test]
fn the_walk_accounts_for_every_span_of_any_damaged_request_that_prost_accepts() {
    let mut compared = 0;
    for bytes in mutants(&sample().encode_to_vec(), ROUNDS) {
        let walked = decode(&bytes, &keys(), &mut Vec::new());
        // Only prost reads groups, which no version of OTLP has had.
        if let (Ok(request), Ok(decoded)) = (Request::decode(&bytes[..]), &walked) {
            let spans = request.resource_spans.iter().flat_map(|it| &it.scope_spans).flat_map(|it| &it.spans);
            assert_eq!(decoded.spans + decoded.rejected, spans.count() as u64);
            compared += 1;
        } else if Request::decode(&bytes[..]).is_ok() {
            assert_eq!(walked, Err(DecodeError::BadTag));
        }
    }
    assert!(compared > ROUNDS / 20, "{compared}");
}

#[test]
fn damaged_json_is_refused_or_becomes_protobuf_that_prost_accepts() {
    let mut accepted = 0;
    for json in mutants(to_json(&sample(), Spelling::Otlp).as_bytes(), ROUNDS) {
        let (mut whole, mut lean) = (Vec::new(), Vec::new());
        if to_protobuf(&json, None, &mut whole).is_ok() {
            Request::decode(&whole[..]).unwrap();
            to_protobuf(&json, Some(&keys()), &mut lean).unwrap();
            let kept = see(&lean).0;
            assert!(see(&whole).0.iter().all(|span| kept.contains(span)), "{}", lossy(&json));
            accepted += 1;
        }
    }
    assert!(accepted > ROUNDS / 20, "{accepted}");
}
