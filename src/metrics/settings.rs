//! The `[metrics]` section of the settings.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    family::{Family, Kind},
    label::{BASE, Label, PERCENTILE},
};

/// Each bound is a series in every histogram of its family.
const MAX_BOUNDS: usize = 100;
const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = Duration::from_hours(365 * 24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The time that gauges cover.
    #[serde(with = "humantime_serde")]
    pub window: Duration,
    /// Names of the families that are switched off.
    pub disabled: Vec<String>,
    /// Classic bounds by family name, in place of the built-in ones.
    pub bounds: BTreeMap<String, Vec<f64>>,
    /// Classic series in all.
    pub max_series: usize,
    pub max_services: usize,
    /// Values of one label: agents, environments and extra labels in a service; the others in an agent.
    pub max_label_values: usize,
    /// How long a series outlives its last event.
    #[serde(with = "humantime_serde")]
    pub idle_expiry: Duration,
    /// The longest wait for scrapers to see a new series at zero. It should exceed every scrape interval.
    #[serde(with = "humantime_serde")]
    pub new_series_hold: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            window: Duration::from_mins(5),
            disabled: Vec::new(),
            bounds: BTreeMap::new(),
            max_series: 200_000,
            max_services: 500,
            max_label_values: 100,
            // Alerts compare with baselines up to a day old.
            idle_expiry: Duration::from_hours(48),
            // Prometheus scrapes once a minute unless told otherwise.
            new_series_hold: Duration::from_secs(90),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SettingsError {
    #[error("metrics.{key} must be {allowed}")]
    Range { key: &'static str, allowed: &'static str },
    #[error("metrics.disabled: there is no family `{0}`; allowed are {all}", all = names(|_| true))]
    UnknownFamily(String),
    #[error("metrics.bounds: there is no histogram `{0}`; allowed are {all}", all = names(is_histogram))]
    UnknownHistogram(String),
    #[error("metrics.bounds.{0} must be 1 to {MAX_BOUNDS} finite numbers, none negative, in rising order")]
    Bounds(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LabelError {
    #[error("`{0}` is no label name: use ASCII letters, digits and `_`, and start with neither a digit nor `__`")]
    Invalid(String),
    #[error("the label name `{0}` is taken; choose none of {all}", all = reserved().join(", "))]
    Reserved(String),
    #[error("the label name `{0}` is given twice")]
    Repeated(String),
}

impl SettingsError {
    /// The setting at fault.
    pub fn key(&self) -> String {
        match self {
            Self::Range { key, .. } => format!("metrics.{key}"),
            Self::UnknownFamily(_) => "metrics.disabled".into(),
            Self::UnknownHistogram(name) | Self::Bounds(name) => format!("metrics.bounds.{name}"),
        }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), SettingsError> {
        let ranges = [
            ("window", (SECOND..=YEAR).contains(&self.window), "between 1s and 365d"),
            ("idle_expiry", (self.window..=YEAR).contains(&self.idle_expiry), "between metrics.window and 365d"),
            ("new_series_hold", self.new_series_hold <= Duration::from_hours(1), "between 0s and 1h"),
            ("max_series", self.max_series > 0, "at least 1"),
            ("max_services", self.max_services > 0, "at least 1"),
            ("max_label_values", self.max_label_values > 0, "at least 1"),
        ];
        if let Some((key, _, allowed)) = ranges.into_iter().find(|(_, within, _)| !within) {
            return Err(SettingsError::Range { key, allowed });
        }
        if let Some(name) = self.disabled.iter().find(|name| Family::named(name).is_none()) {
            return Err(SettingsError::UnknownFamily(name.clone()));
        }
        for (name, bounds) in &self.bounds {
            if !Family::named(name).is_some_and(is_histogram) {
                return Err(SettingsError::UnknownHistogram(name.clone()));
            }
            let usable = bounds.iter().all(|bound| bound.is_finite() && bound.is_sign_positive());
            if !(usable && (1..=MAX_BOUNDS).contains(&bounds.len()) && bounds.is_sorted_by(|a, b| a < b)) {
                return Err(SettingsError::Bounds(name.clone()));
            }
        }
        Ok(())
    }
}

/// Checks that configured label names can stand beside the built-in ones.
pub fn validate_label_names(names: &[String]) -> Result<(), LabelError> {
    for (index, name) in names.iter().enumerate() {
        let starts_well = name.starts_with(|first: char| !first.is_ascii_digit()) && !name.starts_with("__");
        if !(starts_well && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            return Err(LabelError::Invalid(name.clone()));
        }
        if reserved().contains(&name.as_str()) {
            return Err(LabelError::Reserved(name.clone()));
        }
        if names[..index].contains(name) {
            return Err(LabelError::Repeated(name.clone()));
        }
    }
    Ok(())
}

/// The built-in labels, and those that Prometheus adds or gives a meaning.
fn reserved() -> Vec<&'static str> {
    let own = BASE.into_iter().chain(Label::VARIANTS.iter().map(|label| label.name()));
    let mut names: Vec<_> = own.chain([PERCENTILE, "le", "quantile", "job", "instance"]).collect();
    names.dedup();
    names
}

fn is_histogram(family: Family) -> bool {
    matches!(family.kind(), Kind::Histogram(_))
}

fn names(wanted: fn(Family) -> bool) -> String {
    let families = Family::VARIANTS.iter().filter(|&&family| wanted(family));
    families.map(|family| family.declaration().name).collect::<Vec<_>>().join(", ")
}
