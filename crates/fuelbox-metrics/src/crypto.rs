//! The cryptography behind TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// `ring`, which builds quickly and for every target with a plain C compiler.
#[allow(deprecated, reason = "rustls deprecates it only for having no post-quantum key exchange")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
