//! What net/http's client can meet. Each case has a name, a server, its script, a probe, and text that must be seen.
//!
//! A probe's words have bars between, and it is `exchange` if it starts with a method.
//! `@` is the server's port, and `%` that of a proxy which no variable names.

use self::Wire::*;
use super::OK;
use crate::go::api::GZIPPED;

#[derive(Clone, Copy)]
pub enum Wire {
    Plain,
    /// From a CA that the provider is given as `CA`.
    Private,
    Mutual,
    Old,
    /// From a CA in `SSL_CERT_FILE`.
    System,
    /// Its own certificate is in `SSL_CERT_FILE`, and its CA is not.
    Listed,
    /// From a CA that has expired, which the provider is given as `EXPIRED`.
    Expired,
}

pub type Case = (&'static str, Wire, &'static [&'static str], &'static str, &'static str);

const ONCE: &[&str] = &["<", OK];
const TWICE: &[&str] = &["<", OK, "<", OK];
const ONCE_2: &[&str] = &["<", ":200", ":end ok"];
const STALE: &[&str] = &["<", OK, "<", "close", "<", OK];
const NO_LENGTH: &str = "HTTP/1.1 200 OK\r\n\r\nto the end";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const SWITCHED: &str = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
const GET: &str = "GET|http://127.0.0.1:@/";
const SECURE_GET: &str = "GET|https://localhost:@/|ca=CA";

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    // Requests
    ("get", Plain, ONCE, GET, "200 OK"),
    ("raw_query", Plain, ONCE, "GET|http://127.0.0.1:@/q?query=up{job=\"x\"}&a=[1]^<>`\\é", "up{job=\"x\"}"),
    ("unclean_path", Plain, ONCE, "GET|http://127.0.0.1:@//a%2Fb/../c;d", "//a%2Fb/../c;d"),
    ("absolute_target", Plain, ONCE, "GET|http://127.0.0.1:@/|opaque=//127.0.0.1:@/a%2f", "GET http://127.0.0.1"),
    ("options_star", Plain, ONCE, "OPTIONS|http://127.0.0.1:@/|opaque=*", "OPTIONS * "),
    ("odd_method", Plain, ONCE, "Purge|http://127.0.0.1:@/", "Purge /"),
    ("header_case_and_order", Plain, ONCE, "GET|http://127.0.0.1:@/|header=x-lOwer:1|header=Zz:2|header=Zz:1|header=A_b:é|header=Empty:", "x-lOwer: 1"),
    ("hop_headers", Plain, ONCE, "GET|http://127.0.0.1:@/|header=Keep-Alive:5|header=Te:gzip|header=Connection:keep-alive", "Keep-Alive: 5"),
    ("no_user_agent", Plain, ONCE, "GET|http://127.0.0.1:@/|header=User-Agent:|no-compression", "200 OK"),
    ("credentials_in_url", Plain, ONCE, "GET|http://me:pw@127.0.0.1:@/", "Basic bWU6cHc="),
    ("other_host", Plain, ONCE, "GET|http://127.0.0.1:@/|host=api.localhost:@", "Host: api.localhost"),
    ("host_without_port", Plain, ONCE, "GET|http://127.0.0.1:@/|host=127.0.0.1", "200 OK"),
    ("by_name", Plain, ONCE, "GET|http://LocalHost:@/", "Host: LocalHost"),
    ("empty_post", Plain, ONCE, "POST|http://127.0.0.1:@/", "Content-Length: 0"),
    ("get_with_body", Plain, ONCE, "GET|http://127.0.0.1:@/|body={}", "2 bytes: {}"),
    ("large_body", Plain, ONCE, "PUT|http://127.0.0.1:@/|zeros=3000000", "3000000 bytes"),
    ("chunked_body", Plain, ONCE, "PUT|http://127.0.0.1:@/|stream=0123456789", "1000000 bytes"),
    ("request_trailers", Plain, ONCE, "PUT|http://127.0.0.1:@/|unsized=text|trailer=Sum:1", "then Sum: 1"),
    ("continue", Plain, &["<head", "HTTP/1.1 100 Continue\r\n\r\n", "<body", OK], "PUT|http://127.0.0.1:@/|body=text|header=Expect:100-continue|continue-timeout=1h|trace", "early: 100"),
    ("no_continue", Plain, &["<head", "HTTP/1.1 417 No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"], "PUT|http://127.0.0.1:@/|body=text|header=Expect:100-continue|continue-timeout=1h", "417 No"),
    ("early_answer", Plain, &["<head", "HTTP/1.1 413 Too Big\r\nContent-Length: 0\r\n\r\n"], "PUT|http://127.0.0.1:@/|zeros=30000000", "413 Too Big"),
    // Replies
    ("reason_phrase", Plain, &["<", "HTTP/1.1 404 Widget Not Found\r\nContent-Length: 0\r\n\r\n"], GET, "404 Widget Not Found"),
    ("no_reason", Plain, &["<", "HTTP/1.1 799\r\nContent-Length: 0\r\n\r\n"], GET, "HTTP/1.1 799 map"),
    ("many_headers", Plain, &["<", "HTTP/1.1 200 OK\r\n", "MANY", "Content-Length: 0\r\n\r\n", "<", OK], "GET|http://127.0.0.1:@/|then|GET|http://127.0.0.1:@/|trace", "reused: true"),
    ("huge_header", Plain, &["<", "HTTP/1.1 200 OK\r\nHuge: ", "LONG", "\r\nContent-Length: 0\r\n\r\n"], GET, "200 OK"),
    ("header_limit", Plain, &["<", "HTTP/1.1 200 OK\r\nHuge: ", "LONG"], "GET|http://127.0.0.1:@/|header-limit=1000", "exceeded 1000 bytes"),
    ("folded_header", Plain, &["<", "HTTP/1.1 200 OK\nA: 1\n 2\nB c: 3\nContent-Length: 0\n\n", "<", OK], "GET|http://127.0.0.1:@/|then|POST|http://127.0.0.1:@/|trace", "A:[1 2]"),
    ("early_hints", Plain, &["<", "HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n", OK], "GET|http://127.0.0.1:@/|trace", "early: 103"),
    ("head", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n", "<", OK], "HEAD|http://127.0.0.1:@/|then|GET|http://127.0.0.1:@/|trace", "reused: true"),
    ("not_modified", Plain, &["<", "HTTP/1.1 304 Same\r\nContent-Length: 99\r\n\r\n", "<", OK], "GET|http://127.0.0.1:@/|then|GET|http://127.0.0.1:@/|trace", "reused: true"),
    ("http_1_0", Plain, &["<", "HTTP/1.0 200 OK\r\n\r\nold", "close"], GET, "HTTP/1.0 200 OK"),
    ("until_close", Plain, &["<", NO_LENGTH, "close"], GET, "to the end"),
    ("reply_trailers", Plain, &["<", CHUNKED, "2;x=y\r\nok\r\n0\r\nSum: 1\r\n\r\n"], GET, "Sum:[1]"),
    ("length_and_chunks", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", "<", OK], "GET|http://127.0.0.1:@/|then|POST|http://127.0.0.1:@/", "2 bytes: ok"),
    ("gzip", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 28\r\n\r\n", "GZIPPED"], GET, "unzipped"),
    ("large_reply", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Length: 2000000\r\n\r\n", "LONG"], GET, "2000000 bytes"),
    ("streamed_reply", Plain, &["<", CHUNKED, "6\r\nevent\n\r\n"], "GET|http://127.0.0.1:@/|first-line", "6 bytes: event"),
    ("redirect", Plain, &["<", "HTTP/1.1 307 Go\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n", "<", OK], "POST|http://127.0.0.1:@/|body=text", "POST /b"),
    ("websocket", Plain, &["<", SWITCHED, "echo 4"], "GET|http://127.0.0.1:@/|header=Connection:Upgrade|header=Upgrade:websocket|converse=ping", "4 bytes: ping"),
    // Failures
    ("not_http", Plain, &["<", "SSH-2.0-OpenSSH\r\n"], GET, "malformed HTTP response"),
    ("two_lengths", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok"], GET, "multiple Content-Length"),
    ("unknown_coding", Plain, &["<", "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n"], GET, "unsupported transfer encoding"),
    ("bad_chunk", Plain, &["<", CHUNKED, "2\r\nok\r\nzz\r\n"], GET, "invalid byte in chunk length"),
    ("short_head", Plain, &["<", "HTTP/1.1 200 OK\r\nA: 1\r\n", "close"], GET, "unexpected EOF"),
    ("short_body", Plain, &["<", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok", "close"], GET, "unexpected EOF"),
    ("no_answer", Plain, &["<", "close"], GET, "EOF"),
    ("reset", Plain, &["<", "reset"], GET, "connection reset by peer"),
    ("refused", Plain, &[], "GET|http://127.0.0.1:CLOSED/", "connection refused"),
    ("header_timeout", Plain, &["<"], "GET|http://127.0.0.1:@/|header-timeout=1s", "timeout awaiting response headers"),
    ("dial_fails_once", Plain, ONCE, "GET|http://127.0.0.1:@/|dial-fails-once|then|GET|http://127.0.0.1:@/", "200 OK"),
    ("dial_control", Plain, &[], "GET|http://127.0.0.1:@/|control", "will not dial tcp4"),
    // Connections
    ("keep_alive", Plain, TWICE, "GET|http://127.0.0.1:@/|trace|then|POST|http://127.0.0.1:@/|trace", "reused: true"),
    ("no_keep_alive", Plain, &["<", OK, "close", "<", OK], "GET|http://127.0.0.1:@/|no-keep-alive|then|GET|http://127.0.0.1:@/|trace", "Connection: close"),
    ("stale_get", Plain, STALE, "GET|http://127.0.0.1:@/a|then|GET|http://127.0.0.1:@/b|trace", "reused: false"),
    ("stale_post", Plain, STALE, "GET|http://127.0.0.1:@/a|then|POST|http://127.0.0.1:@/b|body=text", "EOF"),
    ("stale_idempotent_post", Plain, STALE, "GET|http://127.0.0.1:@/a|then|POST|http://127.0.0.1:@/b|body=text|header=Idempotency-Key:1|trace", "reused: false"),
    // TLS
    ("own_roots", Private, ONCE, SECURE_GET, "verified by Private in 2"),
    ("system_roots", System, ONCE, "GET|https://localhost:@/|trace", "verified by System in 2"),
    ("own_roots_replace_the_systems", System, ONCE, SECURE_GET, "unknown authority"),
    ("listed_certificate", Listed, ONCE, "GET|https://localhost:@/", "in 1"),
    ("expired_root", Expired, ONCE, "http|GET|https://localhost:@/|ca=EXPIRED", "untrusted"),
    ("untrusted", Private, ONCE, "GET|https://localhost:@/", "x509.UnknownAuthorityError"),
    ("wrong_name", System, ONCE, "GET|https://127.0.0.1:@/", "x509.HostnameError"),
    ("server_name", Private, ONCE, "GET|https://127.0.0.1:@/|ca=CA|server-name=vault.localhost", "for \"vault.localhost\""),
    ("insecure", Private, ONCE, "GET|https://127.0.0.1:@/|insecure", "shown [localhost"),
    ("peer_callback", Private, ONCE, "GET|https://localhost:@/|ca=CA|reject-peer", "rejected 1 certificates and 1 chains"),
    ("connection_callback", System, ONCE, "GET|https://localhost:@/|reject-connection", "rejected TLS 1.3"),
    ("client_certificate", Mutual, ONCE, "GET|https://localhost:@/|ca=CA|identity=STRANGER|identity=IDENTITY", "200 OK"),
    ("client_certificate_callback", Mutual, ONCE, "GET|https://localhost:@/|ca=CA|identity-callback=IDENTITY", "200 OK"),
    ("failing_callback", Mutual, ONCE, "GET|https://localhost:@/|ca=CA|identity-callback=STRANGER", "not signed by an acceptable CA"),
    ("unasked_callback", Private, ONCE, "GET|https://localhost:@/|ca=CA|identity-callback=none", "200 OK"),
    ("no_client_certificate", Mutual, ONCE, "wire|localhost:@|ca=CA|tls|until=", "remote error: tls: certificate required"),
    ("max_version", Private, ONCE, "GET|https://localhost:@/|ca=CA|max-version=0x303|cipher=0xc02b|curve=23", "TLS 1.2"),
    ("min_version", Old, ONCE, "GET|https://localhost:@/|ca=CA|min-version=0x304", "remote error: tls: protocol version"),
    ("unknown_protocol", Private, ONCE, "wire|localhost:@|ca=CA|alpn=imap|tls", "no application protocol"),
    ("own_tls_dialer", Private, ONCE, "GET|https://localhost:@/|ca=CA|dial-tls", "200 OK"),
    ("handshake_only", Private, &[], "wire|localhost:@|insecure|tls", "shown [localhost"),
    ("no_farewell", Private, &["<", NO_LENGTH, "drop"], SECURE_GET, "to the end"),
    ("half_a_record", Private, &["<", NO_LENGTH, "half-record"], SECURE_GET, "unexpected EOF"),
    ("plain_server", Plain, &["HTTP/1.1 400 Bad\r\n\r\n"], SECURE_GET, "server gave HTTP response to HTTPS client"),
    ("handshake_hung_up", Plain, &["close"], SECURE_GET, "EOF"),
    ("handshake_timeout", Plain, &[], "GET|https://localhost:@/|handshake-timeout=1s", "TLS handshake timeout"),
    ("secure_websocket", Private, &["<", SWITCHED, "echo 4"], "GET|https://localhost:@/|ca=CA|header=Connection:Upgrade|header=Upgrade:websocket|converse=ping", "4 bytes: ping"),
    // HTTP/2
    ("http2", Private, ONCE_2, "GET|https://localhost:@/q?query=up{job=\"x\"}|ca=CA|header=A:1|header=A:2", "up{job=\"x\"}"),
    ("no_next_proto", Private, ONCE, "GET|https://localhost:@/|ca=CA|no-next-proto", "speaking \"\""),
    ("only_http1", Private, ONCE, "GET|https://localhost:@/|ca=CA|only=http1", "HTTP/1.1 200"),
    ("http2_in_the_clear", Plain, ONCE_2, "GET|http://127.0.0.1:@/|only=h2c", "HTTP/2.0 200"),
    ("http2_large_body", Private, ONCE_2, "PUT|https://localhost:@/|ca=CA|zeros=3000000", "3000000 bytes"),
    ("http2_trailers", Private, &["<", ":103 link=a", ":200 trailer=sum", ":data ok", ":trailers sum=2"], "PUT|https://localhost:@/|ca=CA|unsized=text|trailer=Sum:1|trace", "Sum:[2]"),
    ("http2_go_away", Private, &["<", ":200", ":end a", "<", ":go-away", "close", "<", ":200", ":end b"], "GET|https://localhost:@/|ca=CA|then|POST|https://localhost:@/|body=text", "1 bytes: b"),
    ("http2_refused_stream", Private, &["<", ":refuse", "<", ":200", ":end ok"], "POST|https://localhost:@/|ca=CA|body=text", "2 bytes: ok"),
    ("http2_cancelled", Private, &["<", ":200", ":cancel"], SECURE_GET, "CANCEL; received from peer"),
    ("http2_short_body", Private, &["<", ":200 content-length=9", ":end ok"], SECURE_GET, "unexpected EOF"),
    // Proxies
    ("proxy", Plain, ONCE, "GET|http://api.localhost:@/", "GET http://api.localhost"),
    ("proxy_with_own_roots", Private, ONCE, "GET|https://vault.localhost:@/|ca=CA", "verified by Private"),
    ("proxy_with_http2", Private, ONCE_2, "GET|https://vault.localhost:@/|ca=CA", "HTTP/2.0 200"),
    ("no_proxy_wildcard", Plain, ONCE, "GET|http://a.corp.localhost:@/|dial=127.0.0.1:@|basic=me:pw", "GET / "),
    ("no_proxy_port", Plain, ONCE, "GET|http://direct.localhost:@/|dial=127.0.0.1:@", "GET / "),
    ("transport_without_proxy", Plain, ONCE, "GET|http://api.localhost:@/|dial=127.0.0.1:@|no-proxy", "GET / "),
    ("own_proxy", Plain, ONCE, "GET|http://127.0.0.1:@/|proxy=http://own:pw@127.0.0.1:%", "Basic b3duOnB3"),
    ("own_proxy_with_tls", Private, ONCE, "GET|https://localhost:@/|ca=CA|proxy=http://127.0.0.1:%", "verified by Private"),
    ("secure_proxy", Private, ONCE, "GET|http://api.localhost:@/|ca=CA|proxy=https://localhost:@", "GET http://api.localhost"),
    ("proxy_refuses", Plain, &["<", "HTTP/1.1 407 Who Are You\r\nContent-Length: 0\r\n\r\n"], "GET|https://localhost:1/|proxy=http://127.0.0.1:@", "Who Are You"),
];

/// The bytes that a step stands for.
pub fn expand(step: &str) -> Vec<u8> {
    match step {
        "MANY" => (0..120).flat_map(|index| format!("X-{index}: {index}\r\n").into_bytes()).collect(),
        "LONG" => vec![b'a'; 2_000_000],
        "GZIPPED" => GZIPPED.into(),
        _ => step.into(),
    }
}
