//! Which sockets the confined processes may open to the network.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, IPPROTO_TCP, SOCK_STREAM};

use super::refusal::Refusal;
use crate::network::{Network, endpoint};

const DNS: u16 = 53;

pub struct Sockets {
    pub network: Network,
    pub proxy: SocketAddr,
    /// The file that stands for `/etc/hosts`.
    pub hosts: PathBuf,
}

impl Sockets {
    /// Any other kind can send with no `connect`.
    pub fn check_new([family, kind, protocol, ..]: [u64; 6]) -> Result<(), Refusal> {
        match (family as i32, kind as i32 & 0xf, protocol as i32) {
            (AF_UNIX | AF_NETLINK, ..) | (AF_INET | AF_INET6, SOCK_STREAM, 0 | IPPROTO_TCP) => Ok(()),
            _ => Err(Refusal::Lookup),
        }
    }

    /// `raw` is a `sockaddr` of any family but the local one.
    pub fn check_connect(&self, raw: &[u8]) -> Result<(), Refusal> {
        let field = |at: usize| raw.get(at..).unwrap_or_default();
        let ip = match field(0).first_chunk().map(|family| i32::from(u16::from_ne_bytes(*family))) {
            Some(AF_INET) => field(4).first_chunk::<4>().map(|ip| IpAddr::from(*ip)),
            Some(AF_INET6) => field(8).first_chunk::<16>().map(|ip| IpAddr::from(*ip)),
            _ => None,
        };
        // The kernel connects a TCP socket to nothing else.
        let Some((ip, port)) = ip.zip(field(2).first_chunk().copied().map(u16::from_be_bytes)) else { return Ok(()) };
        match SocketAddr::new(ip.to_canonical(), port) {
            address if address == self.proxy || self.network.allows_address(address) => Ok(()),
            _ if port == DNS => Err(Refusal::Lookup),
            _ => Err(Refusal::Reach(endpoint(ip.into(), port))),
        }
    }
}
