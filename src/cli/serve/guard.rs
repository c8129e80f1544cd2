//! Keeps other sites from reading the server through the user's browser.

use std::net::{IpAddr, SocketAddr};

use super::http::Request;

pub(super) struct OriginGuard {
    /// The name that the user gave.
    host: String,
    is_loopback: bool,
    machine: Option<String>,
}

impl OriginGuard {
    pub fn new(host: &str, bound: SocketAddr) -> Self {
        let machine = std::fs::read_to_string("/proc/sys/kernel/hostname")
            .or_else(|_| std::env::var("COMPUTERNAME"));
        Self {
            host: host.to_owned(),
            is_loopback: bound.ip().is_loopback(),
            machine: machine.ok().map(|name| name.trim().to_owned()),
        }
    }

    pub fn allows(&self, request: &Request) -> bool {
        let Some(host) = request.header("host") else {
            return false;
        };
        let is_own_origin = request
            .header("origin")
            .is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
        // Another site may link to a view, but not load one into itself.
        let is_embedded = matches!(
            request.header("sec-fetch-site"),
            Some("cross-site" | "same-site")
        ) && request.header("sec-fetch-dest") != Some("document");
        self.is_own(host) && is_own_origin && !is_embedded
    }

    /// Any other name could be one that an attacker has pointed at this machine. The port may be
    /// another, as through a tunnel.
    fn is_own(&self, host: &str) -> bool {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.is_loopback,
            Err(_) => {
                let machine = self.machine.as_deref().filter(|_| !self.is_loopback);
                ["localhost", &self.host]
                    .into_iter()
                    .chain(machine)
                    .any(|own| own.eq_ignore_ascii_case(name))
            }
        }
    }
}
