//! What a port serves.

use std::net::SocketAddr;

use axum::{Router, extract::ConnectInfo, response::IntoResponse};
use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use hyper::{
    body::{Body, Incoming},
    service::Service,
};
use hyper_util::service::TowerToHyperService;
use tokio_util::sync::CancellationToken;

use super::Denial;

/// Closes a connection at once, whatever it is doing.
#[derive(Clone, Default)]
pub struct Hangup(pub(super) CancellationToken);

impl Hangup {
    pub fn hang_up(&self) {
        self.0.cancel();
    }
}

/// Answers requests. Denied ones come here too, because each protocol words a refusal in its own way.
pub trait Handler: Send + Sync + 'static {
    type Body: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: SocketAddr,
        hangup: &Hangup,
    ) -> impl Future<Output = Response<Self::Body>> + Send;

    fn deny(&self, request: Request<Incoming>, denial: Denial) -> Response<Self::Body>;

    /// Called for each new connection, with the memory that it takes. It keeps the result until it closes.
    fn connected(&self, _bytes: usize) -> impl Send {}
}

impl Handler for Router {
    type Body = axum::body::Body;

    async fn answer(&self, mut request: Request<Incoming>, peer: SocketAddr, hangup: &Hangup) -> Response<Self::Body> {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(hangup.clone());
        let Ok(response) = TowerToHyperService::new(self.clone()).call(request).await;
        response
    }

    fn deny(&self, _: Request<Incoming>, denial: Denial) -> Response<Self::Body> {
        let mut response = (denial.status(), format!("{denial}\n")).into_response();
        if let Denial::Token = denial {
            // Makes a browser ask for the token as a password.
            let challenge = HeaderValue::from_static("Basic realm=\"agent-latency-exporter\"");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }
}
