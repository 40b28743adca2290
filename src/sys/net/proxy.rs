//! Chooses the proxy for a URL from the environment, by the same rules as Helm.

use std::net::IpAddr;

use ureq::Proxy;
use url::{Host, Url};

use super::address::is_loopback;

/// The proxy variables. Each may also be written in lower case.
pub(super) struct ProxySettings {
    http: Option<String>,
    https: Option<String>,
    no_proxy: String,
}

/// The proxy that one variable names.
pub(super) struct ChosenProxy<'a> {
    pub(super) variable: &'static str,
    address: &'a str,
}

impl ProxySettings {
    pub(super) fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let either_case = |name: &str| {
            let value = |name: &str| variable(name).filter(|value| !value.is_empty());
            value(name).or_else(|| value(&name.to_lowercase()))
        };
        Self {
            http: either_case("HTTP_PROXY"),
            https: either_case("HTTPS_PROXY"),
            no_proxy: either_case("NO_PROXY").unwrap_or_default().to_lowercase(),
        }
    }

    pub(super) fn choose(&self, url: &Url) -> Option<ChosenProxy<'_>> {
        let (variable, address) = match url.scheme() {
            "https" => ("HTTPS_PROXY", self.https.as_ref()?),
            _ => ("HTTP_PROXY", self.http.as_ref()?),
        };
        let is_direct =
            is_loopback(url) || (self.no_proxy.split(',')).any(|entry| excludes(entry.trim(), url));
        (!is_direct).then_some(ChosenProxy { variable, address })
    }
}

impl ChosenProxy<'_> {
    pub(super) fn parse(&self) -> Result<Proxy, ureq::Error> {
        // Helm lets a SOCKS proxy resolve names, which this machine may be unable to do.
        match self.address.strip_prefix("socks5://") {
            Some(rest) => Proxy::new(&format!("socks5h://{rest}")),
            None => Proxy::new(self.address),
        }
    }
}

/// Returns whether one entry of `NO_PROXY` covers `url`.
fn excludes(entry: &str, url: &Url) -> bool {
    let address: IpAddr = match url.host() {
        _ if entry == "*" => return true,
        Some(Host::Domain(name)) => {
            return on_port(entry, url).is_some_and(|pattern| covers_name(pattern, name));
        }
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        None => return false,
    };
    if let Some((network, length)) = entry.split_once('/') {
        return (network.parse().ok().zip(length.parse().ok()))
            .is_some_and(|(network, length)| is_in_network(address, network, length));
    }
    let is_address = |text: &str| text.trim_matches(['[', ']']).parse() == Ok(address);
    is_address(entry) || on_port(entry, url).is_some_and(is_address)
}

/// Returns the host in `entry`, unless the entry names another port than that of `url`.
fn on_port<'a>(entry: &'a str, url: &Url) -> Option<&'a str> {
    match entry.rsplit_once(':') {
        Some((host, port)) => (port.parse().ok() == url.port_or_known_default()).then_some(host),
        None => Some(entry),
    }
}

/// A name covers itself and its subdomains. With a leading `.` or `*.` it covers only subdomains.
fn covers_name(pattern: &str, name: &str) -> bool {
    let parent = pattern.strip_prefix("*.").or(pattern.strip_prefix('.'));
    let prefix = name.strip_suffix(parent.unwrap_or(pattern));
    !pattern.is_empty()
        && prefix
            .is_some_and(|prefix| prefix.ends_with('.') || (prefix.is_empty() && parent.is_none()))
}

fn is_in_network(address: IpAddr, network: IpAddr, prefix_length: u32) -> bool {
    let shared_bits = match (address, network) {
        (IpAddr::V4(left), IpAddr::V4(right)) => (left.to_bits() ^ right.to_bits()).leading_zeros(),
        (IpAddr::V6(left), IpAddr::V6(right)) => (left.to_bits() ^ right.to_bits()).leading_zeros(),
        _ => return false,
    };
    shared_bits >= prefix_length
}

/// The expected answers are those of Helm 3 and 4.
#[cfg(test)]
mod tests {
    use super::*;

    const NAMED: &str = "https://charts.corp.test:8001";

    fn choose(url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let settings = ProxySettings::read(|name| {
            let (_, value) = variables.iter().find(|(key, _)| *key == name)?;
            Some(value.to_string())
        });
        let chosen = settings.choose(&url.parse().unwrap())?;
        Some(chosen.parse().unwrap().host().to_owned())
    }

    #[test]
    fn each_scheme_has_its_own_variable_and_this_machine_is_reached_directly() {
        let plain = "http://charts.corp.test";
        let cases: [(_, &[_], _); 10] = [
            (NAMED, &[("HTTPS_PROXY", "a:1")], Some("a")),
            (plain, &[("HTTPS_PROXY", "a:1")], None),
            (NAMED, &[("HTTP_PROXY", "a:1")], None),
            (NAMED, &[("ALL_PROXY", "a:1")], None),
            (
                plain,
                &[("http_proxy", "a:1"), ("ALL_PROXY", "socks5://b:1")],
                Some("a"),
            ),
            (
                NAMED,
                &[("HTTPS_PROXY", "a:1"), ("https_proxy", "b:1")],
                Some("a"),
            ),
            (
                NAMED,
                &[("HTTPS_PROXY", ""), ("https_proxy", "socks5://b:1")],
                Some("b"),
            ),
            ("https://localhost", &[("HTTPS_PROXY", "a:1")], None),
            ("https://127.0.0.1", &[("HTTPS_PROXY", "a:1")], None),
            ("https://[::1]", &[("HTTPS_PROXY", "a:1")], None),
        ];
        for (url, variables, expected) in cases {
            assert_eq!(
                choose(url, variables).as_deref(),
                expected,
                "{url} {variables:?}"
            );
        }
    }

    #[test]
    fn no_proxy_takes_domains_addresses_networks_and_ports() {
        for (url, direct, proxied) in [
            (
                NAMED,
                "corp.test|a, .corp.test|*.corp.test|CORP.test|charts.corp.test|corp.test:8001|*|a,*",
                "orp.test|*corp.test|.charts.corp.test|corp.test:443|a corp.test|charts.*|corp.test.|.|,",
            ),
            (
                "https://10.1.2.3:8001",
                "10.0.0.0/8|10.1.2.3|10.1.2.3:8001|0.0.0.0/0",
                "10.1.3.0/24|10.1.2.3:1|2.3|10.*",
            ),
            (
                "https://[fd00::1]:8001",
                "fd00::/8|fd00::1|[fd00::1]:8001",
                "",
            ),
        ] {
            for (lists, is_proxied) in [(direct, false), (proxied, true)] {
                for list in lists.split('|') {
                    let chosen = choose(url, &[("HTTPS_PROXY", "a:1"), ("NO_PROXY", list)]);
                    assert_eq!(chosen.is_some(), is_proxied, "{url} {list}");
                }
            }
        }
    }
}
