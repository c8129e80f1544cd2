//! Chooses the proxy for a profile's server, by the rules of Go and so of pprof.

use std::net::IpAddr;

use ureq::Proxy;

use super::address::ProfileUrl;
use crate::{Error, Result};

pub(super) fn of_environment(url: &ProfileUrl) -> Result<Option<Proxy>> {
    let variable = |name: &str| {
        let mut values = [name.to_owned(), name.to_lowercase()]
            .into_iter()
            .flat_map(std::env::var);
        values.find(|value| !value.is_empty())
    };
    let (name, usual_port) = match url.scheme.starts_with("https") {
        true => ("HTTPS_PROXY", 443),
        false => ("HTTP_PROXY", 80),
    };
    let exceptions = variable("NO_PROXY").unwrap_or_default();
    let is_direct = is_direct(
        &url.host.to_lowercase(),
        url.port.unwrap_or(usual_port),
        &exceptions.to_lowercase(),
    );
    let parse = |proxy: String| {
        Proxy::new(&proxy).map_err(|_| Error::invalid_option(format!("{name} is no valid URL")))
    };
    variable(name).filter(|_| !is_direct).map(parse).transpose()
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_direct(host: &str, port: u16, exceptions: &str) -> bool {
    let is_local = host == "localhost" || ip_address(host).is_some_and(|ip| ip.is_loopback());
    is_local
        || exceptions
            .split(',')
            .any(|exception| matches(exception.trim(), host, port))
}

/// An exception is `*`, a network, or an address or domain with or without a port.
fn matches(exception: &str, host: &str, port: u16) -> bool {
    if let Some((network, bits)) = exception.split_once('/') {
        return is_in_network(host, network, bits).unwrap_or(false);
    }
    let with_port = exception
        .rsplit_once(':')
        .filter(|_| ip_address(exception).is_none());
    let (name, fits_port) = with_port.map_or((exception, true), |(name, own)| {
        (name, own.parse() == Ok(port))
    });
    let fits_name = match (ip_address(name), name.trim_start_matches('*')) {
        (Some(ip), _) => ip_address(host) == Some(ip),
        (None, "") => name == "*",
        (None, suffix) if suffix.starts_with('.') => host.ends_with(suffix),
        (None, domain) => host == domain || host.ends_with(&format!(".{domain}")),
    };
    fits_name && fits_port
}

fn is_in_network(host: &str, network: &str, bits: &str) -> Option<bool> {
    let same_bits = match (ip_address(host)?, ip_address(network)?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(same_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_domains_networks_and_ports() {
        let exceptions = "a.test, .b.test,c.test:6060,192.0.2.0/24,[2001:db8::1]:80";
        for (host, port, expected) in [
            ("a.test", 1, true),
            ("x.a.test", 1, true),
            ("xa.test", 1, false),
            ("b.test", 1, false),
            ("x.b.test", 1, true),
            ("c.test", 6060, true),
            ("c.test", 80, false),
            ("192.0.2.7", 1, true),
            ("192.0.3.7", 1, false),
            ("[2001:db8::1]", 80, true),
            ("[::1]", 1, true),
            ("localhost.d.test", 1, false),
        ] {
            assert_eq!(is_direct(host, port, exceptions), expected, "{host}:{port}");
        }
        assert!(is_direct("d.test", 1, "*") && !is_direct("d.test", 1, ""));
    }
}
