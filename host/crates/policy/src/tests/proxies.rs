use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::*;
use crate::Proxies;

fn proxies(variables: &[(&str, &str)]) -> Proxies {
    Proxies::read(|name| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string()))
}

#[test]
fn no_proxy_is_read_as_go_reads_it() {
    for (entry, direct, proxied) in [
        ("*.corp.example", "https://a.b.corp.example", "https://corp.example"),
        (".corp.example", "https://a.corp.example", "https://notcorp.example"),
        ("x, CORP.example ", "https://corp.example", "https://corp.example.org"),
        ("corp.example:8443", "https://a.corp.example:8443", "https://corp.example"),
        ("10.0.0.0/8", "https://10.2.3.4", "https://11.0.0.1"),
        ("10.0.0.1:443", "https://10.0.0.1", "https://10.0.0.1:444"),
        ("[2001:db8::1]:443", "https://[2001:db8::1]", "https://[2001:db8::1]:444"),
        ("2001:db8::1,,:443", "https://[2001:db8::1]:9", "https://example.com"),
    ] {
        let proxies = proxies(&[("https_proxy", "proxy:3128"), ("NO_PROXY", entry)]);
        assert!(proxies.choose(&to(direct)).is_none() && proxies.choose(&to(proxied)).is_some(), "{entry}");
    }
    assert!(proxies(&[("ALL_PROXY", "proxy"), ("no_proxy", "*")]).choose(&to("https://10.0.0.1")).is_none());
}

#[test]
fn each_scheme_has_its_proxy_and_loopback_stays_here() {
    let proxies =
        proxies(&[("HTTP_PROXY", " "), ("http_proxy", "a"), ("HTTPS_PROXY", "https://b/"), ("ALL_PROXY", "c")]);
    let chosen = ["http://x", "https://x", "https://localhost"].map(|url| Some(&*proxies.choose(&to(url))?.url));
    assert_eq!(chosen, [Some("http://a"), Some("https://b"), None]);
}

#[test]
fn any_password_reaches_the_proxy_and_never_its_url() {
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..1000 {
        let password: String = (0..random.usize(..9))
            .map(|_| random.choice(["@", ":", "/", "?", "#", "://", "é", "x"]).unwrap())
            .collect();
        let proxies = proxies(&[(
            "HTTPS_PROXY",
            &format!("{}me:x{password}@proxy:3128", random.choice(["", "http://"]).unwrap()),
        )]);
        let proxy = proxies.choose(&to("https://example.com")).unwrap();
        assert_eq!(proxy.url, "http://proxy:3128");
        assert_eq!(
            proxy.authorization.as_ref().unwrap(),
            &format!("Basic {}", BASE64_STANDARD.encode(format!("me:x{password}")))
        );
    }
}
