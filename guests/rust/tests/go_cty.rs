//! The value codecs against go-cty, which Terraform uses. The folder `go_cty` makes the values and judges the answers.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use tfwasm_sdk::{Result, Type, Value};

fn go(step: &str, input: Stdio) -> String {
    let mut command = Command::new("go");
    command
        .args(["run", "-trimpath", ".", step])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/go_cty"))
        .stdin(input);
    let output = command.output().expect("go is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn values_mean_the_same_to_go_cty_after_a_round_trip() -> Result {
    let (mut answers, mut partly_unknown_sets) = (tempfile::tempfile()?, 0);
    for line in go("generate", Stdio::null()).lines() {
        let fields = line.split(',').map(hex::decode).collect::<Result<Vec<_>, _>>()?;
        let ty = Type::from_json(&fields[0])?;
        let value = Value::from_msgpack(&fields[1], &ty)?;
        partly_unknown_sets += usize::from(matches!(value, Value::Set(_)) && !value.is_known());
        let mut answer = vec![ty.to_json().into_bytes(), value.to_msgpack(&ty)?];
        if !fields[2].is_empty() {
            let stored = Value::from_json(&fields[2])?.conform(&ty)?;
            assert_eq!(stored, value, "a stored value must equal the configured one, or no plan would be empty");
            answer.extend([stored.to_msgpack(&ty)?, stored.to_json()?.into_bytes()]);
        }
        writeln!(answers, "{}", answer.iter().map(hex::encode).collect::<Vec<_>>().join(","))?;
    }
    answers.rewind()?;
    assert_eq!(go("check", answers.into()), "2000 agree\n");
    assert!(partly_unknown_sets > 50, "only {partly_unknown_sets} partly unknown sets were tried");
    Ok(())
}
