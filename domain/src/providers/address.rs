//! Where a connection may lead. People type the address, but the server's own network must stay out of their reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::connection::Dialect;
use crate::refusal::{Code, Refusal};

/// The variants are ordered from the widest audience to the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Public,
    /// Loopback and private networks are open only to hosts that the operator lists.
    Private,
    /// Link-local addresses, cloud metadata services and what is not one machine are open to nobody.
    Forbidden,
}

impl Reach {
    pub fn classify(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::classify_v4(address),
            IpAddr::V6(address) => Self::classify_v6(address),
        }
    }

    fn classify_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0, ..] | [169, 254, ..] | [224..=255, ..] => Self::Forbidden,
            // Alibaba, Azure and Oracle have metadata services outside the link-local range.
            [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Self::Forbidden,
            [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] => Self::Private,
            _ if address.is_loopback() || address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn classify_v6(address: Ipv6Addr) -> Self {
        let embedded = |high: u16, low: u16| Self::classify_v4((u32::from(high) << 16 | u32::from(low)).into());
        match address.segments() {
            _ if address.is_loopback() => Self::Private,
            // NAT64 and 6to4 lead to the IPv4 address inside them.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            // These are Amazon's and Google's metadata services.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Self::Forbidden,
            [0x2000..0x4000, ..] => Self::Public,
            _ if address.is_unique_local() => Self::Private,
            _ => Self::Forbidden,
        }
    }

    /// Checks an address that `host` is, or resolved to.
    pub fn admit(self, host: &str, address: IpAddr) -> Result<(), Refusal> {
        match Self::classify(address) {
            reach if reach <= self => Ok(()),
            Self::Forbidden => {
                Err(refuse(format!("{host} is a link-local or reserved address, which nobody may use.")))
            }
            _ => Err(needs_flag(host, "is on this server's own network")),
        }
    }

    /// Checks a name that only a proxy can resolve. Where it leads is then unknown, so the operator must have listed it.
    pub fn admit_unresolved(self, host: &str) -> Result<(), Refusal> {
        match self {
            Self::Public => Err(needs_flag(host, "does not resolve here, so the proxy could take it anywhere")),
            _ => Ok(()),
        }
    }
}

/// Says whether the URL is at a hosted provider's usual name, which no member can point elsewhere.
pub fn is_a_presets_host(url: &Url) -> bool {
    let hosted = Dialect::ALL.iter().map(|dialect| dialect.preset()).filter(|preset| preset.needs_secret);
    hosted.filter_map(|preset| Url::parse(preset.base_url).ok()).any(|usual| usual.origin() == url.origin())
}

/// Returns how far calls to this URL may reach, given the operator's `HOST` and `HOST:PORT` entries.
/// A name is checked again, with [`Reach::admit`], each time that it is resolved.
pub fn permitted_reach(url: &Url, private_hosts: &[String]) -> Result<Reach, Refusal> {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let names = |entry: &String| [host, &with_port].iter().any(|name| name.eq_ignore_ascii_case(entry.trim()));
    let reach = if private_hosts.iter().any(names) { Reach::Private } else { Reach::Public };
    match url.host() {
        Some(Host::Ipv4(address)) => reach.admit(&with_port, address.into())?,
        Some(Host::Ipv6(address)) => reach.admit(&with_port, address.into())?,
        Some(Host::Domain("localhost")) => reach.admit(&with_port, Ipv4Addr::LOCALHOST.into())?,
        _ => {}
    }
    if reach == Reach::Public && url.scheme() != "https" {
        return Err(needs_flag(&with_port, "would be sent everything unencrypted over http"));
    }
    Ok(reach)
}

fn needs_flag(host: &str, cause: &str) -> Refusal {
    refuse(format!("{host} {cause}. To allow it, the operator starts Switchproof with --allow-private-host {host}"))
}

fn refuse(detail: String) -> Refusal {
    Refusal::new(Code::AddressNotAllowed, detail).at("base_url")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted(url: &str, listed: &[&str]) -> Result<Reach, Refusal> {
        permitted_reach(&url.parse().unwrap(), &listed.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn addresses_are_classed_however_they_are_wrapped() {
        let classes = [
            (Reach::Public, "203.0.113.9 172.32.0.1 2001:db8::1 64:ff9b::cb00:7109"),
            (Reach::Private, "127.8.0.1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 ::1 fd12::1 ::ffff:10.0.0.1"),
            (Reach::Private, "2002:7f00:1::"),
            (Reach::Forbidden, "169.254.7.7 ::ffff:169.254.7.7 64:ff9b::a9fe:707 fe80::1 0.0.0.0 :: 224.0.0.1 ff02::1"),
        ];
        for (reach, addresses) in classes {
            for address in addresses.split(' ') {
                assert_eq!(Reach::classify(address.parse().unwrap()), reach, "{address}");
            }
        }
    }

    #[test]
    fn a_private_host_needs_the_operators_flag() {
        let refusal = permitted("http://localhost:11434/v1", &["localhost:8000"]).unwrap_err();
        assert!(refusal.detail.ends_with("--allow-private-host localhost:11434"), "{refusal}");
        assert_eq!(permitted("http://localhost:11434/v1", &["localhost:11434"]), Ok(Reach::Private));
        assert_eq!(permitted("http://[::1]:9/v1", &["[::1]"]), Ok(Reach::Private));
        assert!(permitted("https://2130706433/v1", &[]).is_err(), "127.0.0.1 as one number");
    }

    #[test]
    fn no_flag_opens_a_link_local_address() {
        assert!(permitted("http://169.254.7.7/v1", &["169.254.7.7"]).is_err());
        assert!(Reach::Private.admit("models.example", "fe80::1".parse().unwrap()).is_err());
    }

    #[test]
    fn an_unlisted_name_needs_https_and_a_public_address() {
        assert!(permitted("http://models.example/v1", &[]).is_err());
        let reach = permitted("https://models.example/v1", &[]).unwrap();
        assert!(reach.admit("models.example", "10.0.0.1".parse().unwrap()).is_err());
        assert!(reach.admit("models.example", "203.0.113.9".parse().unwrap()).is_ok());
    }
}
