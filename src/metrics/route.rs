//! `GET /metrics`.

use std::{io, net::SocketAddr, sync::Arc, time::Instant};

use axum::{
    Extension, Router,
    extract::{ConnectInfo, State},
    response::{IntoResponse, Response},
    routing::get,
};
use flate2::{Compression, write::GzEncoder};
use http::{HeaderMap, HeaderName, StatusCode, header};
use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

use super::{Format, Metrics, Reader, format::accepts_gzip};

/// Prometheus sends this, and so do the agents built on its scraper. A person's tools do not.
const SCRAPER_HEADER: &str = "x-prometheus-scrape-timeout-seconds";

struct Sources {
    metrics: Arc<Metrics>,
    own: Arc<Registry>,
}

/// Serves the agents' metrics, and those in `own` under their full names.
///
/// Requests should carry their connection's `ConnectInfo<SocketAddr>`, which tells scrapers apart.
pub fn router(metrics: Arc<Metrics>, own: Arc<Registry>) -> Router {
    // One scrape at a time, so that many cannot take many cores and many copies of the series.
    Router::new().route("/metrics", get(scrape)).with_state(Arc::new(Mutex::new(Sources { metrics, own })))
}

async fn scrape(
    State(sources): State<Arc<Mutex<Sources>>>,
    peer: Option<Extension<ConnectInfo<SocketAddr>>>,
    headers: HeaderMap,
) -> Response {
    let list = |name: HeaderName| {
        headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(",")
    };
    let (format, gzip) = (Format::accepted(&list(header::ACCEPT)), accepts_gzip(&list(header::ACCEPT_ENCODING)));
    let peer = peer.map(|Extension(ConnectInfo(peer))| peer);
    let reader = if headers.contains_key(SCRAPER_HEADER) { Reader::Scraper(peer) } else { Reader::Person };

    let sources = sources.lock_owned().await;
    let body = tokio::task::spawn_blocking(move || sources.body(reader, format, gzip)).await;
    match body.map_err(io::Error::from).flatten() {
        Ok(body) => {
            let headers = [(header::CONTENT_TYPE, format.content_type()), (header::CACHE_CONTROL, "no-store")];
            (headers, gzip.then_some([(header::CONTENT_ENCODING, "gzip")]), body).into_response()
        }
        Err(error) => {
            tracing::error!(%error, "cannot encode the metrics");
            (StatusCode::INTERNAL_SERVER_ERROR, "cannot encode the metrics\n").into_response()
        }
    }
}

impl Sources {
    fn body(&self, reader: Reader, format: Format, gzip: bool) -> io::Result<Vec<u8>> {
        let encode = |out: &mut dyn io::Write| {
            self.metrics.scrape(reader, format, &self.own, Instant::now(), out).map_err(io::Error::other)
        };
        let mut body = Vec::new();
        if !gzip {
            return encode(&mut body).map(|()| body);
        }
        let mut compressor = GzEncoder::new(body, Compression::fast());
        encode(&mut compressor)?;
        compressor.finish()
    }
}
