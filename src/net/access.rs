//! The settings that say who may connect, and the reading of the files that they name.

use std::{
    fs,
    num::NonZeroU32,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tokio_rustls::rustls::{
    self, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use wildmatch::WildMatchPattern;

use super::{Guard, tokens::Tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// A PEM certificate chain, leaf first.
    pub tls_cert_file: Option<PathBuf>,
    pub tls_key_file: Option<PathBuf>,
    /// Bearer tokens, one a line.
    pub token_file: Option<PathBuf>,
    /// Names besides `localhost` and IP addresses that requests may use. `*` matches any run of characters.
    pub allowed_hosts: Vec<String>,
    /// For each port.
    pub max_connections: NonZeroU32,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("{section}.{key}: {}: {cause}", path.display())]
    File { section: String, key: &'static str, path: PathBuf, cause: String },
    #[error("{section}: tls_cert_file and tls_key_file must be set together")]
    HalfOfTls { section: String },
    #[error(
        "{section}.allowed_hosts: {host:?} must be a bare name such as \"exporter.internal\", with no scheme or port"
    )]
    Host { section: String, host: String },
}

impl Default for Access {
    fn default() -> Self {
        let max_connections = const { NonZeroU32::new(1024).unwrap() };
        Self { tls_cert_file: None, tls_key_file: None, token_file: None, allowed_hosts: Vec::new(), max_connections }
    }
}

impl Access {
    /// Reads and checks the files. `section`, such as `otlp.access`, is where errors send the user.
    pub fn load(&self, section: &str) -> Result<Guard, AccessError> {
        let tls = match (&self.tls_cert_file, &self.tls_key_file) {
            (Some(chain), Some(key)) => Some(Arc::new(load_tls(section, chain, key)?).into()),
            (None, None) => None,
            _ => return Err(AccessError::HalfOfTls { section: section.into() }),
        };
        let tokens = self.token_file.as_ref().map(|path| read(section, "token_file", path, Tokens::parse));
        if let Some(host) = self.allowed_hosts.iter().find(|host| host.is_empty() || host.contains([':', '/'])) {
            return Err(AccessError::Host { section: section.into(), host: host.clone() });
        }
        Ok(Guard {
            section: section.into(),
            tls,
            tokens: tokens.transpose()?,
            hosts: self.allowed_hosts.iter().map(|host| WildMatchPattern::new_case_insensitive(host)).collect(),
            max_connections: self.max_connections.get(),
        })
    }
}

// The PEM parser's own errors are left out, because they can quote a line of the key.
fn load_tls(section: &str, chain: &Path, key: &Path) -> Result<ServerConfig, AccessError> {
    let chain = read(section, "tls_cert_file", chain, |pem| {
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        chain.ok().filter(|chain| !chain.is_empty()).ok_or("holds no valid PEM certificate")
    })?;
    read(section, "tls_key_file", key, |pem| {
        let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| "holds no unencrypted PEM private key")?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a large C build")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| format!("cannot be used with the certificate in tls_cert_file: {cause}"))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok::<_, String>(config)
    })
}

fn read<T, E: ToString>(
    section: &str,
    key: &'static str,
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, E>,
) -> Result<T, AccessError> {
    let failed = |cause| AccessError::File { section: section.into(), key, path: path.into(), cause };
    let bytes = fs::read(path).map_err(|cause| failed(cause.to_string()))?;
    parse(&bytes).map_err(|cause| failed(cause.to_string()))
}
