use tfwasm_sdk_macros::Model;

use super::wit::{Edit, Node, Term};
use super::*;

#[derive(Model)]
#[upgrade(version = 2, removed = "limits")]
struct Server {
    #[upgrade(version = 1, was = "a")]
    #[upgrade(version = 3, was = "b")]
    c: Option<String>,
    #[upgrade(version = 2, was = "limits.cpu")]
    cores: Option<i64>,
    #[upgrade(version = 1, convert = |seconds: i64| format!("{seconds}s"))]
    wait: Option<String>,
    #[tf(block)]
    #[upgrade(version = 2, was = "rules")]
    rule: Vec<Rule>,
    #[tf(block)]
    logging: Vec<Logging>,
}

#[derive(Model)]
struct Rule {
    #[upgrade(version = 1, was = "port", was_single)]
    ports: Option<Vec<i64>>,
}

#[derive(Model)]
struct Logging {
    #[upgrade(version = 1, was = "../logging")]
    enabled: bool,
}

fn upgraded(from: i64, json: &str) -> String {
    let mut stored = Value::from_json(json).unwrap();
    (from..Server::SCHEMA.last_change())
        .for_each(|from| History::of::<Server>().unwrap().upgrade_state(from, &mut stored).unwrap());
    stored.to_json().unwrap()
}

#[test]
fn a_state_of_any_version_is_brought_up_to_date() {
    let current = r#"{"c":"x","cores":4,"logging":[{"enabled":true}],"rule":[{"ports":[80]},{}],"wait":"5s"}"#;
    let first =
        r#"{"a":"x","limits":[{"cpu":4,"other":1}],"logging":true,"rules":[{"port":80},{"port":null}],"wait":5}"#;
    let second = r#"{"b":"x","limits":{"cpu":4},"logging":[{"enabled":true}],"rules":[{"ports":[80]},{}],"wait":"5s"}"#;
    assert_eq!([upgraded(0, first), upgraded(1, second), upgraded(3, current)], [current; 3]);
}

/// The `set` edits, and the paths of the notes.
fn conversions(nodes: &[Node]) -> (Vec<String>, Vec<Vec<String>>) {
    let response = config::upgrade(Server::SCHEMA, nodes);
    let sets = response.edits.iter().filter_map(|edit| match edit {
        Edit::Set(set) => Some(format!("{} {:?} {:?}", set.path.join("."), set.occurrence, set.value)),
        _ => None,
    });
    (sets.collect(), response.notes.into_iter().map(|note| note.path).collect())
}

#[test]
fn a_value_that_keeps_its_name_is_converted_once_or_left_to_the_user() {
    let wait = |value| conversions(&[Node::Block(vec![("wait".into(), 1)]), value]);
    assert_eq!(wait(Node::Number("5".into())).0, [format!("wait Some(0) {:?}", [Term::Text("5s".into())])]);
    assert_eq!(wait(Node::Text("5s".into())), (vec![], vec![]));
    assert_eq!(wait(Node::Computed("var.wait".into())), (vec![], vec![vec!["wait".to_owned()]]));
}

#[test]
fn a_change_of_unit_under_the_same_name_is_left_to_the_user() {
    #[derive(Model)]
    struct Job {
        #[upgrade(version = 1, convert = |minutes: i64| minutes * 60)]
        timeout: Option<i64>,
    }
    let upgrade = |value: &str| {
        let nodes = [Node::Block(vec![("timeout".into(), 1)]), Node::Number(value.into())];
        let response = config::upgrade(Job::SCHEMA, &nodes);
        (response.edits.len(), response.notes.len())
    };
    assert_eq!([upgrade("5"), upgrade("0")], [(0, 1), (0, 0)]);
}

#[test]
fn a_conversion_waits_until_its_block_has_its_new_name() {
    let with = |name: &str| {
        let blocks = Node::Block(vec![(name.into(), 1), (name.into(), 2)]);
        [blocks, Node::Block(Vec::new()), Node::Block(vec![("port".into(), 3)]), Node::Number("80".into())]
    };
    let moves_port = |edit: &Edit| matches!(edit, Edit::Move(edit) if edit.source == ["rule", "port"]);
    assert!(!config::upgrade(Server::SCHEMA, &with("rules")).edits.iter().any(moves_port));
    let wrapped = [Term::Sequence(vec![1]), Term::Argument("ports".into())];
    assert_eq!(conversions(&with("rule")).0, [format!("rule.ports Some(1) {wrapped:?}")]);
}

#[test]
fn a_model_without_changes_is_not_offered() {
    assert_eq!(Upgrade::resource::<()>("a_b").names().count(), 0);
    assert_eq!(Upgrade::resource::<Server>("a_b").names().collect::<Vec<_>>(), ["a_b"]);
}
