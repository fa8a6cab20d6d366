//! Secrets that clients present. This type has no `Debug`, so that no log line can hold one.

use base64::{Engine, prelude::BASE64_STANDARD};
use subtle::{Choice, ConstantTimeEq};

/// Several are valid at once, so that senders can move from one to the next.
#[derive(Clone)]
pub(super) struct Tokens(Vec<Box<[u8]>>);

impl Tokens {
    pub fn parse(file: &[u8]) -> Result<Self, &'static str> {
        let lines = file.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let tokens: Vec<Box<[u8]>> = lines.map(Box::from).collect();
        if tokens.is_empty() {
            return Err("holds no token");
        }
        // Otherwise a comment, or a line of some other file, would become a password.
        if !tokens.iter().flatten().all(u8::is_ascii_graphic) {
            return Err("each line must be one token of printable ASCII without spaces");
        }
        Ok(Self(tokens))
    }

    /// Whether an `Authorization` value holds a token, as a bearer token or as the password of any user.
    pub fn accept(&self, authorization: &[u8]) -> bool {
        let Some((scheme, credentials)) = split_once(authorization, b' ') else { return false };
        let credentials = credentials.trim_ascii();
        if scheme.eq_ignore_ascii_case(b"bearer") {
            return self.contains(credentials);
        }
        scheme.eq_ignore_ascii_case(b"basic")
            && BASE64_STANDARD
                .decode(credentials)
                .is_ok_and(|pair| split_once(&pair, b':').is_some_and(|(_, password)| self.contains(password)))
    }

    fn contains(&self, offered: &[u8]) -> bool {
        self.0.iter().fold(Choice::from(0), |found, token| found | token.ct_eq(offered)).into()
    }
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}
