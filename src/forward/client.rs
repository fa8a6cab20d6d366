//! The HTTP client that every outgoing request starts from.

/// A client that speaks HTTPS and trusts the system's certificates, or those in `SSL_CERT_FILE`.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider needs cmake to build")]
pub fn client_builder() -> reqwest::ClientBuilder {
    // reqwest takes the process's provider. Installing fails only if one is installed already.
    let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
}
