//! Headers that list what a client accepts, with weights.

use http::{HeaderMap, HeaderName};

pub struct Offer<'a> {
    pub name: String,
    pub parameters: Vec<(&'a str, &'a str)>,
    pub weight: f32,
}

/// All values of a header, as one list.
pub fn header_list(headers: &HeaderMap, name: HeaderName) -> String {
    headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(",")
}

/// The entries of a header with weights, without those that it refuses.
pub fn offers(header: &str) -> impl Iterator<Item = Offer<'_>> {
    header.split(',').filter_map(|entry| {
        let mut parts = entry.split(';').map(str::trim);
        let name = parts.next()?.to_ascii_lowercase();
        let parameters: Vec<_> = parts.filter_map(|part| part.split_once('=')).collect();
        let weight = parameters.iter().find(|(key, _)| *key == "q").map_or(Some(1.0), |(_, q)| q.parse().ok())?;
        (weight > 0.0).then_some(Offer { name, parameters, weight })
    })
}
