//! The exposition formats, and the choice among them.

use std::{fmt, io, sync::Arc};

use prometheus_client::{
    encoding::{prometheus_protobuf, prometheus_text, text},
    registry::Registry,
};
use prost::Message;

use super::snapshot::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text 0.0.4.
    Text,
    OpenMetrics,
    /// The only one with native histograms and exemplars.
    Protobuf,
}

impl Format {
    /// The format that an `Accept` header weighs highest, the first among equals.
    pub fn accepted(header: &str) -> Self {
        let formats = offers(header).filter_map(|Offer { name, parameters, weight }| {
            let has = |wanted: &str| parameters.iter().any(|(key, value)| wanted.split_once('=') == Some((key, value)));
            let format = match name.as_str() {
                "application/openmetrics-text" => Self::OpenMetrics,
                "application/vnd.google.protobuf"
                    if has("proto=io.prometheus.client.MetricFamily") && has("encoding=delimited") =>
                {
                    Self::Protobuf
                }
                "text/plain" | "text/*" | "*/*" => Self::Text,
                _ => return None,
            };
            Some((format, weight))
        });
        formats.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(Self::Text, |(format, _)| format)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => prometheus_text::CONTENT_TYPE,
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
            Self::Protobuf => {
                "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
            }
        }
    }

    /// Writes the agents' series, then those of the other registries.
    pub(super) fn encode(self, snapshot: Snapshot, others: [&Registry; 2], out: &mut dyn io::Write) -> fmt::Result {
        let (snapshot, mut agents) = (Arc::new(snapshot), Registry::default());
        agents.register_collector(Box::new(Arc::clone(&snapshot)));
        let mut registries = [&agents].into_iter().chain(others);
        let mut out = Writer(out);
        match self {
            Self::Text => registries.try_for_each(|registry| prometheus_text::encode(&mut out, registry)),
            Self::OpenMetrics => {
                registries.try_for_each(|registry| text::encode_registry(&mut out, registry))?;
                text::encode_eof(&mut out)
            }
            Self::Protobuf => registries.try_for_each(|registry| {
                let mut families = prometheus_protobuf::encode(registry)?;
                snapshot.attach_exemplars(&mut families);
                families.iter().try_for_each(|family| out.write(&family.encode_length_delimited_to_vec()))
            }),
        }
    }
}

/// Whether an `Accept-Encoding` header allows gzip.
pub fn accepts_gzip(header: &str) -> bool {
    offers(header).any(|offer| offer.name == "gzip")
}

struct Offer<'a> {
    name: String,
    parameters: Vec<(&'a str, &'a str)>,
    weight: f32,
}

/// The entries of a header with weights, without those that it refuses.
fn offers(header: &str) -> impl Iterator<Item = Offer<'_>> {
    header.split(',').filter_map(|entry| {
        let mut parts = entry.split(';').map(str::trim);
        let name = parts.next()?.to_ascii_lowercase();
        let parameters: Vec<_> = parts.filter_map(|part| part.split_once('=')).collect();
        let weight = parameters.iter().find(|(key, _)| *key == "q").map_or(Some(1.0), |(_, q)| q.parse().ok())?;
        (weight > 0.0).then_some(Offer { name, parameters, weight })
    })
}

/// Lets text go straight to the compressor, so that a large scrape is never held uncompressed.
struct Writer<'a>(&'a mut dyn io::Write);

impl Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> fmt::Result {
        self.0.write_all(bytes).map_err(|_| fmt::Error)
    }
}

impl fmt::Write for Writer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes())
    }
}
