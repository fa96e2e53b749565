//! Announces alerts in the log and through the webhook.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use serde_json::json;
use tracing::dispatcher::{Dispatch, with_default};
use ureq::Agent;
use ureq::http::Uri;

use super::{Alert, Rules};
use crate::Location;
use crate::util::{is_loopback, lock};

const POST_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// How long a flush waits for the webhook.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Notifier {
    location: Location,
    rules: OnceLock<Rules>,
    in_flight: Arc<InFlight>,
}

/// The number of webhook requests in flight, with a condition variable that signals when one finishes.
#[derive(Default)]
struct InFlight {
    count: Mutex<usize>,
    done: Condvar,
}

/// Counts as one request in flight until it is dropped.
struct InFlightGuard(Arc<InFlight>);

impl Drop for InFlightGuard {
    fn drop(&mut self) {
        *lock(&self.0.count) -= 1;
        self.0.done.notify_all();
    }
}

impl Notifier {
    /// Creates a notifier. If `rules` is `None`, the location's rules are loaded when they are first needed.
    pub(crate) fn new(location: &Location, rules: Option<Rules>) -> Self {
        let rules = rules.map(OnceLock::from).unwrap_or_default();
        Self { location: location.clone(), rules, in_flight: Arc::default() }
    }

    pub(crate) fn rules(&self) -> &Rules {
        self.rules.get_or_init(|| {
            Rules::load(&self.location).unwrap_or_else(|error| {
                tracing::warn!("{error}. The default rules apply, without a webhook");
                Rules::default()
            })
        })
    }

    pub(super) fn announce(&self, alert: &Alert) {
        tracing::warn!(target: "fuelbox_metrics::alert", rule = alert.rule, "Fuelbox alert: {}", alert.message);
        self.post(alert);
    }

    /// Sends the alert to the webhook, if there is one, on a new thread.
    pub(crate) fn post(&self, alert: &Alert) {
        let Some(webhook) = self.rules().webhook.clone() else { return };
        // Chat services display `text`. It is escaped because they would act on a mention in angle brackets.
        let text = alert.message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body = json!({"version": 1, "text": format!("Fuelbox: {text}"), "alert": alert}).to_string();
        *lock(&self.in_flight.count) += 1;
        let post = InFlightGuard(self.in_flight.clone());
        let thread = thread::Builder::new().name("fuelbox-webhook".into()).spawn(move || {
            let _post = post;
            // Tracing is off for the request. The HTTP client would log the URL, which is often a secret.
            if let Err(error) = with_default(&Dispatch::none(), || send(&webhook, &body)) {
                let host = webhook.host().unwrap_or_default();
                tracing::warn!("cannot send an alert to the webhook at {host}: {error}; check its address");
            }
        });
        if let Err(error) = thread {
            tracing::warn!("cannot start a thread to send an alert to the webhook: {error}");
        }
    }

    /// Waits up to [`FLUSH_TIMEOUT`] for the requests in flight to finish.
    pub(crate) fn flush(&self) {
        let count = lock(&self.in_flight.count);
        let _count = self.in_flight.done.wait_timeout_while(count, FLUSH_TIMEOUT, |count| *count > 0);
    }
}

/// Posts `body` to the webhook, and retries after a transient failure.
fn send(webhook: &Uri, body: &str) -> Result<(), ureq::Error> {
    let agent = agent(webhook);
    let mut delays = RETRY_DELAYS.into_iter();
    loop {
        let status =
            agent.post(webhook).content_type("application/json").send(body).map(|reply| reply.status());
        let error = match status {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) => ureq::Error::StatusCode(status.as_u16()),
            Err(error) => error,
        };
        // A timeout is not retried, because the alert may well have arrived.
        let is_transient = matches!(error, ureq::Error::StatusCode(429 | 500..) | ureq::Error::Io(_));
        match delays.next() {
            Some(delay) if is_transient => thread::sleep(delay),
            _ => return Err(error),
        }
    }
}

#[cfg(feature = "tls")]
fn tls_config(webhook: &Uri) -> ureq::tls::TlsConfig {
    use ureq::tls::{Certificate, RootCerts, TlsConfig};

    let roots = match webhook.scheme_str() {
        Some("https") => rustls_native_certs::load_native_certs().certs,
        _ => Vec::new(),
    };
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crate::crypto::provider())
        .root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())))
        .build()
}

fn agent(webhook: &Uri) -> Agent {
    let mut config = Agent::config_builder()
        .timeout_global(Some(POST_TIMEOUT))
        .max_redirects(0)
        .user_agent(concat!("fuelbox/", env!("CARGO_PKG_VERSION")));
    #[cfg(feature = "tls")]
    {
        config = config.tls_config(tls_config(webhook));
    }
    let host = webhook.host().unwrap_or_default().trim_matches(['[', ']']);
    if is_loopback(host) {
        config = config.proxy(None);
    }
    config.build().into()
}
