use std::net::IpAddr;

use http::Method;
use tfwasm_contract::Digest;

use super::*;
use crate::{Draft, Phase, Sight};

const KEY: &str = "MCowBQYDK2VwAyEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

fn policy() -> Policy {
    let [installed, adopted] = [b"installed".as_slice(), b"adopted"].map(Digest::of);
    let text = format!(
        "version = 1
        providers.'a/b' = {{ component = ['{installed}'], env = ['EVERYWHERE'] }}
        folders.'/one'.'a/b' = {{ env = ['FOLDER'] }}
        projects.'/one'.'a/b' = {{ component = ['{adopted}'], signed-by = ['{KEY}'], env = ['PROJECT'] }}
        projects.'/two'.'a/b' = {{ env = ['NO_CODE'] }}"
    );
    parse(&text).unwrap()
}

fn held(folder: &str, component: &str) -> String {
    let has_signed = |_: &[u8], digest: &Digest| *digest == Digest::of(b"signed");
    let digests = [Digest::of(component.as_bytes())];
    let grants = policy().at(folder.as_ref()).grants_of_signed(&address("a/b"), &digests, has_signed);
    grants.to_string().replace("--env ", "").replace('\n', " ")
}

#[test]
fn a_place_holds_in_its_own_folder_and_for_its_own_code() {
    assert_eq!([held("/one", "installed"), held("/one", "adopted")], ["EVERYWHERE FOLDER", "FOLDER PROJECT"]);
    assert_eq!([held("/one", "signed"), held("/one", "other")], ["FOLDER PROJECT", ""]);
    assert_eq!(
        [held("/two", "installed"), held("/two", "adopted"), held("/two", "signed")],
        ["EVERYWHERE NO_CODE", "", ""]
    );
    for folder in ["/", "/one/below", "/one-more"] {
        assert_eq!([held(folder, "installed"), held(folder, "adopted")], ["EVERYWHERE", ""]);
    }
    assert_eq!(policy().grants_trusting(&address("a/b")).to_string(), "--env EVERYWHERE");
    assert_eq!(policy().inheritance(&address("a/b")).to_string(), "--env EVERYWHERE\n--env FOLDER\n--env NO_CODE");
}

#[test]
fn each_file_takes_only_its_own_keys() {
    let is_valid = |text: &str, dialect| file::parse(&format!("version = 1\n{text}"), "f".as_ref(), dialect).is_ok();
    for (text, in_policy, in_project) in [
        ("projects.'/x'.'a/b'.env = ['A']", true, false),
        ("projects.'x'.'a/b'.env = ['A']", false, false),
        ("providers.'a/b'.origin = ['native']", true, false),
        (&format!("providers.'a/b'.component = ['{}']", Digest::of(b"")), true, false),
        ("providers.'a/b'.source = 'x.wasm'", false, true),
        ("providers.'a/b'.ca = ['ca.pem for https://a.example']", false, true),
        ("providers.'a/b'.signed-by = ['cosign.pub']", false, true),
    ] {
        assert_eq!(
            [is_valid(text, Dialect::Policy), is_valid(text, Dialect::Project)],
            [in_policy, in_project],
            "{text}"
        );
    }
}

#[test]
fn a_place_that_is_emptied_leaves_nothing_behind() {
    let mut draft = Draft::parse("", "f".as_ref(), Dialect::Policy).unwrap();
    let place = Place::Project("/my \"own\" folder".into());
    draft.grant(&place, &address("a/b"), &grant("env A")).unwrap();
    assert!(draft.revoke(&Place::Everywhere, &address("a/b"), |_| true).unwrap().is_empty());
    assert_eq!(
        draft.policy().clone().at(place.folder().unwrap()).grants_trusting(&address("a/b")).to_string(),
        "--env A"
    );
    draft.revoke(&place, &address("a/b"), |_| true).unwrap();
    assert_eq!(draft.changed_text().unwrap(), "version = 1\n");
}

#[test]
fn a_watched_plan_may_only_read_and_never_reaches_the_link_or_a_secret() {
    let policy = parse("version = 1\nproviders.'c/d'.secret = ['HELD=https://a.example']").unwrap();
    let watched = policy.grants_trusting(&address("a/b")).watched();
    let may = |method| watched.check_request(&to("https://a.example"), &method, "/", Phase::Plan).is_ok();
    assert_eq!([Method::GET, Method::HEAD, Method::POST, Method::DELETE].map(may), [true, true, false, false]);
    assert!(watched.check_request(&to("http://169.254.169.254"), &Method::GET, "/", Phase::Plan).is_err());
    let reaches = |url, ip: &str| watched.reaches(&to(url), ip.parse::<IpAddr>().unwrap(), Phase::Plan);
    assert!(reaches("https://a.example", "10.0.0.1") && reaches("http://localhost", "127.0.0.1"));
    assert!(!reaches("http://169.254.169.254", "169.254.169.254") && !reaches("https://a.example", "127.0.0.1"));
    assert!(watched.check_connection(&to("https://a.example").by(crate::Protocol::Tcp), Phase::Plan).is_err());
    assert_eq!([watched.sight("OTHER"), watched.sight("HELD")], [Sight::Watched, Sight::StopsTheRun]);
}

#[test]
fn one_registrys_approval_does_not_unlock_its_namesakes() {
    let [ours, theirs] = [b"ours".as_slice(), b"theirs"].map(Digest::of);
    let text = format!(
        "version = 1
        projects.'/x'.'registry.opentofu.org/a/b' = {{ component = ['{theirs}'] }}
        projects.'/x'.'registry.terraform.io/a/b' = {{ component = ['{ours}'], env = ['A'] }}"
    );
    let policy = parse(&text).unwrap().at("/x".as_ref());
    assert_eq!([ours, theirs].map(|digest| policy.grants(&address("a/b"), &[digest]).is_empty()), [false, true]);
}
