use http::{HeaderName, Method};

use super::*;
use crate::{Phase, PostUrl, command};

#[test]
fn a_bound_rule_is_shown_as_the_flags_that_give_it() {
    let pin = format!("ca SHA256:{} for k8s:6443", ["AB"; 32].join(":"));
    let all = [
        grant("!http a"),
        grant("ca /my certs/for ca.pem for b"),
        grant(&pin),
        grant("secret-header X-Key for T=https://a"),
    ];
    let expected = [
        "--http https://a --apply-only",
        "--http https://b --ca '/my certs/for ca.pem'",
        &format!("--http https://k8s:6443 --ca sha256:{}", "ab".repeat(32)),
        "--secret 'T=https://a' --secret-header x-key",
    ];
    assert_eq!(command(&address("a/b"), &all), expected.map(|flags| format!("tfwasm grant a/b {flags}")).join("\n"));
    for text in [
        "ca /ca.pem",
        "ca sha256:ab for a",
        "client-key /key.pem for http://a",
        "secret-header Host for T=https://a",
        "token-url http://login.example/token for T=https://a",
    ] {
        assert!(try_grant(text).is_err(), "{text}");
    }
}

#[test]
fn a_header_or_a_token_url_holds_for_its_own_secret() {
    let grants = grants(&[
        "secret T=https://a",
        "secret U=https://a",
        "secret-header x-key for T=https://a",
        "token-url https://login/token for T=https://a",
        "!http login",
    ]);
    let carries =
        |name, origin, header| grants.is_credential_header(name, &to(origin), &HeaderName::from_static(header));
    assert!(carries("T", "https://a", "x-key") && carries("U", "https://a", "x-vault-token"));
    assert!(
        !carries("U", "https://a", "x-key")
            && !carries("T", "https://b", "x-key")
            && !carries("T", "https://a", "x-note")
    );
    assert!(grants.is_keeper_of("T", &to("https://login")) && !grants.is_keeper_of("U", &to("https://login")));
    let posts = |path| grants.check_request(&to("https://login"), &Method::POST, path, Phase::Plan).is_ok();
    assert!(posts("/token") && !posts("/token/"));
}

#[test]
fn a_url_that_may_issue_credentials_has_a_caution() {
    let has_caution = |path| PostUrl::parse(&format!("https://a{path}")).unwrap().caution().is_some();
    assert!(
        ["/v1/auth/token/create", "/v1/aws/creds/x", "/v1/accounts/a:generateAccessToken"].into_iter().all(has_caution)
    );
    assert!(!["/graphql", "/v1/tokenizers/search"].into_iter().any(has_caution));
}
