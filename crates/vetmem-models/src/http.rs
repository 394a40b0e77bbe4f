use std::env;
use std::net::IpAddr;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use ureq::config::{ConfigBuilder, RedirectAuthHeaders};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy};

/// Of a client for `url` that trusts the system's certificates, and gives up on a request after
/// `limit`. Any status is a reply.
pub(crate) fn settings(url: &str, limit: Duration) -> ConfigBuilder<AgentScope> {
    let no_proxy = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    Agent::config_builder()
        .proxy(Proxy::try_from_env().filter(|_| !is_direct(url, &no_proxy)))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("vetmem/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(15)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_global(Some(limit))
}

/// Whether `url` is on this machine, or in `no_proxy` as curl reads that.
fn is_direct(url: &str, no_proxy: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let matcher = Matcher::builder().all("http://proxy.invalid").no(no_proxy).build();
    host.rsplit('.').next() == Some("localhost")
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback() || address.is_unspecified())
        || matcher.intercept(&uri).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_what_no_proxy_lists_are_reached_directly() {
        let is_direct = |host| is_direct(&format!("http://{host}/v1"), "corp.example, 10.0.0.0/8");
        for host in
            ["localhost:11434", "127.0.0.2", "[::1]:80", "gpu.corp.example", "10.1.2.3:8080"]
        {
            assert!(is_direct(host), "{host}");
        }
        for host in ["localhost.example", "notcorp.example", "192.0.2.1"] {
            assert!(!is_direct(host), "{host}");
        }
    }
}
