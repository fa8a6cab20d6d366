//! The HTTP client that every outgoing request starts from.

pub const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// A client that speaks HTTPS and trusts the system's certificates, or those in `SSL_CERT_FILE`.
pub fn client_builder() -> reqwest::ClientBuilder {
    install_cryptography();
    reqwest::Client::builder().user_agent(USER_AGENT)
}

/// reqwest and tonic take the process's provider. Installing fails only if one is installed already.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider needs cmake to build")]
pub fn install_cryptography() {
    let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
}
