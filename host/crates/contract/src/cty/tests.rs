use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::*;

fn verdict(ty: &str, bytes: &[u8]) -> Result<(), String> {
    let ty = Type::parse(ty.as_bytes()).unwrap();
    check(&mut Value::Msgpack(bytes.into()), &ty, Need::Any).map(drop).map_err(|error| error.to_string())
}

#[test]
fn what_would_panic_the_cli_is_refused() {
    let (list, number) = (r#"["list","dynamic"]"#, r#""number""#);
    let cases: [(&str, &[u8], &str); 10] = [
        (number, b"\xcb\x7f\xf8\0\0\0\0\0\0", "NaN"),
        (number, b"\xab1e999999999", "exponent"),
        (list, b"\x92\x92\xc4\x06\"bool\"\xc3\x92\xc4\x08\"number\"\x01", "differ in type"),
        (list, b"\xdd\xff\xff\xff\xff", "cut off"),
        (list, b"\xc7\x05\x0c\x82\x05\x02\x06\x01", "no length"),
        (list, b"\xc7\x0d\x0c\x82\x05\xce\x7f\0\0\0\x06\xce\x7f\0\0\0", "promises"),
        (number, b"\xc7\x09\x0c\x82\x03\x92\x02\xc3\x04\x92\x01\xc3", "no number"),
        (number, b"\xc7\x04\x0c\x81\x02\xa1x", "does not fit"),
        (r#"["object",{"a":"bool","b":"bool"}]"#, b"\x82\xa1a\xc3\xa1a\xc3", "twice"),
        (r#"["map",["list","bool"]]"#, b"\x81\xa1k\x91\x01", "at .k[0], expected a bool"),
    ];
    for (ty, bytes, problem) in cases {
        assert!(verdict(ty, bytes).is_err_and(|error| error.contains(problem)), "{problem}: {:?}", verdict(ty, bytes));
    }
    assert!(Type::parse(&vec![b' '; 5 << 20]).unwrap_err().to_string().contains("longer than"));
    let deep = [b"\x92\xc4\x09\"dynamic\"".repeat(100_000), vec![0xc0]].concat();
    assert!(verdict(r#""dynamic""#, &deep).unwrap_err().contains("nested"));
}

#[test]
fn unknowns_and_untyped_nulls_pass() {
    assert_eq!(verdict(r#"["list","dynamic"]"#, b"\x93\xc0\xd4\0\0\x92\xc4\x06\"bool\"\xc3"), Ok(()));
    assert_eq!(verdict(r#""string""#, b"\xc7\x06\x0c\x82\x01\xc2\x02\xa1x"), Ok(()));
    assert_eq!(verdict(r#""number""#, b"\xc7\x09\x0c\x82\x03\x92\x01\xc3\x04\x92\x01\xc3"), Ok(()));
}

#[test]
fn what_the_cli_reads_is_passed_unchanged() {
    let (string, number, map) = (r#""string""#, r#""number""#, r#"["map","bool"]"#);
    let deep = [r#"["object",{"a":"#.repeat(120), r#""bool""#.into(), "}]".repeat(120)].concat();
    let cases: [(&str, &[u8]); 14] = [
        (string, b"\xa3\x1f\x8b\xff"),
        (string, b"\xc4\x01\xff"),
        (string, b"\xa1a and other bytes"),
        (map, b"\x83\xa1\xff\xc3\xc4\x01a\xc3\xc0\xc3"),
        (number, b"\xa4-Inf"),
        (number, b"\xa5+.5p3"),
        (number, b"\xc4\x021."),
        (number, b"\xa61e9999"),
        (number, b"\xc7\x19\x0c\x82\x03\x92\xcf\x10\0\0\0\0\0\0\0\xc2\x04\x92\xcf\x10\0\0\0\0\0\0\x01\xc3"),
        (map, b"\xc7\x07\x0c\x81\x05\xce\x7f\0\0\0"),
        (r#"["tuple",null]"#, b"\x90"),
        (r#"["object",null]"#, b"\x80"),
        (r#"["object",{"\ud800":"bool"}]"#, b"\x81\xa3\xef\xbf\xbd\xc3"),
        (&deep, b"\xc0"),
    ];
    for (ty, bytes) in cases {
        let mut value = Value::Msgpack(bytes.into());
        check(&mut value, &Type::parse(ty.as_bytes()).unwrap(), Need::Any).unwrap();
        assert_eq!(value, Value::Msgpack(bytes.into()));
    }
}

#[test]
fn an_unclear_refinement_is_dropped() {
    let mut value = Value::Msgpack(b"\x92\xc7\x05\x0c\x82\x01\xc2\x01\xc3\xc3".into());
    let passed = check(&mut value, &Type::List(Type::Bool.into()), Need::Any).unwrap();
    assert_eq!(passed, b"\x92\xc7\x05\x0c\x80\x01\xc2\x01\xc3\xc3");
}

#[test]
fn a_null_is_not_complete_whatever_follows_it() {
    assert!(check(&mut Value::Msgpack(b"\xc0\xc3".into()), &Type::Bool, Need::Complete).is_err());
}

const OBJECT: &str =
    r#"["object",{"any":"dynamic","id":"string","rule":["list",["object",{"name":"string","port":"number"}]]}]"#;

/// Asserts that `flawed` is saved as `expected`, and returns the flaws.
fn saved(mut flawed: Value, prior: Json, expected: Json) -> Vec<String> {
    let ty = Type::parse(OBJECT.as_bytes()).unwrap();
    let [prior, mut expected] = [prior, expected].map(|json| Value::Json(json.to_string().into()));
    check(&mut flawed, &ty, Need::Storable).unwrap_err();
    check(&mut expected, &ty, Need::Storable).unwrap();
    let salvaged = salvage(&flawed, &ty, prior).unwrap();
    assert_eq!(salvaged.value, expected);
    salvaged.flaws
}

#[test]
fn a_flaw_costs_a_new_object_one_attribute_and_an_old_one_none() {
    let rules = |port: Json| json!([{"name": "a", "port": port}, {"name": "b", "port": 2}]);
    let flawed = json!({"id": "new", "rule": rules(json!("Inf")), "any": 1, "extra": 1});
    let flawed = Value::Json(flawed.to_string().into());
    assert_eq!(
        saved(flawed.clone(), Json::Null, json!({"id": "new", "rule": rules(Json::Null)})),
        [
            "the schema has no attribute \"extra\"",
            "at .any, expected a value with its type",
            "at .rule[0].port, the state cannot hold an infinite number"
        ]
    );
    let object = |id| json!({"id": id, "rule": [{"port": 1}], "any": {"type": "bool", "value": true}});
    saved(flawed, object("old"), object("new"));
}

#[test]
fn what_comes_before_the_damage_is_saved() {
    let cut = Value::Msgpack(b"\x83\xa2id\xa3new\xa4rule\x91".into());
    assert_eq!(saved(cut, Json::Null, json!({"id": "new"}))[0], "its end cannot be read");
    let no_block = Value::Msgpack(b"\x83\xa2id\xa3new\xa4rule\x91\x80\xa3any\xc0".into());
    assert_eq!(saved(no_block, Json::Null, json!({"id": "new"})), ["at .rule[0], attribute \"name\" is missing"]);
    for hopeless in [&b"\x80"[..], b"\xc3", b"\x83\xa2id"] {
        let ty = Type::parse(OBJECT.as_bytes()).unwrap();
        assert!(salvage(&Value::Msgpack(hopeless.into()), &ty, Value::null()).is_err());
    }
}

/// A dynamic value: the type `ty`, then `value`.
fn typed(ty: &str, value: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0x92];
    rmp::encode::write_bin(&mut bytes, ty.as_bytes()).unwrap();
    [&bytes, value].concat()
}

#[test]
fn elements_must_have_one_type_however_they_spell_it() {
    let (flag, text, null) = (typed(r#""bool""#, b"\xc3"), typed(r#""string""#, b"\xa0"), vec![0xc0]);
    let pair = |first: &[u8], second: &[u8]| [b"\x92", first, second].concat();
    let object = |a: &[u8], b: &[u8]| [b"\x82\xa1a", a, b"\xa1b", b].concat();
    let loose = r#"["object",{"a":"dynamic","b":["tuple",["bool",["set","dynamic"]]]}]"#;
    let exact = typed(r#"["object",{"a":"bool","b":["tuple",["bool",["set","string"]]]}]"#, &null);
    let filled = |element: &[u8]| typed(loose, &object(&flag, &pair(&null, &pair(&null, element))));
    let (objects, any) = (r#"["list",["object",{"a":"dynamic","b":"dynamic"}]]"#, r#"["list","dynamic"]"#);
    let cases = [
        (objects, object(&flag, &text), [b"\x82\xa1b", &text[..], b"\xa1a", &flag].concat(), true),
        (objects, object(&null, &typed(r#""dynamic""#, &null)), null.clone(), true),
        (objects, object(&flag, &text), object(&text, &flag), false),
        (objects, object(&flag, &null), object(&null, &flag), false),
        (objects, null.clone(), object(&flag, &null), false),
        (any, typed(r#""dynamic""#, &flag), flag.clone(), true),
        (any, typed(r#""dynamic""#, &null), flag.clone(), true),
        (any, filled(&text), exact.clone(), true),
        (any, filled(&flag), exact, false),
    ];
    for (index, (ty, first, second, agree)) in cases.into_iter().enumerate() {
        let expected = if agree { Ok(()) } else { Err("its elements differ in type".into()) };
        assert_eq!(verdict(ty, &pair(&first, &second)), expected, "case {index}");
    }
}

#[test]
fn small_elements_of_a_vast_type_are_checked_in_linear_time() {
    let vast = json!(["tuple", vec!["bool"; 200_000]]);
    let ty = json!(["list", ["object", {"a": "dynamic", "b": vast}]]).to_string();
    for a in [typed(r#""bool""#, b"\xc3"), vec![0xc0]] {
        let list = [b"\xdc\xff\xff".to_vec(), [b"\x82\xa1a", &a[..], b"\xa1b\xc0"].concat().repeat(0xffff)].concat();
        let start = Instant::now();
        assert_eq!([verdict(&ty, &list), verdict(r#""dynamic""#, &typed(&ty, &list))], [Ok(()), Ok(())]);
        // To copy or compare the type for each element takes minutes.
        assert!(start.elapsed() < Duration::from_secs(20), "{:?}", start.elapsed());
    }
}

#[test]
fn a_type_is_read_strictly() {
    let optional = br#"["list",["object",{"b":"bool","a":"bool"},["b"]]]"#;
    assert!(Type::parse(optional).is_ok());
    assert!(Type::parse_concrete(optional).unwrap_err().to_string().ends_with("misplaced optional attributes"));
    let deep = [r#"["list","#.repeat(256), r#""bool""#.into(), "]".repeat(256)].concat();
    for (text, problem) in [
        (r#"["object",{"a":"bool"},["b"]]"#, "misplaced optional"),
        (r#"["object",{"a":"bool"},[],[]]"#, "misplaced optional"),
        (r#"["list","bool",[]]"#, "expected string"),
        ("\u{feff}\"bool\"", "byte order mark"),
        (r#"["object",{"a":["object",{},["b"]],"a":"bool"}]"#, "appears twice"),
        (&deep, "depth"),
    ] {
        assert!(Type::parse(text.as_bytes()).unwrap_err().to_string().contains(problem), "{text}");
    }
}

/// A type, and a value of it in JSON.
fn sample(random: &mut Rng, depth: u8) -> (Json, Json) {
    match random.u8(..if depth == 0 { 3 } else { 9 }) {
        0 => (json!("string"), json!("é".repeat(random.usize(..40)))),
        1 => (json!("number"), json!(random.f64() * 1e6)),
        2 => (json!("bool"), json!(random.bool().then_some(true))),
        kind => {
            let ((ty, value), (other_ty, other)) = (sample(random, depth - 1), sample(random, depth - 1));
            match kind {
                3 => (json!(["list", ty]), json!(vec![value; random.usize(..4)])),
                4 => (json!(["set", ty]), json!([value])),
                5 => (json!(["map", ty]), json!({"a": value, "b": value})),
                6 => (json!(["tuple", [ty, other_ty]]), json!([value, other])),
                7 => (json!(["object", {"a": ty, "b": other_ty, "c": "bool"}]), json!({"a": value, "b": other})),
                _ => (json!("dynamic"), json!({"type": ty, "value": value})),
            }
        }
    }
}

#[test]
fn valid_values_pass_and_damaged_ones_never_panic() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1000 {
        let (ty, json) = sample(&mut random, 4);
        let (ty, json) = (Type::parse(ty.to_string().as_bytes()).unwrap(), json.to_string().into_bytes());
        let msgpack = check(&mut Value::Json(json.clone()), &ty, Need::Any).unwrap().to_vec();
        assert_eq!(msgpack::Reader(&msgpack).value().unwrap(), msgpack);
        for _ in 0..10 {
            let cut = msgpack[..random.usize(..msgpack.len())].to_vec();
            assert!(cut.is_empty() || check(&mut Value::Msgpack(cut), &ty, Need::Any).is_err());
            let mut damage = |bytes: &[u8]| {
                let mut bytes = bytes.to_vec();
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
                bytes
            };
            for mut value in [Value::Msgpack(damage(&msgpack)), Value::Json(damage(&json))] {
                if let Ok(passed) = check(&mut value, &ty, Need::Any) {
                    assert!(passed.is_empty() || msgpack::Reader(passed).value().unwrap() == passed);
                }
            }
        }
    }
}
