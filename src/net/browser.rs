//! Tells apart the requests that a foreign web page can make a browser send.

use std::net::Ipv4Addr;

use http::{HeaderName, Method, Request, header};

static SEC_FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
static SEC_FETCH_DEST: HeaderName = HeaderName::from_static("sec-fetch-dest");

/// The name and port that the client dialled. Browsers always send them.
fn authority<B>(request: &Request<B>) -> Option<&str> {
    match request.uri().authority() {
        Some(authority) => Some(authority.as_str()),
        None => request.headers().get(header::HOST).map(|host| host.to_str().unwrap_or("?")),
    }
}

/// The host that the client dialled, if it is a name that somebody else's DNS could have pointed here.
pub(super) fn rebindable_host<B>(request: &Request<B>) -> Option<&str> {
    let authority = authority(request)?;
    let host = authority.split_once(':').map_or(authority, |(host, _)| host);
    let last_label = host.rsplit_once('.').map_or(host, |(_, label)| label);
    let fixed = host.is_empty()
        || host.starts_with('[')
        || last_label.eq_ignore_ascii_case("localhost")
        || host.parse::<Ipv4Addr>().is_ok();
    (!fixed).then_some(host)
}

/// Whether a page of another origin made the request. Following a link does not count: that page sees no answer.
pub(super) fn is_from_foreign_page<B>(request: &Request<B>) -> bool {
    let headers = request.headers();
    if let Some(site) = headers.get(&SEC_FETCH_SITE) {
        let is_link =
            request.method() == Method::GET && headers.get(&SEC_FETCH_DEST).is_some_and(|to| to == "document");
        return !(site == "same-origin" || site == "none" || is_link);
    }
    // Browsers send the headers above to loopback and TLS addresses only, and old ones never do.
    headers.get(header::ORIGIN).is_some_and(|origin| {
        let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        origin.is_none_or(|(_, origin)| Some(origin) != authority(request))
    })
}
