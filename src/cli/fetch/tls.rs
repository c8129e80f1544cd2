//! TLS to a profile's server. ureq's own refuses a self-signed certificate that the user has named,
//! and panics on some certificates of clients.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, InconsistentKeys,
    RootCertStore, SignatureScheme, StreamOwned,
};
use ureq::Agent;
use ureq::config::Config;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    TcpConnector, Transport, TransportAdapter,
};

use super::address::ProfileUrl;
use super::options::FetchArgs;
use crate::{Error, Result};

pub(super) fn agent(config: Config, url: &ProfileUrl, args: &FetchArgs) -> Result<Agent> {
    let provider = crate::symbols::crypto_provider();
    let trust = match &args.tls_ca {
        _ if url.scheme.ends_with("+insecure") => Trust::Anyone,
        Some(path) => Trust::Named(certificates(path)?),
        None => Trust::System,
    };
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(|fault| Error::unavailable(fault.to_string()))?;
    let key = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
    let key = key
        .map(|(certificate, key)| client_key(certificate, key, &provider))
        .transpose()?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { trust, provider }));
    let tls = match key {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    };
    let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
    Ok(Agent::with_parts(
        config,
        connector.chain(TlsConnector(Arc::new(tls))),
        DefaultResolver::default(),
    ))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::from(error).about(path.display().to_string()))
}

fn lacks(path: &Path, what: &str) -> Error {
    Error::invalid_option(format!("{} holds no {what} in PEM format", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&read(path)?)
        .flatten()
        .collect();
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| lacks(path, "certificate"))
}

fn client_key(certificate: &Path, path: &Path, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let key =
        PrivateKeyDer::from_pem_slice(&read(path)?).map_err(|_| lacks(path, "private key"))?;
    let key = provider
        .key_provider
        .load_private_key(key)
        .map_err(|_| lacks(path, "usable private key"))?;
    let key = CertifiedKey::new(certificates(certificate)?, key);
    // A certificate of version 1 cannot be checked here, and is for the server to judge.
    if key.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        let text = format!(
            "{} is not the key of {}",
            path.display(),
            certificate.display()
        );
        return Err(Error::invalid_option(text));
    }
    Ok(key)
}

#[derive(Debug)]
enum Trust {
    System,
    Named(Vec<CertificateDer<'static>>),
    Anyone,
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let provider = Arc::clone(&self.provider);
        let named = match &self.trust {
            Trust::Anyone => return Ok(ServerCertVerified::assertion()),
            Trust::System => {
                let system = rustls_platform_verifier::Verifier::new(provider)?;
                return system.verify_server_cert(certificate, chain, name, ocsp, now);
            }
            Trust::Named(named) => named,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(named.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
            .build()
            .map_err(|fault| rustls::Error::General(fault.to_string()))?;
        match verifier.verify_server_cert(certificate, chain, name, ocsp, now) {
            // A self-signed certificate says that it is an authority's, which is told after its dates.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if named.contains(certificate) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trust {
            Trust::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls12_signature(
                message,
                certificate,
                signature,
                &self.provider.signature_verification_algorithms,
            ),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trust {
            Trust::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => verify_tls13_signature(
                message,
                certificate,
                signature,
                &self.provider.signature_verification_algorithms,
            ),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}

#[derive(Debug)]
struct TlsConnector(Arc<ClientConfig>);

impl<Plain: Transport> Connector<Plain> for TlsConnector {
    type Out = Either<Plain, TlsTransport>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        plain: Option<Plain>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let plain = match plain {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let host = details
            .uri
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(std::io::Error::other)?;
        let connection =
            ClientConnection::new(Arc::clone(&self.0), name).map_err(std::io::Error::other)?;
        let socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        let config = details.config;
        // The first write makes the handshake.
        Ok(Some(Either::B(TlsTransport {
            stream: StreamOwned::new(connection, socket),
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        })))
    }
}

struct TlsTransport {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for TlsTransport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TlsTransport")
    }
}

impl Transport for TlsTransport {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, length: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..length])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    /// No connection is used twice.
    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        true
    }
}
