use super::*;
use crate::{Draft, command};

const COMMENTED: &str = r#"# c1
version = 1 # c2

# c3
[providers."Acme/DB"] # c4
# c5
env = [ # c6
    "A", # c7
    # c8
    "B",
    "C" # c9
] # c10
tcp = ["a:1", "b:1"] # c11
memory = "1GB" # c12
# c13
"#;

/// Applies each change with a draft of its own, and gives the text. `-` in front revokes.
fn edited(text: &str, changes: &[&str]) -> String {
    changes.iter().fold(text.to_owned(), |text, change| {
        let mut draft = Draft::parse(&text, Path::new("policy.toml"), Dialect::Policy).unwrap();
        match change.strip_prefix('-').map(grant) {
            Some(unwanted) => {
                drop(draft.revoke(&Place::Everywhere, &address("acme/db"), |rule| *rule == unwanted.rule).unwrap())
            }
            None => drop(draft.grant(&Place::Everywhere, &address("acme/db"), &grant(change)).unwrap()),
        }
        draft.changed_text().unwrap_or(text)
    })
}

#[test]
fn a_grant_touches_only_its_own_lines() {
    let expected = COMMENTED.replace("\"C\" # c9\n", "\"C\", # c9\n    \"D\",\n").replace("1GB", "2GB");
    assert_eq!(edited(COMMENTED, &["env D", "env A", "memory 2gb"]), expected);
    assert_eq!(edited(&COMMENTED.replace('\n', "\r\n"), &["env D", "memory 2gb"]), expected.replace('\n', "\r\n"));
}

#[test]
fn granting_again_replaces_the_mark_and_revoking_leaves_nothing() {
    let marked = edited("", &["http a.example", "!http HTTPS://A.example/"]);
    let expected = "version = 1\n\n[providers.\"acme/db\"]\nhttp = [\n    { target = \"https://a.example\", apply-only = true },\n]\n";
    assert_eq!(marked, expected);
    assert_eq!(edited(&marked, &["-http a.example"]), "version = 1\n");
}

#[test]
fn any_series_of_changes_keeps_every_comment_and_gives_the_expected_grants() {
    let inline = "version = 1\nproviders = { 'acme/db' = { env = ['A'] } }\n";
    let dotted = "version = 1\n# c1\nproviders.'acme/db'.env = ['A'] # c2\n";
    let rules = ["env A", "env B", "env C", "env D", "tcp a:1", "tcp b:1", "memory 1GB"];
    let mut random = fastrand::Rng::with_seed(2);
    for original in [COMMENTED, COMMENTED, COMMENTED, inline, dotted, "# c1"].repeat(8) {
        let held = |text: &str| {
            rules.map(|rule| parse(text).unwrap().grants_trusting(&address("acme/db")).covers(&grant(rule)))
        };
        let (mut text, mut expected) = (original.to_owned(), held(original));
        for _ in 0..16 {
            let (index, granted) = (random.usize(..rules.len()), random.u8(..3) == 0);
            text = edited(&text, &[&format!("{}{}", if granted { "" } else { "-" }, rules[index])]);
            expected[index] = granted;
            assert_eq!(
                (held(&text), text.matches("# c").count()),
                (expected, original.matches("# c").count()),
                "{text}"
            );
        }
    }
}

#[test]
fn a_command_is_quoted_and_split_where_the_marks_differ() {
    let needs = ["read -x y", "!write out", "http *.example.com"].map(grant);
    let expected =
        "tfwasm grant a/b --read='-x y' --http 'https://*.example.com'\ntfwasm grant a/b --write out --apply-only";
    assert_eq!(command(&address("a/b"), &needs), expected);
}
