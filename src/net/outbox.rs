//! Bounds the memory of answers that wait for their readers. When it is full, readers that have stalled are hung up on.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    io::{self, Read},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header;
use hyper::body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use super::{Answer, CONNECTION_BYTES, Hangup, Recipient};

const CHUNK_BYTES: u64 = 32 << 10;
/// A reader that has taken nothing for this long has stalled.
const STALL: Duration = Duration::from_millis(250);
/// How long an answer waits for readers that have not stalled. Prometheus gives up after ten seconds.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Outbox {
    limit: usize,
    slots: Mutex<Slots>,
    freed: Notify,
}

#[derive(Default)]
struct Slots {
    by_number: BTreeMap<u64, Slot>,
    taken: u64,
}

struct Slot {
    bytes: usize,
    last_read: Instant,
    hangup: Hangup,
}

/// The body of an answer, which gives up its slot when it is dropped.
struct Sending {
    outbox: Arc<Outbox>,
    slot: u64,
    content: Box<dyn Read + Send>,
    left: u64,
    when_sent: Option<Box<dyn FnOnce() + Send>>,
}

impl Outbox {
    pub fn new(limit: usize) -> Self {
        Self { limit, slots: Mutex::default(), freed: Notify::new() }
    }

    pub fn bytes(&self) -> usize {
        self.slots.lock().bytes()
    }

    /// Waits until there is room. Nothing accounts for an answer until then, so few that are large may wait at once.
    pub async fn send(self: &Arc<Self>, mut answer: Answer, recipient: Recipient) -> Response {
        let slot = self.take_slot(answer.gzip.len() + CONNECTION_BYTES, &recipient.hangup).await;
        let headers = [(header::CONTENT_TYPE, answer.content_type), (header::VARY, "accept-encoding")];
        let when_sent = answer.when_sent.take();
        let (left, content) = answer.content(&recipient);
        let body = axum::body::Body::new(Sending { outbox: Arc::clone(self), slot, content, left, when_sent });
        (headers, recipient.accepts_gzip.then_some([(header::CONTENT_ENCODING, "gzip")]), body).into_response()
    }

    /// Hangs up on every reader that stalls from now on, so that none holds up a shutdown. It never returns.
    pub async fn hurry(&self) -> Infallible {
        loop {
            self.slots.lock().make_room(0, Instant::now(), STALL);
            sleep(STALL).await;
        }
    }

    async fn take_slot(&self, bytes: usize, hangup: &Hangup) -> u64 {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let (freed, now) = (self.freed.notified(), Instant::now());
            let stall = if now < deadline { STALL } else { Duration::ZERO };
            // An answer that is larger than the limit goes alone.
            let room = self.limit.saturating_sub(bytes);
            {
                let mut slots = self.slots.lock();
                if slots.make_room(room, now, stall) {
                    return slots.add(Slot { bytes, last_read: now, hangup: hangup.clone() });
                }
            }
            let _ = timeout(STALL, freed).await;
        }
    }
}

impl Slots {
    fn bytes(&self) -> usize {
        self.by_number.values().map(|slot| slot.bytes).sum()
    }

    /// Hangs up on readers that have been still for `stall`, until the others take no more than `room`. Returns whether
    /// they do.
    fn make_room(&mut self, room: usize, now: Instant, stall: Duration) -> bool {
        while self.bytes() > room {
            let stillest = self.by_number.iter().min_by_key(|(_, slot)| slot.last_read);
            let Some((&number, slot)) = stillest.filter(|(_, slot)| slot.last_read + stall <= now) else {
                return false;
            };
            slot.hangup.hang_up();
            self.by_number.remove(&number);
        }
        true
    }

    fn add(&mut self, slot: Slot) -> u64 {
        self.taken += 1;
        self.by_number.insert(self.taken, slot);
        self.taken
    }
}

impl Body for Sending {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if self.left == 0 {
            return Poll::Ready(None);
        }
        let mut chunk = vec![0; self.left.min(CHUNK_BYTES) as usize];
        self.content.read_exact(&mut chunk)?;
        self.left -= chunk.len() as u64;
        if let Some(slot) = self.outbox.slots.lock().by_number.get_mut(&self.slot) {
            slot.last_read = Instant::now();
        }
        if self.left == 0
            && let Some(act) = self.when_sent.take()
        {
            act();
        }
        Poll::Ready(Some(Ok(Frame::data(chunk.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.outbox.slots.lock().by_number.remove(&self.slot);
        self.outbox.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    const TEXT: &[u8] = &[b'x'; 10 * CHUNK_BYTES as usize];

    async fn send(outbox: &Arc<Outbox>) -> (axum::body::Body, Hangup) {
        let (answer, hangup) = (Answer::write("text/plain", |out| out.write_all(TEXT)).unwrap(), Hangup::default());
        (outbox.send(answer, Recipient { accepts_gzip: false, hangup: hangup.clone() }).await.into_body(), hangup)
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_readers_are_hung_up_on_only_when_their_room_is_needed() {
        let outbox = Arc::new(Outbox::new(4 * CONNECTION_BYTES));
        let mut stalled = Vec::new();
        for _ in 0..20 {
            stalled.push(send(&outbox).await);
            assert!(outbox.bytes() <= 4 * CONNECTION_BYTES);
        }
        sleep(PATIENCE).await;
        assert_eq!(stalled.iter().position(|(_, hangup)| !hangup.0.is_cancelled()), Some(17));
        assert_eq!(stalled.pop().unwrap().0.collect().await.unwrap().to_bytes(), TEXT);
        drop(stalled);
        assert_eq!(outbox.bytes(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_reader_is_waited_for() {
        let outbox = Arc::new(Outbox::new(CONNECTION_BYTES));
        let (mut slow, hangup) = send(&outbox).await;
        let read = async move {
            while slow.frame().await.is_some() {
                sleep(STALL / 2).await;
            }
        };
        drop(tokio::join!(read, send(&outbox)));
        assert!(!hangup.0.is_cancelled());
    }
}
