use proptest::prelude::*;

use super::*;
use crate::otlp::json::to_protobuf;

const IDS: &str = r#""traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "00000000000000a1""#;

fn convert(json: impl AsRef<[u8]>, keep: Option<&Keys>) -> Vec<u8> {
    let mut out = Vec::new();
    to_protobuf(json.as_ref(), keep, &mut out).unwrap();
    out
}

fn of_spans(spans: &str) -> String {
    format!(r#"{{"resourceSpans": [{{"scopeSpans": [{{"spans": [{spans}]}}]}}]}}"#)
}

/// The span that has these fields besides its ids, which must be the same whether or not anything is left out.
fn with_fields(fields: &str) -> Seen {
    let json = of_spans(&format!("{{{IDS}, {fields}}}"));
    let (mut seen, decoded) = see(&convert(&json, None));
    assert_eq!(decoded.first_problem, None, "{fields}");
    assert_eq!(see(&convert(&json, Some(&keys()))).0, seen);
    seen.remove(0)
}

fn value_of(value: &str) -> Option<String> {
    with_fields(&format!(r#""attributes": [{{"key": "model", "value": {value}}}]"#)).attributes.pop().map(|pair| pair.1)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn nothing_is_lost_and_leaving_out_prompts_changes_nothing_that_is_seen(request in any_request()) {
        for spelling in [Spelling::Otlp, Spelling::Protobuf] {
            let json = to_json(&request, spelling);
            prop_assert_eq!(&Request::decode(&convert(&json, None)[..]).unwrap(), &request);
            prop_assert_eq!(see(&convert(&json, Some(&keys()))), see(&request.encode_to_vec()));
        }
    }
}

#[test]
fn unwanted_attributes_are_not_copied() {
    let mut span = span(1);
    span.events.push(proto::span::Event { attributes: span.attributes.clone(), ..Default::default() });
    let lean = convert(to_json(&request("shop", [span]), Spelling::Otlp), Some(&keys()));
    assert!(lossy(&lean).contains("small") && !lossy(&lean).contains("say"));
}

#[test]
fn values_are_read_in_every_valid_spelling() {
    for (json, expected) in [
        (r#"{"intValue": 5.0}"#, Some("Int(5)")),
        (r#"{"intValue": "-9007199254740993"}"#, Some("Int(-9007199254740993)")),
        (r#"{"intValue": 1e21}"#, Some("Double(1e21)")),
        (r#"{"doubleValue": "1.5"}"#, Some("Double(1.5)")),
        (r#"{"doubleValue": "NaN"}"#, Some("Double(NaN)")),
        (r#"{"doubleValue": "-Infinity"}"#, Some("Double(-inf)")),
        (r#"{"doubleValue": Infinity}"#, Some("Double(inf)")),
        (r#"{"doubleValue": null}"#, None),
        (r#"{"arrayValue": {}}"#, Some("[]")),
        (r#"{"kvlistValue": {}}"#, None),
        (r#"{"bytesValue": "-_8"}"#, None),
        (r#"{"stringValue": "a", "stringValue": "b"}"#, Some("b")),
        (r#"{"stringValueStrindex": 3}"#, None),
        ("{}", None),
        ("null", None),
    ] {
        assert_eq!(value_of(json).as_deref(), expected, "{json}");
    }
}

#[test]
fn fields_are_read_in_every_valid_spelling() {
    let nulls = ["parentSpanId", "traceState", "name", "attributes", "events", "endTimeUnixNano", "status"];
    let nulls = nulls.map(|key| format!("\"{key}\": null")).join(",");
    assert_eq!(with_fields(&nulls), with_fields(r#""parentSpanId": "", "status": {}, "attributes": [{"value": {}}]"#));
    let span =
        with_fields(r#""flags": "768", "droppedLinksCount": "2", "startTimeUnixNano": 1.7e18, "kind": "server""#);
    assert_eq!((span.parent_is_remote, span.times.0, span.kind), (Some(true), 1_700_000_000_000_000_000, Kind::Server));
    assert_eq!(with_fields(r#""parentSpanId": "__________8""#).ids.2, u64::MAX);
}

#[test]
fn an_empty_request_has_no_spans() {
    for json in ["", "{}", "\u{feff} {}\n", r#"{"resourceSpans": null}"#] {
        assert_eq!(convert(json, None), [0_u8; 0]);
    }
}

#[test]
fn broken_text_gets_replacement_characters() {
    for (escaped, expected) in [
        (r"cut \ud83d", "cut \u{fffd}"),
        (r"\ude00\uD83D\ud83d\ude00\ud83d\n", "\u{fffd}\u{fffd}😀\u{fffd}\n"),
        (r"\\ud83d \ud83d", "\\ud83d \u{fffd}"),
    ] {
        assert_eq!(with_fields(&format!(r#""unknown": "{escaped}", "name": "{escaped}""#)).name, expected);
    }
    let latin = of_spans(&format!(r#"{{{IDS}, "name": "caf~\t", "~": "~"}}"#));
    let latin: Vec<_> = latin.bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect();
    assert_eq!(see(&convert(latin, None)).0[0].name, "caf\u{fffd}\t");
}

#[test]
fn a_malformed_span_costs_only_itself_and_its_place_is_named() {
    let deep = format!("{}{{}}{}", r#"{"arrayValue": {"values": ["#.repeat(50), "]}}".repeat(50));
    for (bad, reason) in [
        (r#"{"traceId": "abc"}"#.into(), "line 2, column 13: expected 32 hexadecimal digits for `traceId`"),
        (
            r#"{"endTimeUnixNano": -1}"#.into(),
            "line 2, column 21: expected nanoseconds since 1970 for `endTimeUnixNano`",
        ),
        (r#"{"attributes": {"a": 1}}"#.into(), "line 2, column 16: expected an array for `attributes`"),
        ("7".into(), "line 2, column 1: expected an object"),
        (format!(r#"{{"attributes": [{{"value": {deep}}}]}}"#), "values are nested too deeply"),
    ] {
        let (seen, decoded) = see(&convert(of_spans(&format!("{{{IDS}}},\n{bad}, {bad}, {{{IDS}}}")), None));
        assert_eq!((seen.len(), decoded.rejected), (2, 2));
        let problem = decoded.first_problem.unwrap().to_string();
        assert!(problem.ends_with(reason), "{problem}");
    }
}

#[test]
fn a_broken_request_is_an_error_that_names_the_place() {
    let bottomless = format!(r#"{{"a": {}"#, "[".repeat(100_000));
    for (json, message) in [
        (r#"{"resourceSpans": [{"#, "line 1, column 21: the JSON is cut short"),
        ("{\n\"resourceSpans\": 1}", "line 2, column 18: expected an array for `resourceSpans`"),
        (r#"{"resourceSpans": [{}]} {}"#, "line 1, column 25: invalid JSON: trailing characters"),
        ("[]", "line 1, column 1: expected an object"),
        (&bottomless, "values are nested too deeply"),
    ] {
        let mut out = vec![1];
        let error = to_protobuf(json.as_bytes(), None, &mut out).unwrap_err().to_string();
        assert!(error.ends_with(message), "{error}");
        assert_eq!(out, [1]);
    }
}
