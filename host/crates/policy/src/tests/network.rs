use std::net::{IpAddr, Ipv4Addr};

use http::Method;

use super::*;
use crate::{Host, Phase, Refusal, Scope, server_name_needs_grant};

fn allows(grants: &Grants, url: &str) -> bool {
    grants.check_request(&to(url), &Method::GET, "/", Phase::Plan).is_ok()
}

#[test]
fn an_origin_is_its_scheme_host_and_port() {
    let grants = grants(&["http api.example.com", "http http://*.example.org:8000-8099", "tcp db.example.com:443"]);
    for url in ["https://API.example.com.:443/x", "http://a.example.org:8000", "http://a.b.example.org:8099"] {
        assert!(allows(&grants, url), "{url}");
    }
    for url in [
        "http://api.example.com:443",
        "https://api.example.com:444",
        "https://x.api.example.com",
        "https://api.example.com.evil.test",
        "http://example.org:8000",
        "http://badexample.org:8000",
        "http://a.example.org:8100",
        "https://db.example.com",
    ] {
        assert!(!allows(&grants, url), "{url}");
    }
}

#[test]
fn a_name_reaches_an_address_only_as_far_as_its_grant_is_explicit() {
    let (wildcard, named) = (grants(&["http *.example.com", "http *"]), grants(&["http api.example.com"]));
    let api = to("https://api.example.com");
    let public = ["93.184.216.34", "2606:2800::1", "64:ff9b::808:808"];
    let private = ["10.0.0.1", "172.31.0.1", "192.168.0.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1", "2002:a00:1::"];
    let local = [
        "127.0.0.2",
        "::1",
        "0.0.0.0",
        "::",
        "169.254.169.254",
        "fe80::1",
        "fd00:ec2::254",
        "100.100.100.200",
        "64:ff9b::a9fe:a9fe",
    ];
    for (addresses, expected) in [(&public[..], (true, true)), (&private, (false, true)), (&local, (false, false))] {
        for ip in addresses.iter().map(|ip| ip.parse::<IpAddr>().unwrap()) {
            assert_eq!(
                (wildcard.reaches(&api, ip, Phase::Plan), named.reaches(&api, ip, Phase::Plan)),
                expected,
                "{ip}"
            );
            assert_eq!(allows(&wildcard, &api.at(ip).to_string()), expected.0, "{ip}");
            let literal = |port| grants(&["http *.example.com", &format!("http {}:{port}", Host::from(ip))]);
            assert!(literal(443).reaches(&api, ip, Phase::Plan), "{ip}");
            assert_eq!(literal(444).reaches(&api, ip, Phase::Plan), expected.0, "{ip}");
        }
    }
    assert!(!allows(&wildcard, "https://localhost") && !allows(&wildcard, "https://a.localhost"));
}

#[test]
fn every_spelling_of_an_address_is_that_address() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let first = random.choice([10, 127, 169, 172, 192, 8, 0]).unwrap();
        let ip = Ipv4Addr::new(first, random.choice([254, 168, 16, 1]).unwrap(), random.u8(..), random.u8(..));
        let ([a, b, c, d], number) = (ip.octets(), ip.to_bits());
        for spelling in [
            format!("{number}"),
            format!("0X{number:x}"),
            format!("0{a:o}.0x{b:x}.{c}.{d}."),
            format!("{a}.{}", number & 0xff_ffff),
            format!("[::ffff:{ip}]"),
            format!("0:0:0:0:0:FFFF:{:x}:{:x}", number >> 16, number & 0xffff),
        ] {
            assert_eq!(Host::parse(&spelling).unwrap(), Host::Ip(ip.into()), "{spelling}");
        }
        for hidden in
            [format!("::{ip}"), format!("64:ff9b::{ip}"), format!("2002:{:x}:{:x}::1", number >> 16, number & 0xffff)]
        {
            assert_eq!(Scope::of(hidden.parse().unwrap()), Scope::of(ip.into()), "{hidden}");
        }
    }
}

#[test]
fn only_a_tcp_grant_allows_a_lookup() {
    let grants = grants(&["tcp *.db.example:5432", "!tcp late.example:22", "http api.example"]);
    let lookup = |name, phase| grants.check_lookup(&Host::parse(name).unwrap(), phase);
    assert_eq!(lookup("a.db.example", Phase::Plan), Ok(()));
    assert_eq!(lookup("late.example", Phase::Plan), Err(Refusal::UntilApply));
    assert_eq!(lookup("late.example", Phase::Apply), Ok(()));
    assert_eq!(lookup("api.example", Phase::Apply), Err(Refusal::NotGranted));
    assert_eq!(lookup("stolen-data.example", Phase::Apply), Err(Refusal::NotGranted));
}

#[test]
fn a_wildcard_does_not_lift_the_mark_of_a_named_host() {
    let grants = grants(&["http *.example.com", "!http prod.example.com"]);
    let delete = |url| grants.check_request(&to(url), &Method::DELETE, "/", Phase::Plan);
    assert_eq!(
        (delete("https://dev.example.com"), delete("https://prod.example.com")),
        (Ok(()), Err(Refusal::UntilApply))
    );
}

#[test]
fn a_grant_covers_only_what_it_allows() {
    let held = grants(&["http *.example.com:*", "!write out", "read .", "env A_*"]);
    for covered in ["http *.a.example.com", "!http a.example.com:1-2", "!write out/a", "read a/b", "env A_B*"] {
        assert!(held.covers(&grant(covered)), "{covered}");
    }
    for wider in
        ["http *", "http example.com", "tcp a.example.com:1", "write out", "read ..", "read /a", "read ~/a", "env A*"]
    {
        assert!(!held.covers(&grant(wider)), "{wider}");
    }
}

#[test]
fn a_url_cannot_spell_its_port_as_a_range() {
    assert!(Destination::of_uri(&"https://api.example.com:8443-8443/".parse().unwrap()).is_err());
}

#[test]
fn a_name_does_not_lift_the_apply_only_of_its_address() {
    let grant =
        |origin, apply_only| crate::Grant::parse(crate::RuleKind::Http, origin).unwrap().marked(apply_only, false);
    let reaches = |name_is_marked, phase| {
        let grants = Grants::from_iter([grant("*.example.com", name_is_marked), grant("10.0.0.5", true)]);
        grants.reaches(&to("https://api.example.com"), Ipv4Addr::new(10, 0, 0, 5).into(), phase)
    };
    assert_eq!(
        [reaches(false, Phase::Plan), reaches(false, Phase::Apply), reaches(true, Phase::Plan)],
        [false, true, true]
    );
}

#[test]
fn behind_a_proxy_every_address_of_a_name_must_pass() {
    let passes = |origin: &str, answer: &[&str]| {
        let addresses: Vec<IpAddr> = answer.iter().map(|ip| ip.parse().unwrap()).collect();
        grants(&[&format!("http {origin}")]).reaches_by_proxy(&to("https://api.example.com"), &addresses, Phase::Plan)
    };
    let answers: [&[&str]; 4] =
        [&["93.184.216.34"], &["93.184.216.34", "10.0.0.1"], &[], &["93.184.216.34", "169.254.169.254"]];
    assert_eq!(answers.map(|answer| passes("*.example.com", answer)), [true, false, false, false]);
    assert_eq!(answers.map(|answer| passes("api.example.com", answer)), [true, true, true, false]);
}

#[test]
fn another_server_name_needs_a_grant_where_an_address_may_be_shared() {
    let needs =
        ["93.184.216.34", "unknown", "10.0.0.1", "127.0.0.1"].map(|ip| server_name_needs_grant(ip.parse().ok()));
    assert_eq!(needs, [true, true, false, false]);
}
