//! Asks the system's name servers for the records that `getaddrinfo` cannot give.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts};
use hickory_resolver::lookup::Lookup;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::op::{Message, OpCode, ResponseCode};
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{Resolver, system_conf};

use super::Failure;

/// They are asked as resolv.conf(5) says, which is how a native provider asks. hickory would race or reorder them.
pub(super) struct NameServers(ResolverConfig, ResolverOpts);

impl NameServers {
    /// Settings that name no server mean this machine's.
    pub fn of_the_system() -> NameServers {
        let (config, options) = system_conf::read_system_conf().unwrap_or_else(|_| {
            let local = NameServerConfig::udp_and_tcp(Ipv4Addr::LOCALHOST.into());
            (ResolverConfig::from_name_servers(vec![local]), ResolverOpts::default())
        });
        NameServers(config, options)
    }

    /// Returns a DNS message with the answers alone.
    pub async fn search(&self, name: &Name, kind: RecordType) -> Result<Vec<u8>, Failure> {
        let mut failure = Failure::NameNotFound;
        for whole in self.candidates(name) {
            match self.ask_in_turn(&whole, kind).await {
                Ok(found) => return without_addresses(&found, kind),
                // An outage must not pass for the absence of a later name.
                Err(error) if matches!(failure, Failure::NameNotFound) => failure = failure_of(error),
                Err(_) => {}
            }
        }
        Err(failure)
    }

    fn candidates(&self, name: &Name) -> Vec<Name> {
        let (NameServers(config, options), root) = (self, Name::root());
        let mut suffixes = match config.search() {
            _ if name.is_fqdn() => Vec::new(),
            [] => Vec::from_iter(config.domain()),
            listed => Vec::from_iter(listed),
        };
        suffixes.insert(if usize::from(name.num_labels()) > options.ndots { 0 } else { suffixes.len() }, &root);
        suffixes.into_iter().filter_map(|suffix| name.clone().append_domain(suffix).ok()).collect()
    }

    async fn ask_in_turn(&self, name: &Name, kind: RecordType) -> Result<Lookup, NetError> {
        let (servers, mut options) = (self.0.name_servers(), self.1.clone());
        let turns = servers.len() * options.attempts.clamp(1, 5);
        (options.attempts, options.cache_size, options.preserve_intermediates) = (0, 0, true);
        options.timeout = options.timeout.max(Duration::from_secs(1));
        options.use_hosts_file = ResolveHosts::Never;
        let mut outcome = Err(NetError::NoConnections);
        for server in servers.iter().cycle().take(turns) {
            let config = ResolverConfig::from_name_servers(vec![server.clone()]);
            let resolver = Resolver::builder_with_config(config, TokioRuntimeProvider::default());
            outcome = resolver.with_options(options.clone()).build()?.lookup(name.clone(), kind).await;
            if outcome.as_ref().err().is_none_or(NetError::is_no_records_found) {
                break;
            }
        }
        outcome
    }
}

/// Addresses become zero, since they have not been judged.
fn without_addresses(found: &Lookup, kind: RecordType) -> Result<Vec<u8>, Failure> {
    let mut message = Message::response(0, OpCode::Query);
    message.answers = found.answers().into();
    message.answers.retain(|answer| [kind, RecordType::CNAME].contains(&answer.record_type()));
    for answer in &mut message.answers {
        match &mut answer.data {
            RData::A(address) => address.0 = Ipv4Addr::UNSPECIFIED,
            RData::AAAA(address) => address.0 = Ipv6Addr::UNSPECIFIED,
            _ => {}
        }
    }
    message.to_vec().map_err(|_| Failure::NameUnavailable)
}

fn failure_of(error: NetError) -> Failure {
    match error {
        NetError::Dns(DnsError::NoRecordsFound(_)) => Failure::NameNotFound,
        NetError::Dns(DnsError::ResponseCode(code)) if code != ResponseCode::ServFail => {
            Failure::Other("server misbehaving".into())
        }
        NetError::Timeout => Failure::Io(ErrorKind::TimedOut, "i/o timeout".into()),
        _ => Failure::NameUnavailable,
    }
}

#[cfg(test)]
mod tests {
    use hickory_resolver::proto::rr::Record;
    use hickory_resolver::proto::rr::rdata::{A, CNAME, TXT};
    use tokio::net::UdpSocket;

    use super::*;

    fn name(text: &str) -> Name {
        Name::from_ascii(text).unwrap()
    }

    fn reply_to(query: Message) -> Message {
        let (mut reply, asked) = (Message::response(query.id, OpCode::Query), &query.queries[0]);
        let (own, target) = (asked.name().clone(), name("real.corp.test."));
        let address = Record::from_rdata(target.clone(), 60, RData::A(A::new(10, 1, 2, 3)));
        match own.to_ascii().as_str() {
            "db.corp.test." => {
                reply.answers =
                    vec![Record::from_rdata(own, 60, RData::TXT(TXT::try_new([*b"a"].into_iter()).unwrap()))]
            }
            "alias.corp.test." => {
                reply.answers = vec![Record::from_rdata(own, 60, RData::CNAME(CNAME(target))), address.clone()]
            }
            "broken.corp.test." => reply.metadata.response_code = ResponseCode::ServFail,
            _ => reply.metadata.response_code = ResponseCode::NXDomain,
        }
        reply.additionals.push(address);
        reply.queries = query.queries;
        reply
    }

    /// A server on loopback, which may never answer.
    async fn server(is_silent: bool) -> NameServerConfig {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let mut server = NameServerConfig::udp(Ipv4Addr::LOCALHOST.into());
        server.connections[0].port = socket.local_addr().unwrap().port();
        tokio::spawn(async move {
            let mut bytes = [0; 2048];
            while let Ok((length, peer)) = socket.recv_from(&mut bytes).await {
                if !is_silent {
                    let reply = reply_to(Message::from_vec(&bytes[..length]).unwrap());
                    socket.send_to(&reply.to_vec().unwrap(), peer).await.unwrap();
                }
            }
        });
        server
    }

    async fn ask(servers: Vec<NameServerConfig>, text: &str, kind: RecordType) -> Result<Vec<String>, Failure> {
        let mut options = ResolverOpts::default();
        (options.timeout, options.attempts) = (Duration::from_secs(2), 1);
        let config = ResolverConfig::from_parts(None, vec![name("corp.test")], servers);
        let bytes = NameServers(config, options).search(&name(text), kind).await?;
        Ok(Message::from_vec(&bytes).unwrap().all_sections().map(|record| record.data.to_string()).collect())
    }

    async fn answers(text: &str, kind: RecordType) -> Result<Vec<String>, Failure> {
        ask(vec![server(false).await], text, kind).await
    }

    #[tokio::test]
    async fn a_silent_server_gives_way_to_the_next() {
        let (silent, working) = (server(true).await, server(false).await);
        let (with_next, alone) = tokio::join!(
            ask(vec![silent.clone(), working], "db.corp.test.", RecordType::TXT),
            ask(vec![silent], "db.corp.test.", RecordType::TXT)
        );
        assert_eq!(with_next.unwrap(), ["a"]);
        assert!(matches!(alone, Err(Failure::Io(ErrorKind::TimedOut, _))), "{alone:?}");
    }

    #[tokio::test]
    async fn a_short_name_is_searched_for_and_only_the_answers_come_back() {
        assert_eq!(answers("db", RecordType::TXT).await.unwrap(), ["a"]);
        assert!(matches!(answers("db.", RecordType::TXT).await, Err(Failure::NameNotFound)));
    }

    #[tokio::test]
    async fn an_alias_is_shown_and_its_address_is_not() {
        assert_eq!(answers("alias.corp.test.", RecordType::A).await.unwrap(), ["real.corp.test.", "0.0.0.0"]);
    }

    #[tokio::test]
    async fn a_failing_server_does_not_say_that_there_are_no_records() {
        assert!(matches!(answers("broken.corp.test", RecordType::TXT).await, Err(Failure::NameUnavailable)));
    }
}
