use tfwasm_cty::Type;

#[test]
fn every_kind_is_written_as_it_was_read() {
    let text = r#"["object",{"a\"\u001f":["tuple",["bool",["set","number"]]],"b":["map",["list","string"]],"c":"dynamic","d":["tuple",[]],"e":["object",{}]}]"#;
    assert_eq!(Type::from_json(text.as_bytes()).unwrap().to_json(), text);
}

#[test]
fn attributes_are_sorted_and_the_last_of_a_name_counts() {
    let ty = Type::from_json(br#"["object",{"b":"bool","a":1,"a":"string"},["b"]]"#).unwrap();
    assert_eq!(ty, Type::object([("b", Type::Bool), ("a", Type::String)]));
}

#[test]
fn what_is_no_type_is_refused() {
    let deep = r#"["list","#.repeat(100_000);
    for text in ["", "1", r#""list""#, r#"["string"]"#, r#"["bool","bool"]"#, r#"["tuple",{}]"#, &deep] {
        assert!(Type::from_json(text.as_bytes()).is_err(), "{text}");
    }
}
