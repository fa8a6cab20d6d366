//! Decides whether a request may pass.

use std::{fmt, net::SocketAddr, sync::Arc};

use http::{Request, StatusCode, header};
use tokio_rustls::TlsAcceptor;
use wildmatch::WildMatch;

use super::{browser, tokens::Tokens};

/// Probes carry no secrets, and these answers hold none.
const OPEN_PATHS: [&str; 2] = ["/-/healthy", "/-/ready"];

/// Loaded [`Access`](super::Access) settings.
#[derive(Clone)]
pub struct Guard {
    pub(super) section: Arc<str>,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) tokens: Option<Tokens>,
    pub(super) hosts: Vec<WildMatch>,
    pub(super) max_connections: u32,
}

/// Why a request may not pass.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Denial {
    #[error("a valid token is required: send the header `Authorization: Bearer TOKEN`")]
    Token,
    #[error("this port does not answer to the name {host:?}: if that name is yours, add it to {section}.allowed_hosts")]
    Host { host: String, section: Arc<str> },
    #[error("requests made by other web pages are refused")]
    ForeignPage,
    #[error("this port already has {limit} connections: try again, or raise {section}.max_connections")]
    Connections { limit: u32, section: Arc<str> },
}

/// What is known of a connection before it carries requests.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub peer: SocketAddr,
    pub to_loopback: bool,
    pub over_limit: bool,
}

impl Guard {
    /// `https` or `http`, for the URLs that people are shown.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub(super) fn check<B>(&self, request: &Request<B>, entry: Entry) -> Result<(), Denial> {
        if OPEN_PATHS.contains(&request.uri().path()) {
            return Ok(());
        }
        if entry.over_limit {
            return Err(Denial::Connections { limit: self.max_connections, section: self.section.clone() });
        }
        if (entry.to_loopback || !self.hosts.is_empty())
            && let Some(host) = browser::rebindable_host(request)
            && !self.hosts.iter().any(|allowed| allowed.matches(host))
        {
            return Err(Denial::Host { host: host.chars().take(255).collect(), section: self.section.clone() });
        }
        if browser::is_from_foreign_page(request) {
            return Err(Denial::ForeignPage);
        }
        if let Some(tokens) = &self.tokens
            && !request.headers().get(header::AUTHORIZATION).is_some_and(|value| tokens.accept(value.as_bytes()))
        {
            return Err(Denial::Token);
        }
        Ok(())
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("section", &self.section).finish_non_exhaustive()
    }
}

impl Denial {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Token => StatusCode::UNAUTHORIZED,
            Self::Host { .. } | Self::ForeignPage => StatusCode::FORBIDDEN,
            Self::Connections { .. } => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}
