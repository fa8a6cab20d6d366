//! One attempt at one request over HTTP.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::GzEncoder;
use http::{HeaderMap, HeaderValue, header};
use http_body_util::{BodyExt, Limited};
use reqwest::{Client, Url, redirect};

use super::{
    Compression, Settings, SettingsError, client_builder,
    reply::{self, Failure, MAX_RESPONSE_BYTES, Taken, causes},
};

pub struct HttpBackend {
    client: Client,
    url: Url,
    compression: Compression,
}

impl HttpBackend {
    pub fn new(url: Url, mut headers: HeaderMap, settings: &Settings) -> Result<Self, SettingsError> {
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        set(header::CONTENT_TYPE, "application/x-protobuf");
        match settings.compression {
            Compression::None => None,
            Compression::Gzip => set(header::CONTENT_ENCODING, "gzip"),
            Compression::Zstd => set(header::CONTENT_ENCODING, "zstd"),
        };
        // A redirect would turn the POST into a GET, whose success says nothing about the spans.
        let mut client = client_builder().redirect(redirect::Policy::none()).no_proxy().timeout(settings.timeout);
        if url.scheme() == "http" {
            // Plain HTTP must work in an image that has no certificates.
            client = client.tls_certs_only([]);
        }
        let client = client.default_headers(headers).build().map_err(|error| SettingsError::Client(causes(&error)))?;
        Ok(Self { client, url, compression: settings.compression })
    }

    pub async fn post(&self, requests: Vec<Bytes>) -> Result<Taken, Failure> {
        let body = self.encode(&requests).map_err(|error| Failure::passing(causes(&error)))?;
        let response = self.client.post(self.url.clone()).body(body).send().await;
        // The URL's query can hold a key.
        let response = response.map_err(|error| Failure::passing(causes(&error.without_url())))?;
        let (head, body) = http::Response::from(response).into_parts();
        // The status has said what became of the spans, so a lost body is no reason to send them twice.
        reply::http(&head, &Limited::new(body, MAX_RESPONSE_BYTES).collect().await.unwrap_or_default().to_bytes())
    }

    /// Several protobuf messages in a row are one message.
    fn encode(&self, requests: &[Bytes]) -> io::Result<Vec<u8>> {
        let write = |out: &mut dyn Write| requests.iter().try_for_each(|request| out.write_all(request));
        match self.compression {
            Compression::None => Ok(requests.concat()),
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
                write(&mut encoder).and_then(|()| encoder.finish())
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
                write(&mut encoder).and_then(|()| encoder.finish())
            }
        }
    }
}
