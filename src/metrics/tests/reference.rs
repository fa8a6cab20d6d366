use strum::VariantArray;

use super::{Exporter, turns::assorted};
use crate::metrics::family::{Family, Kind};

const PAGE: &str = include_str!("../../../docs/metrics.md");

#[test]
fn the_manual_has_a_row_for_each_family_with_its_type_and_labels() {
    for declared in Family::VARIANTS.iter().map(|family| family.declaration()) {
        let mut labels: Vec<_> = declared.labels.iter().map(|label| format!("`{}`", label.name())).collect();
        labels.extend((declared.kind == Kind::Percentiles).then(|| "`percentile`".into()));
        let kind = match declared.kind {
            Kind::Counter => "counter",
            Kind::Histogram(bounds) => {
                let bounds = bounds.iter().map(f64::to_string).collect::<Vec<_>>().join(", ");
                let name = format!("`{}`", declared.name);
                assert!(PAGE.lines().any(|line| line.contains(&name) && line.contains(&bounds)), "{name} {bounds}");
                "histogram"
            }
            Kind::Ratio | Kind::Share | Kind::Percentiles => "gauge",
        };
        let row = format!("| `{}` | {kind} | {} |", declared.name, labels.join(", ")).replace("  ", " ");
        assert!(PAGE.contains(&row), "{row}");
    }
}

#[test]
fn every_declared_family_is_fed_and_everything_served_is_in_the_manual() {
    let exporter = Exporter::new();
    for turn in assorted() {
        exporter.record(&turn);
    }
    let seen = exporter.look();
    for name in Family::VARIANTS.iter().map(|family| family.declaration().name) {
        assert!(seen.sum(name).is_some(), "{name}");
    }
    for family in &seen.0 {
        assert!(PAGE.contains(&format!("`{}`", family.name)), "{}", family.name);
    }
}
