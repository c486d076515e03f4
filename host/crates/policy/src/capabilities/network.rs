//! What HTTP and TCP share. Hosts, origins and endpoints: one spelling for each, and which addresses they may reach.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::rules::Target;
use crate::{Grants, Phase, Refusal, Rule};

const MAX_NAME_LENGTH: usize = 253;
const ALL_PORTS: RangeInclusive<u16> = 1..=u16::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// In lower-case ASCII, with no trailing dot.
    Name(String),
    Ip(IpAddr),
}

impl Host {
    /// Reads `0x7f.1`, `2130706433` and `[::ffff:7f00:1]` as the address that a resolver would make of them.
    pub fn parse(text: &str) -> Result<Host> {
        let invalid = || anyhow!("the host must be a DNS name or an IP address");
        ensure!(text.len() <= 4 * MAX_NAME_LENGTH, invalid());
        let host = text.parse().map(url::Host::Ipv6).or_else(|_| url::Host::parse(text)).map_err(|_| invalid())?;
        let name = match &host {
            url::Host::Ipv4(ip) => return Ok(IpAddr::from(*ip).into()),
            url::Host::Ipv6(ip) => return Ok(IpAddr::from(*ip).into()),
            url::Host::Domain(name) => name.strip_suffix('.').unwrap_or(name),
        };
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        ensure!(name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label), invalid());
        Ok(Host::Name(name.into()))
    }

    /// An address such as a cloud's metadata service has.
    pub fn is_on_the_link(&self) -> bool {
        matches!(self, Host::Ip(ip) if Scope::of(*ip) == Scope::Local && !ip.is_loopback())
    }

    /// Names under `localhost` always mean loopback (RFC 6761), so they are never sent to a resolver.
    pub fn is_loopback(&self) -> bool {
        match self {
            Host::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ip(ip) => ip.is_loopback(),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(ip: IpAddr) -> Host {
        Host::Ip(ip.to_canonical())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Host::Name(name) => f.write_str(name),
            Host::Ip(IpAddr::V4(ip)) => write!(f, "{ip}"),
            Host::Ip(IpAddr::V6(ip)) => write!(f, "[{ip}]"),
        }
    }
}

/// How explicit a grant must be to reach an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A wildcard is enough.
    Public,
    /// The grant must name the host.
    Private,
    /// The grant must name the address: this machine, its link, and cloud metadata services.
    Local,
}

impl Scope {
    pub fn of(ip: IpAddr) -> Scope {
        match ip {
            IpAddr::V4(ip) => match ip.octets() {
                [0 | 127 | 224..=239, ..] | [169, 254, ..] | [255, 255, 255, 255] => Scope::Local,
                // The metadata services of Alibaba, Azure and Oracle.
                [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Scope::Local,
                [10 | 240.., ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Scope::Private,
                [192, 0, 0, _] | [198, 18 | 19, ..] => Scope::Private,
                _ => Scope::Public,
            },
            IpAddr::V6(ip) => Scope::of_v6(ip),
        }
    }

    fn of_v6(ip: Ipv6Addr) -> Scope {
        let embedded = |high: u16, low: u16| Scope::of(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
        match ip.segments() {
            // Mapped, compatible (which takes in `::` and `::1`), translated, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0, 0, 0, 0, 0xffff, 0, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => embedded(high, low),
            // Link-local, multicast, and the metadata services of AWS and Google.
            [0xfe80..=0xfebf | 0xff00.., ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, .., 0x254] => Scope::Local,
            // Teredo hides an IPv4 address too.
            [0x2001, 0, ..] => Scope::Private,
            [0x2000..=0x3fff, ..] => Scope::Public,
            _ => Scope::Private,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    Http,
    Https,
    Tcp,
}

impl Protocol {
    /// TCP has none.
    pub fn scheme(self) -> &'static str {
        match self {
            Protocol::Http => "http",
            Protocol::Https => "https",
            Protocol::Tcp => "",
        }
    }

    pub(crate) fn default_port(self) -> Option<u16> {
        match self {
            Protocol::Http => Some(80),
            Protocol::Https => Some(443),
            Protocol::Tcp => None,
        }
    }
}

/// Where a guest wants to connect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub protocol: Protocol,
    pub host: Host,
    pub port: u16,
}

impl Destination {
    pub fn of_uri(uri: &http::Uri) -> Result<Destination> {
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).context("the URL has no scheme or no host")?;
        let to = Destination::parse_origin(&format!("{scheme}://{authority}"))?;
        // A grant may spell a port in ways that a URL may not, and the client would then dial the default one.
        ensure!(uri.port_u16().or(to.protocol.default_port()) == Some(to.port), "the port is not a number");
        Ok(to)
    }

    pub fn parse_origin(text: &str) -> Result<Destination> {
        match Pattern::parse_origin(text)? {
            Pattern { protocol, hosts: Hosts::One(host), ports } if ports.start() == ports.end() => {
                Ok(Destination { protocol, host, port: *ports.start() })
            }
            _ => bail!("name one host and one port"),
        }
    }

    /// The same host and port.
    pub fn by(&self, protocol: Protocol) -> Destination {
        Destination { protocol, ..self.clone() }
    }

    /// The same port of another host.
    pub fn at(&self, host: impl Into<Host>) -> Destination {
        Destination { host: host.into(), ..*self }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Pattern::from(self).fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    One(Host),
    /// Every name below this one, at any depth.
    Under(String),
    Any,
}

/// The destinations that one `--http` or `--tcp` rule stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub protocol: Protocol,
    hosts: Hosts,
    ports: RangeInclusive<u16>,
}

impl Pattern {
    /// `[scheme://]host[:port]`. The scheme defaults to `https`.
    pub(crate) fn parse_origin(text: &str) -> Result<Pattern> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
        let protocol = match scheme.to_ascii_lowercase().as_str() {
            "https" => Protocol::Https,
            "http" => Protocol::Http,
            _ => bail!("the scheme must be https or http; grant other protocols with --tcp HOST:PORT"),
        };
        let authority = rest.trim_end_matches('/');
        ensure!(
            !authority.contains(['/', '?', '#']),
            "a grant covers a whole origin, such as https://api.example.com, so leave out the path"
        );
        Pattern::parse(protocol, authority)
    }

    /// `host:port`.
    pub fn parse_endpoint(text: &str) -> Result<Pattern> {
        ensure!(!text.contains('/'), "write HOST:PORT with no scheme, path or mask, such as db.example.com:5432");
        Pattern::parse(Protocol::Tcp, text)
    }

    fn parse(protocol: Protocol, authority: &str) -> Result<Pattern> {
        ensure!(!authority.contains('@'), "leave out the user name and password");
        let (host, ports) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, ports)) => {
                ensure!(
                    !host.contains(':') || host.starts_with('['),
                    "put an IPv6 address in brackets, as in [::1]:80"
                );
                (host, parse_ports(ports).context("the port must be 1 to 65535, a range such as 8000-8099, or *")?)
            }
            None => {
                let port = protocol.default_port().context("add the port, as in db.example.com:5432")?;
                (authority, port..=port)
            }
        };
        let hosts = match host.strip_prefix("*.") {
            None if host == "*" => Hosts::Any,
            None if !host.contains('*') => Hosts::One(Host::parse(host)?),
            suffix => match suffix.map(Host::parse) {
                Some(Ok(suffix)) if suffix.is_loopback() => {
                    bail!("a wildcard never reaches this machine; name each host")
                }
                Some(Ok(Host::Name(suffix))) => Hosts::Under(suffix),
                _ => bail!("a wildcard stands for the start of a DNS name, as in *.example.com"),
            },
        };
        Ok(Pattern { protocol, hosts, ports })
    }

    /// Every TCP port of one host.
    pub fn all_ports(host: Host) -> Pattern {
        Pattern { protocol: Protocol::Tcp, hosts: Hosts::One(host), ports: ALL_PORTS }
    }

    pub fn matches(&self, to: &Destination) -> bool {
        self.protocol == to.protocol && self.ports.contains(&to.port) && self.matches_host(&to.host)
    }

    pub(crate) fn matches_host(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::One(one), _) => one == host,
            _ if host.is_loopback() => false,
            (Hosts::Under(suffix), Host::Name(name)) => is_under(name, suffix),
            (Hosts::Under(_), Host::Ip(_)) => false,
            (Hosts::Any, Host::Name(_)) => true,
            (Hosts::Any, Host::Ip(ip)) => Scope::of(*ip) == Scope::Public,
        }
    }

    /// `None` for a wildcard.
    pub fn host(&self) -> Option<&Host> {
        if let Hosts::One(host) = &self.hosts { Some(host) } else { None }
    }

    pub fn is_wildcard(&self) -> bool {
        !matches!(self.hosts, Hosts::One(_))
    }

    /// Whether some destination matches both.
    pub(crate) fn overlaps(&self, other: &Pattern) -> bool {
        let ports = *self.ports.start().max(other.ports.start())..=*self.ports.end().min(other.ports.end());
        let narrowed = |pattern: &Pattern| Pattern { ports: ports.clone(), ..pattern.clone() };
        !ports.is_empty() && (self.covers(&narrowed(other)) || other.covers(&narrowed(self)))
    }

    pub(super) fn is_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }

    pub(super) fn is_loopback(&self) -> bool {
        matches!(&self.hosts, Hosts::One(host) if host.is_loopback())
    }
}

impl Target for Pattern {
    fn covers(&self, other: &Pattern) -> bool {
        let hosts = match (&self.hosts, &other.hosts) {
            (_, Hosts::One(host)) => self.matches_host(host),
            (Hosts::Under(outer), Hosts::Under(inner)) => inner == outer || is_under(inner, outer),
            (hosts, _) => *hosts == Hosts::Any,
        };
        let ports = self.ports.contains(other.ports.start()) && self.ports.contains(other.ports.end());
        self.protocol == other.protocol && hosts && ports
    }
}

fn is_under(name: &str, suffix: &str) -> bool {
    name.strip_suffix(suffix).is_some_and(|start| start.ends_with('.'))
}

fn parse_ports(text: &str) -> Option<RangeInclusive<u16>> {
    if text == "*" {
        return Some(ALL_PORTS);
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|ports| !ports.is_empty() && !ports.contains(&0))
}

impl From<&Destination> for Pattern {
    fn from(to: &Destination) -> Pattern {
        Pattern { protocol: to.protocol, hosts: Hosts::One(to.host.clone()), ports: to.port..=to.port }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.protocol != Protocol::Tcp {
            write!(f, "{}://", self.protocol.scheme())?;
        }
        match &self.hosts {
            Hosts::One(host) => write!(f, "{host}")?,
            Hosts::Under(suffix) => write!(f, "*.{suffix}")?,
            Hosts::Any => f.write_str("*")?,
        }
        match (*self.ports.start(), *self.ports.end()) {
            _ if self.ports == ALL_PORTS => f.write_str(":*"),
            (first, last) if first != last => write!(f, ":{first}-{last}"),
            (port, _) if Some(port) == self.protocol.default_port() => Ok(()),
            (port, _) => write!(f, ":{port}"),
        }
    }
}

impl Grants {
    pub fn check_connection(&self, to: &Destination, phase: Phase) -> Result<(), Refusal> {
        self.check(|pattern| pattern.matches(to), phase)
    }

    /// One destination for each `--http` and `--tcp` rule that matches `host`.
    pub fn destinations(&self, host: &Host) -> impl Iterator<Item = Destination> {
        let matching = self.patterns().map(|(pattern, _)| pattern).filter(|pattern| pattern.matches_host(host));
        matching.map(|pattern| Destination {
            protocol: pattern.protocol,
            host: host.clone(),
            port: *pattern.ports.start(),
        })
    }

    /// Whether a granted destination may be reached through a proxy, which resolves its name for itself. So all that
    /// the name resolves to here must pass. With no answer, it could stand for a private address.
    pub fn reaches_by_proxy(&self, to: &Destination, addresses: &[IpAddr], phase: Phase) -> bool {
        let stand_in = [Ipv4Addr::new(10, 0, 0, 1).into()];
        let addresses = if addresses.is_empty() { &stand_in } else { addresses };
        addresses.iter().all(|ip| self.reaches(to, *ip, phase))
    }

    /// Whether a granted destination may be reached at `ip`, an address that its name resolved to.
    pub fn reaches(&self, to: &Destination, ip: IpAddr, phase: Phase) -> bool {
        let naming =
            |to: &Destination, phase| self.check(|pattern| !pattern.is_wildcard() && pattern.matches(to), phase);
        // A watched plan may read wherever a grant of the name alone would let it, less this machine's link.
        let is_watched = self.is_watched && to.protocol != Protocol::Tcp;
        let is_named = |to| is_watched || naming(to, Phase::Apply).is_ok();
        let by_name = match Scope::of(ip) {
            Scope::Public => true,
            Scope::Private => is_named(to),
            Scope::Local => to.host.is_loopback() && ip.is_loopback() && is_named(to),
        };
        // Only the name's rule judges each request. If that lets all through, the address's `--apply-only` holds here.
        let is_judged = self.check_connection(to, phase).is_err();
        by_name || naming(&to.at(ip), if is_judged { Phase::Apply } else { phase }).is_ok()
    }

    pub(super) fn check(&self, matches: impl Fn(&Pattern) -> bool, phase: Phase) -> Result<(), Refusal> {
        // A rule that names the host decides alone. It may reach addresses that a wildcard may not, so a wildcard
        // must not lift its `--apply-only`.
        let matching = self.patterns().filter(|(pattern, _)| matches(pattern));
        match matching.map(|(pattern, apply_only)| (pattern.is_wildcard(), apply_only)).min() {
            None => Err(Refusal::NotGranted),
            Some((_, true)) if phase == Phase::Plan => Err(Refusal::UntilApply),
            Some(_) => Ok(()),
        }
    }

    fn patterns(&self) -> impl Iterator<Item = (&Pattern, bool)> {
        self.iter().filter_map(|grant| match &grant.rule {
            Rule::Http(pattern) | Rule::Tcp(pattern) => Some((pattern, grant.apply_only)),
            _ => None,
        })
    }
}
