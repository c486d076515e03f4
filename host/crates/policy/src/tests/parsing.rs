use tfwasm_contract::Digest;

use super::*;

const SAMPLE: &str = r#"version = 1

[providers."acme/db"]
http = ["https://*.example.com:8443", { target = "http://[::1]:80", apply-only = true }]
plan-post = ["https://a.example.com:8443/login"]
tcp = ["db:5432-5433"]
write = [{ target = "~/é", force = true }]
env = ["DB_*"]
secret = ["TOKEN=https://example.com"]
memory = "4GiB"
compute = "1h30m"
"#;

#[test]
fn what_users_type_is_normalised() {
    for (typed, normal) in [
        ("http HTTPS://API.Example.com/", "https://api.example.com"),
        ("http  api.example.com.:443 ", "https://api.example.com"),
        ("http http://*.Example.com:8000-8099", "http://*.example.com:8000-8099"),
        ("http https://bücher.example", "https://xn--bcher-kva.example"),
        ("http http://0x7f.1:80", "http://127.0.0.1"),
        ("tcp [::FFFF:10.0.0.1]:*", "10.0.0.1:*"),
        ("plan-post HTTPS://Example.com/Login", "https://example.com/Login"),
        ("read ./a//b/../c/", "a/c"),
        ("read ./", "."),
        ("write ~/x/", "~/x"),
        ("secret T = HTTP://LocalHost:81/", "T=http://localhost:81"),
        ("memory 2gb", "2GB"),
        ("memory 1.5 GiB", "1536MiB"),
        ("compute 90 MIN", "1h30m"),
    ] {
        assert_eq!(grant(typed).rule.target(), normal);
    }
}

#[test]
fn a_malformed_rule_names_the_cause() {
    for (typed, cause) in [
        ("http https://example.com/v1", "leave out the path"),
        ("http ftp://example.com", "--tcp"),
        ("http https://me:pw@example.com", "user name"),
        ("http https://a*.example.com", "start of a DNS name"),
        ("http https://*.10.0.0.1", "start of a DNS name"),
        ("http https://*.localhost", "name each host"),
        ("http https://example.com:0", "the port must be"),
        ("http https://exa mple.com", "DNS name"),
        ("tcp example.com", "add the port"),
        ("tcp ::1:80", "brackets"),
        ("tcp 10.0.0.0/8:80", "mask"),
        ("read ~root/x", "your own home"),
        ("read data/*", "no wildcard"),
        ("read a\u{1b}b", "control character"),
        ("env A=b", "only the name"),
        ("env *", "prefix"),
        ("env PLUGIN_CLIENT_CERT", "plugin process"),
        ("secret TOKEN=hunter2", "NAME=ORIGIN"),
        ("secret TOKEN=https://*", "name the host"),
        ("secret TOKEN=http://10.0.0.1", "only over https"),
        ("plan-post https://example.com/a?b", "query"),
        ("native zh:abc", "h1:"),
        ("memory 512", "at least 1MB"),
        ("compute 5", "with its unit"),
    ] {
        let error = try_grant(typed).unwrap_err().to_string();
        assert!(error.contains(cause), "{typed}: {error}");
    }
}

#[test]
fn a_mistake_in_the_file_names_its_line() {
    for (from, to, expected) in [
        ("version = 1", "version = 2", "line 1: this tfwasm reads only"),
        ("version = 1", "", "line 1: the file must start with"),
        ("[providers.", "[provider.", "line 3: unknown key \"provider\""),
        ("acme/db", "db", "line 3: \"db\" is not a provider address"),
        ("apply-only", "force", "line 4: unknown key \"force\""),
        ("tcp =", "TCP =", "line 6: unknown key \"TCP\""),
        ("5432-5433", "x", "line 6: \"db:x\" is not a valid tcp rule"),
        ("[\"DB_*\"]", "\"DB_*\"", "line 8: env takes a list"),
        ("\"4GiB\"", "4", "line 10: memory takes one quoted value"),
        ("\"1h30m\"", "\"1h30m", "line 11:"),
    ] {
        let error = parse(&SAMPLE.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}\r\n{}", SAMPLE.replace('\n', "\r\n\r\n"));
    let grants = parse(&saved).unwrap().grants_trusting(&address("acme/db"));
    assert_eq!(grants.to_string(), parse(SAMPLE).unwrap().grants_trusting(&address("acme/db")).to_string());
    assert_eq!((grants.iter().count(), grants.memory(), grants.compute().as_secs()), (9, 4 << 30, 5400));
}

#[test]
fn grants_apply_only_to_listed_components() {
    let [a, b, namesake] = [b"a", b"b", b"c"].map(|bytes| Digest::of(bytes));
    let policy = parse(&format!(
        "version = 1\n[providers]\n\
         'acme/db' = {{ component = ['{a}', '{b}'], env = ['BOTH'] }}\n\
         'registry.terraform.io/acme/db' = {{ env = ['ONE'] }}\n\
         'registry.opentofu.org/acme/db' = {{ component = ['{namesake}'] }}"
    ))
    .unwrap();
    let shown = |claimed, digests: &[Digest]| policy.grants(&address(claimed), digests).to_string();
    assert_eq!(shown("acme/db", &[a, b]), "--env BOTH\n--env ONE");
    assert_eq!(shown("registry.opentofu.org/acme/db", &[a]), "--env BOTH");
    assert_eq!(shown("acme/db", &[namesake]), "--env BOTH");
    assert_eq!(shown("example.com/acme/db", &[a]), "");

    let stranger = Digest::of(b"d");
    let mixed = policy.grants(&address("acme/db"), &[a, stranger]);
    assert_eq!((mixed.is_empty(), mixed.unlisted(), mixed.withheld().is_empty()), (true, &[stranger][..], false));
}

#[test]
fn arbitrary_text_is_a_policy_or_an_error_with_a_line() {
    let pieces: Vec<_> = SAMPLE
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .chain(["\0", "\r", "\u{feff}", "#", "..", "99999999999999999999"])
        .collect();
    let mut random = fastrand::Rng::with_seed(5);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..5000 {
        let mut text: Vec<_> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            text.splice(at..at + random.usize(..2), random.choice(&pieces).copied().filter(|_| random.bool()));
        }
        match parse(&text.concat()) {
            Ok(policy) => {
                accepted += 1;
                // What is printed reads back as the same rule, or a denial's command would grant something else.
                for grant in policy.entries.values().flatten() {
                    assert_eq!(Grant::parse(grant.rule.kind(), &grant.rule.target()).unwrap().rule, grant.rule);
                }
            }
            Err(error) => {
                refused += 1;
                assert!(error.to_string().contains(" on line ") && !error.to_string().contains(char::is_control));
            }
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted and {refused} refused");
}
