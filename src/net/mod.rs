//! Listening and access, shared by the OTLP ports and the web address.

mod access;
mod bind;
mod browser;
mod guard;
mod handler;
mod serve;
mod tokens;

pub use access::{Access, AccessError};
pub use bind::{BindError, Listeners, bind, resolve};
pub use guard::{Denial, Guard};
pub use handler::Handler;
pub use serve::{CONNECTION_BYTES, STREAM_WINDOW, serve};
