//! What each `sslmode` checks of the server's certificate. `docs/postgresql.md` has the table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use vetmem_guard::BoxError;

use super::conninfo::Conninfo;

pub(super) struct Tls {
    /// Each is tried in turn.
    pub(super) modes: &'static [SslMode],
    pub(super) connector: MakeRustlsConnect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Checks {
    Nothing,
    Authority,
    AuthorityAndName,
}

#[derive(Debug)]
struct Verifier {
    checks: Checks,
    /// Those that the user named. The server's own certificate may be one of them.
    named: Vec<CertificateDer<'static>>,
    /// The system's authorities with the named ones, if the system's count.
    system: Option<rustls_platform_verifier::Verifier>,
    provider: Arc<CryptoProvider>,
}

impl Tls {
    pub(super) fn take_from(
        conninfo: &mut Conninfo,
        ca_path: Option<&Path>,
    ) -> Result<Self, String> {
        let root = conninfo.take("sslrootcert");
        let usual = if root.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let (modes, checks): (&[SslMode], _) =
            match conninfo.take("sslmode").as_deref().unwrap_or(usual) {
                "disable" => (&[SslMode::Disable], Checks::AuthorityAndName),
                "allow" => (&[SslMode::Disable, SslMode::Require], Checks::Nothing),
                "prefer" => (&[SslMode::Prefer], Checks::AuthorityAndName),
                "no-verify" => (&[SslMode::Require], Checks::Nothing),
                "verify-ca" => (&[SslMode::Require], Checks::Authority),
                "require" | "verify-full" => (&[SslMode::Require], Checks::AuthorityAndName),
                _ => {
                    let all =
                        "disable, allow, prefer, require, verify-ca, verify-full or no-verify";
                    return Err(format!("store.url: sslmode must be {all}"));
                }
            };
        if root.as_deref() == Some("system") && checks != Checks::AuthorityAndName {
            return Err("store.url: sslrootcert=system needs sslmode=verify-full".into());
        }
        let mut root = root.filter(|root| root != "system").map(PathBuf::from);
        if checks == Checks::Authority && root.is_none() && ca_path.is_none() {
            // Anyone can get a certificate from one of the system's authorities.
            let usual = dirs::home_dir().map(|home| home.join(".postgresql/root.crt"));
            let missing = "store.url: sslmode=verify-ca needs sslrootcert, or store.ca_path";
            root = Some(usual.filter(|path| path.is_file()).ok_or(missing)?);
        }
        let mut named = Vec::new();
        for (setting, path) in
            [("store.url: sslrootcert", root.as_deref()), ("store.ca_path", ca_path)]
        {
            let read = path.filter(|_| modes != [SslMode::Disable]).map(certificates).transpose();
            named.extend(read.map_err(|cause| format!("{setting}: {cause}"))?.unwrap_or_default());
        }
        let trusts_system = root.is_none() && checks == Checks::AuthorityAndName;
        let client = match (conninfo.take("sslcert"), conninfo.take("sslkey")) {
            (Some(_), None) | (None, Some(_)) => {
                return Err("store.url: sslcert and sslkey go together".into());
            }
            (chain, key) => chain.zip(key),
        };
        let config = config(checks, named, trusts_system, client);
        let config = config.map_err(|cause| format!("store.url: TLS cannot be set up: {cause}"))?;
        Ok(Self { modes, connector: MakeRustlsConnect::new(config) })
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, BoxError> {
    let all: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    if all.is_empty() { Err("the file has no PEM certificate".into()) } else { Ok(all) }
}

/// `client` is the files of the client's own certificate and key.
fn config(
    checks: Checks,
    named: Vec<CertificateDer<'static>>,
    trusts_system: bool,
    client: Option<(String, String)>,
) -> Result<ClientConfig, BoxError> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let system = || {
        rustls_platform_verifier::Verifier::new_with_extra_roots(
            named.clone(),
            Arc::clone(&provider),
        )
    };
    let system = trusts_system.then(system).transpose()?;
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    let verifier = Arc::new(Verifier { checks, named, system, provider });
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let mut config = match client {
        Some((chain, key)) => builder.with_client_auth_cert(
            certificates(chain.as_ref())?,
            PrivateKeyDer::from_pem_file(key)?,
        )?,
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.checks == Checks::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        // A self-signed certificate usually calls itself an authority, which no chain may end in.
        let is_pinned = self.named.contains(certificate);
        if let Some(system) = self.system.as_ref().filter(|_| !is_pinned) {
            return system.verify_server_cert(certificate, chain, name, ocsp, now);
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.named.iter().cloned());
        let algorithms = self.provider.signature_verification_algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, algorithms) {
            Err(rustls::Error::InvalidCertificate(why)) if is_pinned && !is_about_time(&why) => {}
            checked => checked?,
        }
        if self.checks == Checks::AuthorityAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn is_about_time(why: &rustls::CertificateError) -> bool {
    use rustls::CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(why, Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. })
}
