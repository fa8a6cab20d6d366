use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::otlp::{
    tags::{group, request as request_tags},
    write::Put,
};

fn expected_value(value: &common::AnyValue) -> Option<String> {
    Some(match value.value.as_ref()? {
        Any::StringValue(text) => text.clone(),
        Any::BoolValue(flag) => format!("Bool({flag})"),
        Any::IntValue(number) => format!("Int({number})"),
        Any::DoubleValue(number) => format!("Double({number:?})"),
        Any::ArrayValue(list) => format!("{:?}", list.values.iter().filter_map(expected_value).collect::<Vec<_>>()),
        _ => return None,
    })
}

fn expected_pairs(pairs: &[common::KeyValue], keys: &[&'static str]) -> Vec<(&'static str, String)> {
    let pair = |pair: &common::KeyValue| {
        Some((*keys.iter().find(|key| **key == pair.key)?, expected_value(pair.value.as_ref()?)?))
    };
    pairs.iter().filter_map(pair).collect::<BTreeMap<_, _>>().into_iter().collect()
}

fn expected(scopes: &proto::ResourceSpans, spans: &proto::ScopeSpans, span: &proto::Span) -> Seen {
    let number = |id: &[u8]| id.try_into().map_or(0, u64::from_be_bytes);
    let status = span.status.clone().unwrap_or_default();
    let event = |event: &proto::span::Event| {
        let kind = expected_pairs(&event.attributes, &["exception.type"]).pop().map(|(_, kind)| kind);
        (event.name.clone(), event.time_unix_nano, kind)
    };
    Seen {
        resource: expected_pairs(&scopes.resource.clone().unwrap_or_default().attributes, &WANTED),
        scope: spans.scope.clone().unwrap_or_default().name,
        ids: (span.trace_id[..].try_into().unwrap(), number(&span.span_id), number(&span.parent_span_id)),
        parent_is_remote: [None, Some(false), None, Some(true)][(span.flags >> 8 & 3) as usize],
        name: span.name.clone(),
        kind: [Kind::Internal, Kind::Internal, Kind::Server, Kind::Client, Kind::Producer, Kind::Consumer]
            [span.kind as usize],
        times: (span.start_time_unix_nano, span.end_time_unix_nano),
        status: (status.code() == proto::status::StatusCode::Error, status.message),
        trace_state: span.trace_state.clone(),
        attributes: expected_pairs(&span.attributes, &WANTED),
        events: span.events.iter().map(event).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn the_walk_sees_what_prost_encoded(request in any_request()) {
        let mut all = Vec::new();
        for scopes in &request.resource_spans {
            for spans in &scopes.scope_spans {
                all.extend(spans.spans.iter().map(|span| expected(scopes, spans, span)));
            }
        }
        let (seen, decoded) = see(&request.encode_to_vec());
        prop_assert_eq!((seen, decoded.rejected), (all, 0));
    }

    #[test]
    fn keys_are_found_and_no_others(names in proptest::collection::vec("[ab.]{0,40}", 0..300), other in "[ab.]{0,40}") {
        let mut keys = Keys::default();
        let ids: Vec<_> = names.iter().map(|name| keys.insert(name)).collect();
        for (name, id) in names.iter().zip(&ids) {
            prop_assert_eq!(keys.get(name.as_bytes()), Some(*id));
        }
        prop_assert_eq!(keys.get(other.as_bytes()), names.iter().position(|name| *name == other).map(|at| ids[at]));
    }
}

/// A request of encoded spans, with the resource and the scope after them as the Collector writes it.
fn backwards(spans: &[Vec<u8>]) -> Vec<u8> {
    let model = request("shop", []).resource_spans.remove(0);
    let mut out = Vec::new();
    out.put_message(request_tags::RESOURCE_SPANS, |out| {
        out.put_message(group::MEMBER, |out| {
            spans.iter().for_each(|span| out.put_bytes(group::MEMBER, span));
            out.put_bytes(group::HEAD, &model.scope_spans[0].scope.as_ref().unwrap().encode_to_vec());
        });
        out.put_bytes(group::HEAD, &model.resource.as_ref().unwrap().encode_to_vec());
    });
    out
}

#[test]
fn a_resource_and_a_scope_may_follow_their_spans() {
    assert_eq!(see(&backwards(&[span(1).encode_to_vec()])), see(&request("shop", [span(1)]).encode_to_vec()));
}

#[test]
fn a_key_may_follow_its_value() {
    let mut raw = proto::Span { attributes: Vec::new(), ..span(1) }.encode_to_vec();
    for common::KeyValue { key, value, .. } in span(1).attributes {
        raw.put_message(tags::span::ATTRIBUTE, |out| {
            out.put_bytes(tags::key_value::VALUE, &value.unwrap().encode_to_vec());
            out.put_bytes(tags::key_value::KEY, key.as_bytes());
        });
    }
    assert_eq!(see(&backwards(&[raw])), see(&backwards(&[span(1).encode_to_vec()])));
}

#[test]
fn a_malformed_span_costs_only_itself() {
    let with = |change: fn(&mut proto::Span)| {
        let mut span = span(2);
        change(&mut span);
        span.encode_to_vec()
    };
    for (bad, reason) in [
        (with(|span| span.trace_id = vec![0; 16]), "its trace id"),
        (with(|span| span.trace_id.truncate(8)), "its trace id"),
        (with(|span| span.span_id = vec![0; 8]), "its span id"),
        (with(|span| span.parent_span_id = vec![1; 3]), "its parent span id"),
        ([with(|_| {}), vec![0x4a, 0x7f]].concat(), "a protobuf field runs past"),
    ] {
        let (seen, decoded) = see(&backwards(&[span(1).encode_to_vec(), bad, span(3).encode_to_vec()]));
        assert_eq!((seen.iter().map(|span| span.ids.1).collect::<Vec<_>>(), decoded.rejected), (vec![1, 3], 1));
        assert!(decoded.first_problem.unwrap().to_string().starts_with(&format!("span \"step 2\": {reason}")));
    }
}

#[test]
fn a_rejected_spans_name_is_short_and_cannot_drive_a_terminal() {
    let bad = proto::Span { name: format!("\x1b[2J{}", "x".repeat(9000)), ..Default::default() };
    let problem = see(&request("shop", [bad]).encode_to_vec()).1.first_problem.unwrap().to_string();
    assert!(problem.starts_with("span \"\\u{1b}[2J") && problem.len() < 400, "{problem}");
}

#[test]
fn bytes_that_are_not_utf8_are_handed_on() {
    let mut raw = span(1).encode_to_vec();
    raw.put_bytes(tags::span::NAME, b"caf\xe9");
    assert_eq!(see(&backwards(&[raw])).0[0].name, "caf\u{fffd}");
}

#[test]
fn a_request_that_is_cut_short_is_an_error() {
    let whole = request("shop", [span(1)]).encode_to_vec();
    for length in 1..whole.len() {
        assert_eq!(decode(&whole[..length], &keys(), &mut Vec::new()), Err(DecodeError::Truncated));
    }
}

#[test]
fn a_flood_of_events_is_cut_but_keeps_new_names_and_the_last_exception() {
    let names = [&["chunk"; 1000][..], &["first token"], &["exception"; 1000]].concat().into_iter().map(String::from);
    let names = names.chain((0..1000).map(|index| format!("token {index}"))).chain(["exception".into()]);
    let event = |(name, time_unix_nano)| proto::span::Event { name, time_unix_nano, ..Default::default() };
    let span = proto::Span { events: names.zip(0..).map(event).collect(), ..span(1) };
    let events = see(&request("shop", [span]).encode_to_vec()).0.remove(0).events;
    assert!(events.len() <= 65);
    assert_eq!(events[0].1, 0);
    assert!(events.contains(&("first token".into(), 1000, None)));
    assert_eq!(events.last(), Some(&("exception".into(), 3001, None)));
}

#[test]
fn numbers_and_truth_values_may_be_text() {
    let numbers =
        [Value::Int(3), Value::Double(0.5), Value::Text(b" 12 "), Value::Text(b"NaN"), Value::Double(f64::INFINITY)];
    assert_eq!(numbers.map(Value::as_f64), [Some(3.0), Some(0.5), Some(12.0), None, None]);
    let flags = [Value::Bool(false), Value::Text(b"True"), Value::Text(b"yes"), Value::Int(1)];
    assert_eq!(flags.map(Value::as_bool), [Some(false), Some(true), None, None]);
}
