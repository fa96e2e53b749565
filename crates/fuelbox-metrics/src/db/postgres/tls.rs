//! TLS, with the meanings that libpq gives to `sslmode` and `sslrootcert`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use x509_cert::der::{Decode, Encode};

use super::url::invalid;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub(super) fn from_name(name: &str) -> Result<Self> {
        Ok(match name {
            "disable" => Self::Disable,
            "allow" => Self::Allow,
            "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => return Err(invalid("sslmode is disable, allow, prefer, require, verify-ca or verify-full")),
        })
    }
}

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    /// The file of trusted root certificates. Without one, `verify-full` uses the system's roots and the
    /// weaker modes verify nothing.
    root_file: Option<PathBuf>,
    /// The files that hold the client's certificate and its private key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    pub(super) fn new(
        mode: Option<Mode>,
        roots: Option<PathBuf>,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    ) -> Result<Self> {
        let (mode, root_file) = if roots.as_deref() == Some(Path::new("system")) {
            if mode.is_some_and(|mode| mode != Mode::VerifyFull) {
                return Err(invalid("sslrootcert=system needs sslmode=verify-full"));
            }
            (Mode::VerifyFull, None)
        } else {
            (mode.unwrap_or(Mode::Prefer), roots.or_else(default_root_file))
        };
        if mode == Mode::VerifyCa && root_file.is_none() {
            return Err(invalid("sslmode=verify-ca needs sslrootcert=FILE"));
        }
        if certificate.is_some() != key.is_some() {
            return Err(invalid("sslcert and sslkey go together"));
        }
        Ok(Self { mode, root_file, identity: certificate.zip(key) })
    }

    /// Returns the modes to connect with, in the order in which to try them.
    pub(super) fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        }
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, String> {
        let provider = crate::crypto::provider();
        let trusted = match &self.root_file {
            _ if self.mode == Mode::Disable => None,
            Some(path) => Some(certificates(path)?),
            None => (self.mode == Mode::VerifyFull).then(|| rustls_native_certs::load_native_certs().certs),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().flatten().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { trusted, roots, check_name: self.mode == Mode::VerifyFull, algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
                builder
                    .with_client_auth_cert(certificates(certificate)?, secret)
                    .map_err(|e| unreadable(key, e))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }
}

fn default_root_file() -> Option<PathBuf> {
    let folder = if cfg!(windows) {
        PathBuf::from(env::var_os("APPDATA")?).join("postgresql")
    } else {
        env::home_dir()?.join(".postgresql")
    };
    Some(folder.join("root.crt")).filter(|path| path.exists())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unreadable(path, "it holds no PEM certificate")),
        found => found.map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

#[derive(Debug)]
struct Verifier {
    /// The trusted certificates. `None` accepts any certificate, so the connection is encrypted but the
    /// server is not authenticated.
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Parses a certificate. Unlike webpki, this accepts the version 1 certificates that a plain `openssl x509
/// -req` makes.
fn parse_certificate(
    certificate: &CertificateDer<'_>,
) -> Result<x509_cert::TbsCertificate, CertificateError> {
    let certificate = x509_cert::Certificate::from_der(certificate);
    certificate.map(|certificate| certificate.tbs_certificate).map_err(|_| CertificateError::BadEncoding)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        if trusted.iter().any(|root| root.as_ref() == certificate.as_ref()) {
            // The server's own certificate is a trusted root, as with a self-signed one. webpki would refuse
            // that, so the expiry is checked here.
            if parse_certificate(certificate)?.validity.not_after.to_unix_duration().as_secs() < now.as_secs()
            {
                return Err(CertificateError::Expired.into());
            }
        } else {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.check_name {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if ParsedCertificate::try_from(certificate).is_ok() {
            return crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms);
        }
        let key = parse_certificate(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
