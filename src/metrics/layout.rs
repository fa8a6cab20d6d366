//! The settings in the form that recording and scraping read.

use std::time::Duration;

use strum::{EnumCount, VariantArray};

use super::{
    Settings,
    buckets::Bounds,
    family::{Family, Kind},
    label::BASE,
};

#[derive(Debug)]
pub struct Layout {
    /// The names of the labels that identify an agent.
    pub base_labels: Vec<String>,
    pub window: Duration,
    pub hold: Duration,
    enabled: [bool; Family::COUNT],
    bounds: [Bounds; Family::COUNT],
}

impl Layout {
    pub fn new(settings: &Settings, extra_label_names: &[String]) -> Self {
        let declared = |index: usize| Family::VARIANTS[index].declaration();
        Self {
            base_labels: BASE.into_iter().map(String::from).chain(extra_label_names.iter().cloned()).collect(),
            window: settings.window,
            hold: settings.new_series_hold,
            enabled: std::array::from_fn(|index| !settings.disabled.iter().any(|name| name == declared(index).name)),
            bounds: std::array::from_fn(|index| match declared(index).kind {
                Kind::Histogram(usual) => {
                    Bounds::new(settings.bounds.get(declared(index).name).map_or(usual, Vec::as_slice))
                }
                _ => Bounds::new(&[]),
            }),
        }
    }

    pub fn is_enabled(&self, family: Family) -> bool {
        self.enabled[family as usize]
    }

    pub fn bounds(&self, family: Family) -> &Bounds {
        &self.bounds[family as usize]
    }
}
