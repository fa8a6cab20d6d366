use figment::{
    Figment,
    providers::{Format, Toml},
};

use super::{Exporter, turns::worked};
use crate::metrics::{LabelError, Settings, validate_label_names};

fn parse(toml: &str) -> Settings {
    Figment::from(Toml::string(toml)).extract().unwrap()
}

#[test]
fn a_family_can_be_switched_off_or_given_other_bounds() {
    let settings = parse("disabled = ['agent_steps_total']\nbounds.agent_turn_duration_seconds = [10, 12.5]");
    assert_eq!(settings.validate(), Ok(()));
    let exporter = Exporter::with(settings);
    exporter.record(&worked());
    let seen = exporter.look();
    assert_eq!(seen.sum("agent_steps_total"), None);
    let buckets = seen.histogram("agent_turn_duration_seconds").bucket.iter();
    let buckets: Vec<_> = buckets.map(|bucket| (bucket.upper_bound, bucket.cumulative_count)).collect();
    assert_eq!(buckets, [(10.0, 0), (12.5, 1), (f64::INFINITY, 1)]);
}

#[test]
fn a_bad_value_is_refused_with_its_key_and_what_is_allowed() {
    for (toml, key, allowed) in [
        ("window = '0s'", "metrics.window", "between 1s and"),
        ("idle_expiry = '1m'", "metrics.idle_expiry", "between metrics.window and"),
        ("new_series_hold = '2h'", "metrics.new_series_hold", "1h"),
        ("max_series = 0", "metrics.max_series", "at least 1"),
        ("disabled = ['agent_steps']", "metrics.disabled", "agent_steps_total"),
        ("bounds.agent_turns_total = [1]", "metrics.bounds", "agent_turn_duration_seconds"),
        ("bounds.agent_turn_cost_usd = [1, 1]", "metrics.bounds.agent_turn_cost_usd", "rising"),
        ("bounds.agent_turn_cost_usd = [1, inf]", "metrics.bounds.agent_turn_cost_usd", "finite"),
        ("bounds.agent_turn_cost_usd = []", "metrics.bounds.agent_turn_cost_usd", "1 to 100"),
    ] {
        let message = parse(toml).validate().unwrap_err().to_string();
        assert!(message.starts_with(key) && message.contains(allowed), "{message}");
    }
}

#[test]
fn extra_label_names_must_be_valid_and_free() {
    let check = |name: &str| validate_label_names(&["team".into(), name.into()]);
    assert_eq!(check("_region2"), Ok(()));
    assert_eq!(check("team"), Err(LabelError::Repeated("team".into())));
    for name in ["", "2nd", "__name__", "k8s.pod", "équipe"] {
        assert_eq!(check(name), Err(LabelError::Invalid(name.into())));
    }
    for name in ["agent", "model", "status", "le", "percentile", "instance"] {
        assert_eq!(check(name), Err(LabelError::Reserved(name.into())));
    }
}
