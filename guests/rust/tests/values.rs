use tfwasm_sdk::{Number, Type, Value};

fn ty(json: &str) -> Type {
    Type::from_json(json.as_bytes()).unwrap()
}

#[test]
fn numbers_order_and_print_as_floats_do() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut float = || if random.bool() { f64::from(random.i8(..)) / 8.0 } else { f64::from_bits(random.u64(..)) };
    for _ in 0..5000 {
        let (a, b) = (float(), float());
        let (left, right) = (Number::from_f64(a), Number::from_f64(b));
        assert_eq!(left.as_ref().and_then(Number::to::<f64>), Some(a).filter(|a| !a.is_nan()));
        assert_eq!(left.zip(right).map(|(left, right)| left.cmp(&right)), a.partial_cmp(&b), "{a} {b}");
    }
}

#[test]
fn a_number_has_one_spelling_of_bounded_length() {
    let spell = |text: &str| text.parse::<Number>().map(|number| number.to_string()).ok();
    for (text, spelled) in
        [("-0.0", "0"), ("+001.500", "1.5"), ("12E2", "1200"), (".5e-1", "0.05"), ("1e999999999", "0.1e1000000000")]
    {
        assert_eq!(spell(text).as_deref(), Some(spelled));
    }
    for text in ["", "-", ".", "1e", "1.2.3", "0x10", "NaN", "１", "1e99999999999"] {
        assert_eq!(spell(text), None, "{text}");
    }
}

#[test]
fn damaged_input_is_an_error_or_a_value_of_the_type() {
    let ty = ty(r#"["object",{"a":["set","number"],"b":"dynamic","c":["map",["tuple",["bool","string"]]]}]"#);
    let json = r#"{"a":[1,0.5,1e30],"b":{"type":["list","string"],"value":["é"]},"c":{"k":[true,"x"]}}"#;
    let msgpack = Value::from_json(json).unwrap().conform(&ty).unwrap().to_msgpack(&ty).unwrap();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(2), 0);
    let mut damage = |bytes: &[u8]| {
        let mut bytes = bytes[..if random.bool() { bytes.len() } else { random.usize(1..bytes.len()) }].to_vec();
        let position = random.usize(..bytes.len());
        bytes[position] = random.u8(..);
        bytes
    };
    for _ in 0..10_000 {
        let from_json = Value::from_json(damage(json.as_bytes())).and_then(|value| value.conform(&ty));
        for value in [Value::from_msgpack(&damage(&msgpack), &ty), from_json].into_iter().flatten() {
            value.to_msgpack(&ty).unwrap();
            accepted += 1;
        }
    }
    assert!((100..10_000).contains(&accepted), "{accepted}");
}

#[test]
fn deep_nesting_is_refused() {
    assert!(Value::from_json("[".repeat(100_000)).unwrap_err().to_string().contains("depth"));
    let wrapped = b"\x92\xc4\x09\"dynamic\"".repeat(100_000);
    assert!(Value::from_msgpack(&wrapped, &Type::Dynamic).unwrap_err().to_string().contains("levels deep"));
}

#[test]
fn a_bad_type_becomes_a_diagnostic_with_both_parts() {
    let read = |json: &str| -> tfwasm_sdk::Result<Type> { Ok(Type::from_json(json.as_bytes())?) };
    assert_eq!(read("1").unwrap_err().to_string(), "Invalid value: Expected a Terraform type.");
    assert_eq!(read("").unwrap_err().to_string(), "Invalid JSON: At byte 0: value expected.");
}

#[test]
fn a_flatmap_takes_the_types_of_its_schema() {
    let flat = "on=1 size= tags.#=1 tags.a.b=c none.#=0 disk.#=1 disk.0.gb=20 disk.0.env.%=0 old=x \
                ports.#=2 ports.~8812=443 ports.-17=80 lost=74D93920-ED26-11E3-AC10-0800200C9A66";
    let entries: Vec<_> =
        flat.split(' ').filter_map(|entry| entry.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect();
    let ty =
        ty(r#"["object",{"on":"bool","size":"number","tags":["map","string"],"none":["map","string"],"lost":"string",
            "disk":["object",{"gb":"number","env":["map","bool"]}],"ports":["set","number"],"new":"string"}]"#);
    assert_eq!(
        Value::from_flatmap(&entries).conform(&ty).unwrap().to_json().unwrap(),
        r#"{"disk":{"env":{},"gb":20},"lost":null,"new":null,"none":{},"on":true,"ports":[80,443],"size":null,"tags":{"a.b":"c"}}"#
    );
}
