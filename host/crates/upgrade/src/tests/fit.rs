use super::*;

fn fits(name: &str, text: &str) -> bool {
    let (folder, mut schemas) = (tempfile::tempdir().unwrap(), schema());
    fs::write(folder.path().join(name), text).unwrap();
    schemas.resources[0].1.blocks[1].attributes[0].required = true;
    schemas.resources[1].1.blocks[0].block_types[0].min_items = 1;
    schemas.resources[0].1.blocks[0].attributes[1].type_ = AttributeType::Cty(r#"["set",["object",{}]]"#.into());
    let folders = [folder.path().join("gone"), folder.path().into()];
    crate::fits_the_schema(&folders, &"registry.opentofu.org/hashicorp/acme".parse().unwrap(), &schemas)
}

#[test]
fn a_block_fits_with_the_schemas_names_and_the_languages() {
    let thing = |body: &str| fits("main.tf", &format!("resource \"acme_thing\" \"it\" {{\n{body}\n}}\n"));
    let dynamic = |content: &str| format!("dynamic \"rule\" {{\nfor_each = []\ncontent {{ {content} }}\n}}");
    for body in ["", "title = 1\ncount = 2\nlifecycle { a = 1 }", "rule { port = 1 }", "mode {}", &dynamic("port = 1")]
    {
        assert!(thing(body), "{body}");
    }
    for body in
        ["colour = 1", "colour {}", "title {}", "rule {}", "rule {\nport = 1\ncount = 1\n}", &dynamic("b = 1"), "{"]
    {
        assert!(!thing(body), "{body}");
    }
}

#[test]
fn every_block_of_the_provider_must_fit_and_a_function_is_not_enough() {
    let used = "data \"acme_thing\" \"it\" {}\n";
    assert!(fits("main.tofu", &format!("{used}resource \"other_absent\" \"it\" {{}}")));
    for more in
        ["resource \"acme_absent\" \"it\" {}", "resource \"acme_fixed\" \"it\" {}", "provider \"acme\" { a = 1 }"]
    {
        assert!(!fits("main.tf", &format!("{used}{more}")), "{more}");
    }
    assert!(fits("override.tf", "resource \"acme_fixed\" \"it\" {}"));
    let required = "terraform {\nrequired_providers { acme = {} }\n}\n";
    let call = format!("{required}locals {{ a = provider::acme::absent() }}\n");
    assert!(fits("main.tf", required) && !fits("main.tf", &call) && fits("main.tf", &format!("{call}{used}")));
    assert!(!fits("main.tf.json", r#"{"data": {"acme_thing": {"it": {}}}}"#));
}
