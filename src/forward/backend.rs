//! The tracing backend, over either protocol.

use bytes::Bytes;

use super::{
    Protocol, Settings, SettingsError,
    over_grpc::{self, GrpcBackend},
    over_http::HttpBackend,
    reply::{Failure, Taken},
};

pub enum Backend {
    Http(HttpBackend),
    Grpc(Box<GrpcBackend>),
}

impl Backend {
    /// `None` if no endpoint is set. Otherwise it must be called inside a Tokio runtime.
    pub fn new(settings: &Settings) -> Result<Option<Self>, SettingsError> {
        let Some(url) = settings.url()? else { return Ok(None) };
        let headers = settings.headers()?;
        Ok(Some(match settings.protocol {
            Protocol::Http => Self::Http(HttpBackend::new(url, headers, settings)?),
            Protocol::Grpc => Self::Grpc(GrpcBackend::new(&url, headers, settings)?.into()),
        }))
    }

    /// Finds what would stop [`Self::new`], without a runtime.
    pub fn check(settings: &Settings) -> Result<(), SettingsError> {
        let Some(url) = settings.url()? else { return Ok(()) };
        let headers = settings.headers()?;
        match settings.protocol {
            Protocol::Http => HttpBackend::new(url, headers, settings).map(drop),
            Protocol::Grpc => over_grpc::endpoint(&url, settings).map(drop),
        }
    }

    /// One attempt to send several requests as one. It compresses them, which takes milliseconds.
    pub async fn post(&self, requests: Vec<Bytes>) -> Result<Taken, Failure> {
        match self {
            Self::Http(backend) => backend.post(requests).await,
            Self::Grpc(backend) => backend.post(requests).await,
        }
    }
}
