//! One attempt at one request. A unary gRPC call is an HTTP/2 POST, so one client and one TLS set-up serve both.

use std::{
    error::Error,
    io::{self, Write},
    iter,
};

use bytes::Bytes;
use flate2::write::GzEncoder;
use http::{HeaderName, HeaderValue, header};
use http_body_util::{BodyExt, Limited};
use reqwest::{Client, Url, redirect};

use super::{
    Compression, Protocol, Settings, SettingsError, client_builder,
    reply::{self, Failure, GRPC_PREFIX, Taken},
};

/// The limit that OTLP recommends.
const MAX_RESPONSE_BYTES: usize = 4 << 20;

pub struct Backend {
    client: Client,
    url: Url,
    protocol: Protocol,
    compression: Compression,
}

impl Backend {
    pub fn new(settings: &Settings) -> Result<Option<Self>, SettingsError> {
        let Some(url) = settings.url()? else { return Ok(None) };
        let &Settings { protocol, compression, timeout, .. } = settings;
        if timeout.is_zero() {
            return Err(SettingsError::Timeout);
        }
        let mut headers = settings.headers()?;
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        let (media_type, encoding_header) = match protocol {
            Protocol::Http => ("application/x-protobuf", header::CONTENT_ENCODING),
            Protocol::Grpc => ("application/grpc", HeaderName::from_static("grpc-encoding")),
        };
        set(header::CONTENT_TYPE, media_type);
        match compression {
            Compression::None => None,
            Compression::Gzip => set(encoding_header, "gzip"),
            Compression::Zstd => set(encoding_header, "zstd"),
        };
        // A redirect would turn the POST into a GET, whose success says nothing about the spans.
        let mut client = client_builder().redirect(redirect::Policy::none()).no_proxy().timeout(timeout);
        if protocol == Protocol::Grpc {
            set(header::TE, "trailers");
            client = client.http2_prior_knowledge();
        }
        if url.scheme() == "http" {
            // Plain HTTP must work in an image that has no certificates.
            client = client.tls_certs_only([]);
        }
        let client = client.default_headers(headers).build().map_err(|error| SettingsError::Client(causes(&error)))?;
        Ok(Some(Self { client, url, protocol, compression }))
    }

    /// The body for several requests at once: protobuf messages in a row are one message.
    pub fn encode<'a>(&self, mut requests: impl Iterator<Item = &'a [u8]>) -> io::Result<Bytes> {
        let mut body = vec![0; if self.protocol == Protocol::Grpc { GRPC_PREFIX } else { 0 }];
        let mut write = |out: &mut dyn Write| requests.try_for_each(|request| out.write_all(request));
        match self.compression {
            Compression::None => write(&mut body)?,
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(&mut body, flate2::Compression::fast());
                write(&mut encoder).and_then(|()| encoder.try_finish())?;
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(&mut body, 1)?;
                write(&mut encoder).and_then(|()| encoder.do_finish())?;
            }
        }
        if self.protocol == Protocol::Grpc {
            let length = u32::try_from(body.len() - GRPC_PREFIX).map_err(io::Error::other)?;
            body[0] = u8::from(self.compression != Compression::None);
            body[1..GRPC_PREFIX].copy_from_slice(&length.to_be_bytes());
        }
        Ok(body.into())
    }

    pub async fn post(&self, body: Bytes) -> Result<Taken, Failure> {
        let unreachable = |error: &dyn Error| Failure::passing(causes(error));
        // The URL's query can hold a key.
        let response = self.client.post(self.url.clone()).body(body).send().await.map_err(reqwest::Error::without_url);
        let (head, body) = http::Response::from(response.map_err(|error| unreachable(&error))?).into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await;
        match self.protocol {
            // The status has said what became of the spans, so a lost body is no reason to send them twice.
            Protocol::Http => reply::http(&head, &body.unwrap_or_default().to_bytes()),
            Protocol::Grpc => {
                let body = body.map_err(|error| unreachable(&*error))?;
                let trailers = body.trailers().cloned();
                reply::grpc(&head, &body.to_bytes(), trailers.as_ref())
            }
        }
    }
}

/// reqwest's own message is only "error sending request".
fn causes(error: &dyn Error) -> String {
    iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
