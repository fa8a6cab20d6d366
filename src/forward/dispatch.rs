//! Empties the queue: joins small requests, and tries each until it is settled.

use std::{fmt, sync::Arc, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::JoinSet,
    time::{self, Instant},
};
use tokio_util::sync::CancellationToken;

use super::{
    Backend, Parcel,
    reply::{Failure, Kind, Taken},
};

/// What requests are joined or cut to. gRPC servers take 4 MiB unless they are told otherwise.
pub const REQUEST_BYTES: usize = 1 << 20;
/// How long a small request waits for others. Roots are released one by one.
const LINGER: Duration = Duration::from_millis(50);
/// Lets a burst of roots gather, which would otherwise each wake this task.
const NAP: Duration = Duration::from_millis(2);
/// Enough for 80 MiB/s to a backend that is 100 ms away.
const IN_FLIGHT: usize = 8;
/// Jitter adds up to as much again. Senders are held back meanwhile, so the longest wait is short.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

pub struct Dispatcher {
    backend: Backend,
    retry_for: Duration,
    down_since: Mutex<Option<Instant>>,
    /// The queue takes no more.
    pub closing: CancellationToken,
    /// What is still unsent fails.
    pub abandoned: CancellationToken,
    /// Apart, so that news of a retry never hides a loss.
    retries: Warnings,
    pub losses: Warnings,
}

/// Says at most one thing in a while: a dead backend fails every request in the same way.
#[derive(Default)]
pub struct Warnings {
    last: Mutex<Option<Instant>>,
}

impl Warnings {
    pub fn warn(&self, message: fmt::Arguments) {
        let mut last = self.last.lock();
        if last.is_none_or(|last| last.elapsed() >= BETWEEN_WARNINGS) {
            *last = Some(Instant::now());
            tracing::warn!("forwarding: {message}");
        }
    }
}

impl Dispatcher {
    pub fn new(backend: Backend, retry_for: Duration) -> Self {
        let [closing, abandoned] = Default::default();
        let [retries, losses] = Default::default();
        Self { backend, retry_for, down_since: Mutex::default(), closing, abandoned, retries, losses }
    }

    pub async fn run(self: Arc<Self>, mut queue: UnboundedReceiver<Parcel>) {
        let mut in_flight = JoinSet::new();
        let drain = async {
            let mut left_over = None;
            while let Some(parcels) = self.gather(&mut queue, &mut left_over).await {
                in_flight.spawn(Arc::clone(&self).deliver(parcels));
                while in_flight.len() >= IN_FLIGHT {
                    in_flight.join_next().await;
                }
            }
            while in_flight.join_next().await.is_some() {}
        };
        self.abandoned.run_until_cancelled(drain).await;
        in_flight.shutdown().await;
    }

    /// The parcels for one request. `left_over` is the one that did not fit in the last.
    async fn gather(
        &self,
        queue: &mut UnboundedReceiver<Parcel>,
        left_over: &mut Option<Parcel>,
    ) -> Option<Vec<Parcel>> {
        let first = match left_over.take() {
            Some(parcel) => parcel,
            None => self.next(queue).await?,
        };
        let (mut bytes, deadline) = (first.request.len(), Instant::now() + LINGER);
        let mut parcels = vec![first];
        while bytes < REQUEST_BYTES
            && Instant::now() < deadline
            && let Ok(Some(parcel)) = time::timeout_at(deadline, self.next(queue)).await
        {
            bytes += parcel.request.len();
            if bytes > REQUEST_BYTES {
                *left_over = Some(parcel);
            } else {
                parcels.push(parcel);
                if bytes < REQUEST_BYTES && queue.is_empty() {
                    time::sleep(NAP).await;
                }
            }
        }
        Some(parcels)
    }

    async fn next(&self, queue: &mut UnboundedReceiver<Parcel>) -> Option<Parcel> {
        if let Some(parcel) = self.closing.run_until_cancelled(queue.recv()).await {
            return parcel;
        }
        queue.close();
        queue.recv().await
    }

    async fn deliver(self: Arc<Self>, parcels: Vec<Parcel>) {
        let mut groups = vec![parcels];
        while let Some(mut parcels) = groups.pop() {
            match self.post(parcels.iter().map(|parcel| parcel.request.clone()).collect()).await {
                Ok(Taken { rejected, remark }) => {
                    if rejected > 0 || !remark.is_empty() {
                        self.losses.warn(format_args!("the backend rejected {rejected} spans: {remark}"));
                    }
                    Parcel::settle(parcels, rejected);
                }
                // One sender's spans must not be refused for another's that they happened to travel with.
                Err(Failure { kind: Kind::Content, .. }) if parcels.len() > 1 => {
                    groups.extend([parcels.split_off(parcels.len() / 2), parcels]);
                }
                Err(Failure { kind: Kind::Content | Kind::Final, reason }) => {
                    self.losses.warn(format_args!("the backend refused a request: {reason}"));
                    Parcel::settle(parcels, u64::MAX);
                }
                Err(Failure { kind: Kind::Passing(_), reason }) => {
                    self.losses.warn(format_args!("spans are lost, since forward.retry_for has run out: {reason}"));
                }
            }
        }
    }

    async fn post(&self, requests: Vec<Bytes>) -> Result<Taken, Failure> {
        let started = Instant::now();
        (|| self.attempt(requests.clone()))
            .retry(BACKOFF)
            .adjust(|failure, backoff| {
                let Kind::Passing(asked) = failure.kind else { return None };
                Some(backoff?.max(asked)).filter(|wait| wait.saturating_add(started.elapsed()) <= self.retry_for)
            })
            .notify(|failure, _| self.retries.warn(format_args!("trying again: {}", failure.reason)))
            .await
    }

    async fn attempt(&self, requests: Vec<Bytes>) -> Result<Taken, Failure> {
        let result = self.backend.post(requests).await;
        let is_down = matches!(result, Err(Failure { kind: Kind::Passing(_), .. }));
        let mut down_since = self.down_since.lock();
        *down_since = is_down.then(|| down_since.unwrap_or_else(Instant::now));
        result
    }

    /// Whether every attempt has failed for as long as one request is tried.
    pub fn has_given_up(&self) -> bool {
        self.down_since.lock().is_some_and(|since| since.elapsed() >= self.retry_for)
    }
}
