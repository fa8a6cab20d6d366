//! The `[forward]` section.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// An `http://` or `https://` URL. Nothing is forwarded without one.
    pub endpoint: Option<String>,
    pub protocol: Protocol,
    /// `Name: value`, one header a line.
    pub headers_file: Option<PathBuf>,
    pub compression: Compression,
    /// For one attempt.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// For all attempts at one request.
    #[serde(with = "humantime_serde")]
    pub retry_for: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[serde(alias = "http/protobuf")]
    Http,
    Grpc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

/// None of these quotes the endpoint or a header, since either can hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("forward.endpoint: must be a URL that starts with http:// or https://, such as \"http://tempo:4318\"")]
    Endpoint,
    #[error("forward.endpoint: must not hold a user name or password; put an Authorization header in headers_file")]
    Credentials,
    #[error("forward.timeout: must be longer than zero")]
    Timeout,
    #[error("forward.headers_file: {}: {cause}", path.display())]
    HeadersFile { path: PathBuf, cause: io::Error },
    #[error("forward.headers_file: {}: line {line} is not of the form `Name: value`", path.display())]
    Header { path: PathBuf, line: usize },
    #[error("forward.endpoint: cannot set up the client: {0}")]
    Client(String),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            endpoint: None,
            protocol: Protocol::Http,
            headers_file: None,
            compression: Compression::Gzip,
            timeout: Duration::from_secs(10),
            retry_for: Duration::from_secs(300),
        }
    }
}

impl Settings {
    /// Finds what would stop the start, without connecting.
    pub fn check(&self) -> Result<(), SettingsError> {
        super::Backend::check(self)
    }

    pub fn is_on(&self) -> bool {
        self.endpoint.as_deref().is_some_and(|endpoint| !endpoint.is_empty())
    }

    pub(super) fn url(&self) -> Result<Option<Url>, SettingsError> {
        let Some(endpoint) = self.endpoint.as_deref().filter(|_| self.is_on()) else { return Ok(None) };
        let url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(SettingsError::Endpoint)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(SettingsError::Credentials);
        }
        if self.timeout.is_zero() {
            return Err(SettingsError::Timeout);
        }
        if self.protocol == Protocol::Http && url.path() == "/" {
            url.set_path("/v1/traces");
        }
        Ok(Some(url))
    }

    pub(super) fn headers(&self) -> Result<HeaderMap, SettingsError> {
        self.headers_file.as_deref().map_or_else(|| Ok(HeaderMap::new()), read_headers)
    }
}

fn read_headers(path: &Path) -> Result<HeaderMap, SettingsError> {
    let text = fs::read_to_string(path).map_err(|cause| SettingsError::HeadersFile { path: path.into(), cause })?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    lines
        .filter(|(text, _)| !text.is_empty() && !text.starts_with('#'))
        .map(|(text, line)| parse_header(text).ok_or_else(|| SettingsError::Header { path: path.into(), line }))
        .collect()
}

fn parse_header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let mut value = HeaderValue::from_str(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}
