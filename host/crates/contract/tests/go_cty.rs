//! The checker against go-cty, which the CLIs decode with, on valid and damaged values.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use fastrand::Rng;
use tfwasm_contract::cty::{Need, Type, TypeExt, check, salvage};
use tfwasm_contract::wit::Value;

/// Why the checker may refuse what go-cty decodes to a value of the right type.
const STRICTER: [&str; 6] = [
    // go-cty reads `027` as 0, with other bytes after it.
    "it is not JSON",
    // go-cty skips one byte of such a key, and so misreads all that follows.
    "a key is not a string",
    // In a dynamic value, go-cty reads these as objects and tuples of another type than the one that they came with.
    "is missing",
    "appears twice",
    "elements, not 0",
    // go-cty lets the bounds be equal if both are exclusive.
    "its bounds leave no number",
];

/// The same, for values that could exhaust go-cty's memory, so that it is not asked.
const TOO_COSTLY: [&str; 2] = ["its exponent is beyond", "it promises over"];

/// go-cty allocates as many elements as one of these markers announces.
const LONG_HEADERS: [u8; 2] = [0xdd, 0xdf];

#[rustfmt::skip]
const MSGPACK_PIECES: &[&[u8]] = &[
    b"\xc0", b"\x80", b"\x90", b"\xc3", b"\xa1\xff", b"\xc4\x01a", b"\xc4\x011", b"\xd4\0\0", b"\xc7\0\x05",
    b"\xa3inf", b"\xa4+Inf", b"\xa3INF", b"\xa8infinity", b"\xa3NaN", b"\xa31p4", b"\xa2.5", b"\xa25.", b"\xa1.",
    b"\xa31_0", b"\xa30x1", b"\xa21e", b"\xa41E+2", b"\xa3+-1", b"\xa2 1", b"\xca\x7f\xc0\0\0", b"\xca\x7f\x80\0\0",
    b"\xc7\x03\x0c\x81\x01\xc3", b"\xc7\x03\x0c\x81\x07\x01", b"\xd5\x0c\xc0\0", b"\xc7\x05\x0c\x82\x01\xc2\x01\xc3",
    b"\xd6\x0c\x81\x02\xa1\xff", b"\xc7\x03\x0c\x81\x06\xff", b"\xc7\x07\x0c\x83\x01\xc2\x05\x01\x06\x01",
    b"\xc7\x05\x0c\x82\x05\x02\x06\x01", b"\xc7\x0a\x0c\x82\x03\x92\x01\xc3\x04\x92\xa11\xc2",
    b"\x92\xc4\x06\"bool\"\xc3", b"\x92\xa8\"string\"\xa0", b"\x92\xae[\"tuple\",null]\x90",
];

#[rustfmt::skip]
const JSON_PIECES: &[&[u8]] = &[
    b"null", b"true", b"1.50", b"\"1\"", b"\"false\"", b"\"True\"", b"\"1p2\"", b"\"-inf\"", b"[]", b"{}", b" ",
    b"\"\xff\xe2\x82\"", br#""\ud800""#, br#""\ud83d\ude00\udc00\\ud800""#, br#"{"type":"bool","value":"0"}"#,
];

/// Types that the generator does not make, since their elements can disagree.
const LOOSE_TYPES: [&str; 4] = [
    r#"["list","dynamic"]"#,
    r#"["set","dynamic"]"#,
    r#"["list",["tuple",["dynamic"]]]"#,
    r#"["list",["list","dynamic"]]"#,
];

fn go(step: &str, input: Stdio) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../guests/rust/tests/go_cty");
    let mut command = Command::new("go");
    let output = command.args(["run", "-trimpath", ".", step]).current_dir(folder).stdin(input).output();
    let output = output.expect("go is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn damage(bytes: &[u8], pieces: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    let (before, after) = bytes.split_at(random.usize(..bytes.len()));
    let piece = *random.choice(pieces).unwrap();
    match random.u8(..6) {
        0 => [before, &[random.u8(..)], &after[1..]].concat(),
        1 => [before, &[after[0] ^ 1 << random.u8(..8)], &after[1..]].concat(),
        2 => [before, &after[1..]].concat(),
        3 => [before, piece, after].concat(),
        _ => [before, piece, &after[random.usize(..=after.len().min(9))..]].concat(),
    }
}

fn samples() -> Vec<(Vec<u8>, Value)> {
    let (mut samples, mut random) = (Vec::new(), Rng::with_seed(14));
    for line in go("generate", Stdio::null()).lines() {
        let [ty, msgpack, json] = [0, 1, 2].map(|index| hex::decode(line.split(',').nth(index).unwrap()).unwrap());
        let mut values = vec![Value::Msgpack(msgpack.clone())];
        values.extend((0..10).map(|_| Value::Msgpack(damage(&msgpack, MSGPACK_PIECES, &mut random))));
        if !json.is_empty() {
            values.extend((0..5).map(|_| Value::Json(damage(&json, JSON_PIECES, &mut random))));
            values.push(Value::Json(json));
        }
        samples.extend(values.into_iter().map(|value| (ty.clone(), value)));
    }
    for ty in [r#""bool""#, r#""number""#, r#""string""#, r#""dynamic""#, r#"["list","bool"]"#] {
        samples.extend(MSGPACK_PIECES.iter().map(|piece| (ty.into(), Value::Msgpack(piece.to_vec()))));
        samples.extend(JSON_PIECES.iter().map(|piece| (ty.into(), Value::Json(piece.to_vec()))));
    }
    for (ty, header) in LOOSE_TYPES.into_iter().zip([&b""[..], b"", b"\x91", b"\x91"]) {
        for (first, second) in MSGPACK_PIECES.iter().flat_map(|a| MSGPACK_PIECES.iter().map(move |b| (*a, *b))) {
            samples.push((ty.into(), Value::Msgpack([b"\x92", header, first, header, second].concat())));
        }
    }
    samples.retain(|(_, Value::Msgpack(bytes) | Value::Json(bytes))| !bytes.is_empty());
    samples
}

struct Question {
    /// For `go_cty decode`.
    line: String,
    refusal: Option<String>,
}

fn question(ty: &[u8], values: &[&Value], refusal: Option<String>) -> Question {
    let (mut msgpack, mut json) = (String::new(), String::new());
    for value in values {
        match value {
            Value::Msgpack(bytes) => msgpack = hex::encode(bytes),
            Value::Json(text) => json = hex::encode(text),
        }
    }
    Question { line: format!("{},{msgpack},{json}", hex::encode(ty)), refusal }
}

#[test]
fn the_checker_passes_what_go_cty_decodes_and_nothing_else() {
    let (mut questions, mut salvaged_objects) = (Vec::new(), 0);
    for (type_text, given) in samples() {
        let (ty, mut checked) = (Type::parse(&type_text).unwrap(), given.clone());
        let Err(refusal) = check(&mut checked, &ty, Need::Any).map_err(|flaw| flaw.to_string()) else {
            questions.push(question(&type_text, &[&given, &checked], None));
            continue;
        };
        if let Ok(salvaged) = salvage(&checked, &ty, Value::null()) {
            questions.push(question(&type_text, &[&salvaged.value], None));
            salvaged_objects += 1;
        }
        let may_be_vast = matches!(&given, Value::Msgpack(bytes) if LONG_HEADERS.iter().any(|it| bytes.contains(it)));
        if !may_be_vast && !TOO_COSTLY.iter().any(|reason| refusal.contains(reason)) {
            questions.push(question(&type_text, &[&given], Some(refusal)));
        }
    }

    let mut input = tempfile::tempfile().unwrap();
    input
        .write_all(questions.iter().map(|question| question.line.clone() + "\n").collect::<String>().as_bytes())
        .unwrap();
    input.rewind().unwrap();
    let verdicts = go("decode", input.into());
    assert_eq!(verdicts.lines().count(), questions.len());

    let (mut counts, mut disagreements) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (Question { line, refusal }, verdict) in questions.iter().zip(verdicts.lines()) {
        let agrees = match refusal {
            None => verdict == "value",
            Some(refusal) => verdict != "value" || STRICTER.iter().any(|reason| refusal.contains(reason)),
        };
        if !agrees {
            disagreements.push(format!("go-cty: {verdict}; checker: {refusal:?}; {line}"));
        }
        *counts.entry((refusal.is_none(), verdict)).or_default() += 1;
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let enough = counts[&(true, "value")] > 5000 && counts[&(false, "panic")] > 20 && salvaged_objects > 200;
    assert!(enough, "too few cases of some kind: {counts:?}, {salvaged_objects} salvaged");
}
