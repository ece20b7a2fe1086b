//! The TLS client of PostgreSQL's driver.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use storewright::__private::derived::{Tls, TlsMode};
use storewright::{Error, Result};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) fn connector(tls: &Tls) -> Result<MakeRustlsConnect> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum exchange, but builds with only a C compiler"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let any = AnyCertificate(provider.signature_verification_algorithms);
    let config = ClientConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().map_err(Error::backend)?;
    let config = match tls.mode {
        TlsMode::Verify => config.with_root_certificates(roots(tls)?),
        _ => config.dangerous().with_custom_certificate_verifier(Arc::new(any)),
    };
    let Some(identity) = &tls.identity else {
        return Ok(MakeRustlsConnect::new(config.with_no_client_auth()));
    };
    let unusable = || {
        Error::invalid(
            "database URL",
            "its `sslcert` and `sslkey` are not a certificate and its key",
        )
    };
    let chain = CertificateDer::pem_slice_iter(&identity.certificate).flatten().collect();
    let key = PrivateKeyDer::from_pem_slice(&identity.key).map_err(|_| unusable())?;
    Ok(MakeRustlsConnect::new(config.with_client_auth_cert(chain, key).map_err(|_| unusable())?))
}

fn roots(tls: &Tls) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    match &tls.authorities {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(pem) => {
            _ = roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten())
        }
    }
    match roots.is_empty() {
        true => Err(Error::invalid("database URL", "its CA file holds no usable certificate")),
        false => Ok(roots),
    }
}

/// What `prefer` and `require` mean in libpq: the server proves that it holds the certificate's key,
/// but nobody vouches for the certificate.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
