//! One attempt at one request over gRPC. The requests are protobuf already, so the codec passes their bytes through.

use std::{error::Error, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use http::{HeaderMap, uri::PathAndQuery};
use reqwest::Url;
use tonic::{
    Request, Status,
    client::Grpc,
    codec::{Codec, CompressionEncoding, DecodeBuf, Decoder, EncodeBuf, Encoder},
    metadata::MetadataMap,
    transport::{Channel, ClientTlsConfig, Endpoint},
};

use super::{
    Compression, Settings, SettingsError,
    client::{USER_AGENT, install_cryptography},
    reply::{self, Failure, MAX_RESPONSE_BYTES, Taken, causes},
};

const PATH: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

pub struct GrpcBackend {
    client: Grpc<Channel>,
    metadata: MetadataMap,
    timeout: Duration,
}

/// Finds what is wrong with the address or the certificates, without connecting.
pub fn endpoint(url: &Url, settings: &Settings) -> Result<Endpoint, SettingsError> {
    let failed = |error: tonic::transport::Error| SettingsError::Client(causes(&error));
    let endpoint = Endpoint::from_shared(url.origin().ascii_serialization()).map_err(failed)?;
    let endpoint = endpoint.user_agent(USER_AGENT).map_err(failed)?.connect_timeout(settings.timeout);
    if url.scheme() == "http" {
        return Ok(endpoint);
    }
    install_cryptography();
    endpoint.tls_config(ClientTlsConfig::new().with_native_roots().timeout(settings.timeout)).map_err(failed)
}

impl GrpcBackend {
    /// It must be called inside a Tokio runtime, on whose threads the requests are then compressed.
    pub fn new(url: &Url, headers: HeaderMap, settings: &Settings) -> Result<Self, SettingsError> {
        let client = Grpc::new(endpoint(url, settings)?.connect_lazy()).max_decoding_message_size(MAX_RESPONSE_BYTES);
        let client = match settings.compression {
            Compression::None => client,
            Compression::Gzip => client.send_compressed(CompressionEncoding::Gzip),
            Compression::Zstd => client.send_compressed(CompressionEncoding::Zstd),
        };
        Ok(Self { client, metadata: MetadataMap::from_headers(headers), timeout: settings.timeout })
    }

    pub async fn post(&self, requests: Vec<Bytes>) -> Result<Taken, Failure> {
        let mut client = self.client.clone();
        let call = async {
            client.ready().await.map_err(|error| Failure::passing(causes(&error)))?;
            let request = Request::from_parts(self.metadata.clone(), Default::default(), requests);
            match client.unary(request, PathAndQuery::from_static(PATH), PassThrough).await {
                Ok(response) => Ok(reply::taken(response.get_ref())),
                // Only a status that was made here, from a failure of the connection, has a source.
                Err(status) => {
                    Err(status.source().map_or_else(|| reply::grpc(&status), |cause| Failure::passing(causes(cause))))
                }
            }
        };
        // The channel's own time limit would leave out the wait for a connection, and the answer's body.
        tokio::time::timeout(self.timeout, call)
            .await
            .unwrap_or_else(|_| Err(Failure::passing("no answer in time".into())))
    }
}

/// Several protobuf messages in a row are one message.
struct PassThrough;

impl Codec for PassThrough {
    type Encode = Vec<Bytes>;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for PassThrough {
    type Item = Vec<Bytes>;
    type Error = Status;

    fn encode(&mut self, requests: Vec<Bytes>, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.reserve(requests.iter().map(Bytes::len).sum());
        requests.iter().for_each(|request| out.put_slice(request));
        Ok(())
    }
}

impl Decoder for PassThrough {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }
}
