//! Rules about people's accounts: addresses, passwords, links and failed sign-ins.

use std::net::{IpAddr, Ipv6Addr};

use crate::{digest::Digest, refusal::Refusal, require, timestamp::Duration};

pub const SHORTEST_PASSWORD: usize = 12;
const LONGEST_PASSWORD: usize = 256;
const LONGEST_EMAIL: usize = 254;
const IPV6_NETWORK_MASK: u128 = u128::MAX << 64;

pub const SESSION_LIFETIME: Duration = Duration::days(14);
/// Where only single sign-on is allowed, a session goes through the provider again after this long.
pub const VOUCHED_LIFETIME: Duration = Duration::hours(1);
/// There the provider is also asked this often about each person who has a management key.
pub const ASK_PROVIDER_EVERY: Duration = Duration::minutes(20);
pub const INVITATION_LIFETIME: Duration = Duration::days(7);
pub const SIGN_ON_LIFETIME: Duration = Duration::minutes(15);
pub const LINK_LIFETIME: Duration = Duration::days(1);

words! {
    /// Says what a one-time link lets its holder do.
    pub enum LinkPurpose { Setup, SignIn, ResetPassword }
}

/// Returns an address as it is stored and compared. Only ASCII is folded: Unicode's folding would merge distinct
/// addresses.
pub fn email(typed: &str) -> Result<String, Refusal> {
    let email = typed.trim().to_ascii_lowercase();
    let (name, host) = email.split_once('@').unwrap_or_default();
    let has_both_parts = !name.is_empty() && !host.is_empty() && !host.contains('@');
    let is_one_word = !email.chars().any(|char| char.is_whitespace() || char.is_control());
    require!(
        has_both_parts && is_one_word && email.len() <= LONGEST_EMAIL,
        Refusal::invalid("Enter one email address, like name@example.com.").at("email")
    );
    Ok(email)
}

/// Length is all that is asked of a new password.
pub fn check_password(password: &str) -> Result<(), Refusal> {
    let sentence = format!("Choose a password of {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters.");
    require!(
        (SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&password.chars().count()),
        Refusal::invalid(sentence).at("password")
    );
    Ok(())
}

/// Returns what a failed sign-in counts against: the account, and the client's address if that is known.
/// One IPv6 subscriber holds a whole /64.
pub fn attempt_sources(email: &str, address: Option<IpAddr>) -> Vec<Digest> {
    let network = address.map(|address| match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & IPV6_NETWORK_MASK).into(),
        address => address,
    });
    let mut sources = vec![Digest::of(format!("account {email}"))];
    sources.extend(network.map(|network| Digest::of(format!("address {network}"))));
    sources
}

/// Returns whether an address is on this machine or a private network, which is where a proxy usually stands.
pub fn is_nearby(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_loopback() || address.is_private(),
        IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
    }
}

/// Walks `X-Forwarded-For` back from the peer for as long as each hop is a trusted proxy. What lies further left is
/// the client's own claim.
pub fn client_address(peer: IpAddr, forwarded_for: &str, trusted: impl Fn(&IpAddr) -> bool) -> IpAddr {
    let mut client = peer.to_canonical();
    for hop in forwarded_for.rsplit(',').map_while(|hop| hop.trim().parse::<IpAddr>().ok()) {
        if !trusted(&client) {
            break;
        }
        client = hop.to_canonical();
    }
    client
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_address_in_lower_case() {
        assert_eq!(email(" Ada@Example.com\n").as_deref(), Ok("ada@example.com"));
        for typed in ["", "ada", "@example.com", "ada@", "a@b.com, c@d.com", "a\0@b.com"] {
            assert!(email(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_password_is_measured_in_characters() {
        assert!(check_password(&"é".repeat(11)).is_err());
        assert!(check_password(&"é".repeat(12)).is_ok());
        assert!(check_password(&"e".repeat(257)).is_err());
    }

    #[test]
    fn only_trusted_proxies_name_the_client() {
        let client =
            |peer: &str, header| client_address(peer.parse().unwrap(), header, IpAddr::is_loopback).to_string();
        assert_eq!(client("192.0.2.1", "192.0.2.9"), "192.0.2.1");
        assert_eq!(client("127.0.0.1", "192.0.2.9, 192.0.2.1, 127.0.0.2"), "192.0.2.1");
        assert_eq!(client("::ffff:127.0.0.1", "192.0.2.1"), "192.0.2.1");
        assert_eq!(client("127.0.0.1", "192.0.2.9, unknown"), "127.0.0.1");
        assert_eq!(client("127.0.0.1", ""), "127.0.0.1");
    }

    #[test]
    fn attempts_count_against_a_whole_ipv6_network() {
        let source = |address: &str| attempt_sources("", address.parse().ok())[1];
        assert_eq!(source("2001:db8::1"), source("2001:db8::2"));
        assert_ne!(source("2001:db8::1"), source("2001:db8:0:1::1"));
        assert_eq!(source("::ffff:192.0.2.1"), source("192.0.2.1"));
        assert_ne!(source("::ffff:192.0.2.1"), source("::ffff:192.0.2.2"));
    }
}
