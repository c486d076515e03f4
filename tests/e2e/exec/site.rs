//! A web server on loopback, for backends, registries and repositories.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use rcgen::{CertificateParams, KeyPair};

pub struct Site {
    /// `127.0.0.1:PORT`.
    pub host: String,
    /// The certificate to trust.
    pub pem: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `answer` gives the body for a path, or `None` for 404. It is told the site's own host.
    pub fn start(tls: bool, answer: impl Fn(&str, &str) -> Option<Vec<u8>> + Send + 'static) -> Site {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().self_signed(&key).unwrap();
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
        let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
        let site =
            Site { host: listener.local_addr().unwrap().to_string(), pem: certificate.pem(), heads: Arc::default() };
        let (host, heads) = (site.host.clone(), site.heads.clone());
        thread::spawn(move || {
            let answer = |head: String| {
                let body = answer(&host, head.split([' ', '?']).nth(1)?);
                heads.lock().unwrap().push(head.to_lowercase());
                body
            };
            for stream in listener.incoming().flatten() {
                let session = rustls::ServerConnection::new(config.clone()).unwrap();
                let _ =
                    if tls { serve(rustls::StreamOwned::new(session, stream), answer) } else { serve(stream, answer) };
            }
        });
        site
    }

    /// The heads of all requests so far, in lower case.
    pub fn received(&self) -> String {
        self.heads.lock().unwrap().concat()
    }
}

fn serve(stream: impl Read + Write, answer: impl Fn(String) -> Option<Vec<u8>>) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head)? > "\r\n".len() {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let (status, body) = answer(head).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
    // Terraform takes a module's address from this header alone.
    let location = serde_json::from_slice(&body)
        .ok()
        .and_then(|json: serde_json::Value| Some(format!("x-terraform-get: {}\r\n", json["location"].as_str()?)));
    let headers = location.unwrap_or_default()
        + &format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", body.len());
    stream.get_mut().write_all(&[format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n").into_bytes(), body].concat())?;
    stream.get_mut().flush()
}
