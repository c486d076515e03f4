//! Servers on loopback that speak HTTP by hand, so that they see, and can break, the bytes on the wire.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

/// "unzipped".
const GZIPPED: &[u8] =
    b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x2b\xcd\xab\xca\x2c\x28\x48\x4d\x01\x00\xd1\xbe\x1b\x09\x08\x00\x00\x00";

/// Returns the port.
fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    port
}

pub fn echo() -> u16 {
    listen(|stream| io::copy(&mut &stream, &mut &stream).map(drop))
}

#[derive(Default)]
pub struct Seen {
    pub objects: BTreeMap<String, String>,
    /// Requests for objects that have arrived and are not answered.
    pub waiting: usize,
    pub most_waiting: usize,
    /// Clients that gave up on an answer.
    pub hang_ups: usize,
    flaky: bool,
}

/// An object store under `/objects/`, and an echo of any other request. [`answer`] has the special names.
pub struct Api {
    pub port: u16,
    shared: Arc<(Mutex<Seen>, Condvar)>,
}

impl Api {
    pub fn start() -> Api {
        let shared = Arc::<(Mutex<Seen>, Condvar)>::default();
        let theirs = shared.clone();
        Api { port: listen(move |stream| answer(stream, &theirs)), shared }
    }

    /// Serves `localhost` over TLS to clients with a certificate. Also returns the CA's and a client's PEM.
    pub fn start_mutual_tls() -> (Api, String, String) {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test CA");
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &ca).unwrap();

        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(ca.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone()).build().unwrap();
        let config = ServerConfig::builder_with_provider(crypto).with_safe_default_protocol_versions().unwrap();
        let config = config.with_client_cert_verifier(clients);
        let config = config.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());

        let (config, shared) = (Arc::new(config.unwrap()), Arc::<(Mutex<Seen>, Condvar)>::default());
        let theirs = shared.clone();
        let port = listen(move |stream| {
            answer(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), &theirs)
        });
        (Api { port, shared }, ca.pem(), certificate.pem() + &key.serialize_pem())
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.shared.0.lock().unwrap()
    }
}

fn answer(stream: impl Read + Write, (seen, changed): &(Mutex<Seen>, Condvar)) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let request_line = read_line(&mut stream)?;
    let [method, target, _] = request_line.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let mut headers = BTreeMap::<_, Vec<_>>::new();
    while let Some((name, value)) = read_line(&mut stream)?.split_once(": ") {
        headers.entry(name.to_lowercase()).or_default().push(value.to_owned());
    }
    let body = read_body(&mut stream, &headers)?;

    let mut reply = |head: &str, length: usize, body: &[u8]| {
        let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
        stream.get_mut().write_all(&[head.as_bytes(), if method == "HEAD" { b"" } else { body }].concat())?;
        stream.get_mut().flush()
    };
    match target {
        "/gzip" => reply("200 OK\r\nContent-Encoding: gzip", GZIPPED.len(), GZIPPED),
        "/short" => reply("200 OK", 100, b""),
        "/redirect" => reply("307 Temporary Redirect\r\nLocation: /moved", 0, b""),
        "/flaky" if !std::mem::replace(&mut seen.lock().unwrap().flaky, true) => reply("503 Unavailable", 0, b""),
        "/never" | "/stall" | "/objects/never" => {
            if target == "/stall" {
                reply("200 OK", 100, b"")?;
            }
            seen.lock().unwrap().waiting += 1;
            let _ = stream.read(&mut [0]);
            seen.lock().unwrap().hang_ups += 1;
            Ok(())
        }
        _ if target.starts_with("/objects/") => {
            let mut seen = seen.lock().unwrap();
            seen.waiting += 1;
            seen.most_waiting = seen.most_waiting.max(seen.waiting);
            changed.notify_all();
            // These names wait for company: `together` until there are ten, `apart` long enough for a second to come.
            let (company, patience) = match method {
                "PUT" if target.contains("together") => (10, Duration::from_secs(30)),
                "PUT" if target.contains("apart") => (2, Duration::from_millis(100)),
                _ => (0, Duration::ZERO),
            };
            seen = changed.wait_timeout_while(seen, patience, |seen| seen.most_waiting < company).unwrap().0;
            seen.waiting -= 1;
            let found = match method {
                "PUT" => seen.objects.insert(target.into(), body).or(Some(String::new())),
                "DELETE" => seen.objects.remove(target),
                _ => seen.objects.get(target).cloned(),
            };
            match found {
                Some(value) => reply("200 OK", value.len(), value.as_bytes()),
                None => reply("404 Not Found", 0, b""),
            }
        }
        _ => {
            let text = format!("{method} {target} {headers:?} {} {:.20}", body.len(), body);
            reply("200 OK\r\nX-Reply: one\r\nX-Reply: two", text.len(), text.as_bytes())
        }
    }
}

fn read_body(stream: &mut impl BufRead, headers: &BTreeMap<String, Vec<String>>) -> io::Result<String> {
    let mut body = String::new();
    if let Some(length) = headers.get("content-length") {
        stream.take(length[0].parse().unwrap()).read_to_string(&mut body)?;
    } else if headers.contains_key("transfer-encoding") {
        loop {
            let length = u64::from_str_radix(&read_line(stream)?, 16).map_err(io::Error::other)?;
            stream.take(length).read_to_string(&mut body)?;
            read_line(stream)?;
            if length == 0 {
                break;
            }
        }
    }
    Ok(body)
}

fn read_line(stream: &mut impl BufRead) -> io::Result<String> {
    stream.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}
