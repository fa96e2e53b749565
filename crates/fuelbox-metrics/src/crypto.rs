//! The cryptography provider for TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// Returns the `ring` provider. It builds quickly, and needs only a plain C compiler on every target.
#[allow(deprecated, reason = "rustls deprecates it only for having no post-quantum key exchange")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
