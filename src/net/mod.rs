//! Listening and access, shared by the OTLP ports and the web address.

mod access;
mod answer;
mod bind;
mod browser;
mod guard;
mod handler;
mod offers;
mod outbox;
mod serve;
mod tokens;

pub use access::{Access, AccessError};
pub use answer::{Answer, Recipient};
pub use bind::{BindError, Listeners, bind, resolve};
pub use guard::{Denial, Guard};
pub use handler::{Handler, Hangup};
pub use offers::{Offer, header_list, offers};
pub use outbox::Outbox;
pub use serve::{CONNECTION_BYTES, STREAM_WINDOW, serve};
