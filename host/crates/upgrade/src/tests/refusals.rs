use super::*;

#[track_caller]
fn refused(edit: Edit, reason: &str) {
    let text = thing("\n  count = 1\n  title = var.x\n") + "provider \"acme\" { title = 1 }\n";
    let error = format!("{:#}", upgrade_with(&[("a.tf", &text)], |_| vec![edit.clone()]).unwrap_err());
    assert!(error.contains("a.tf:") && error.contains("component \"fake\"") && error.contains(reason), "{error}");
}

#[test]
fn meta_arguments_are_out_of_reach() {
    for name in ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection", "dynamic"] {
        refused(set(name, vec![Term::Null]), "belongs to the language");
        refused(rename("title", &format!("{name}.command")), "belongs to the language");
        refused(rename(name, "mode"), "belongs to the language");
        refused(Edit::Remove(path(name)), "belongs to the language");
        refused(set("mode", vec![Term::Argument(name.into())]), "belongs to the language");
    }
    refused(rename("title", "settings.dynamic.b"), "belongs to the language");
    let alias = upgrade_with(&[("a.tf", "provider \"acme\" {}")], |_| vec![set("alias", vec![Term::Null])]);
    assert!(format!("{:#}", alias.unwrap_err()).contains("`alias` belongs to the language"));
}

#[test]
fn names_and_numbers_cannot_carry_code() {
    refused(rename("title", "a = 1\n}\nb {\nc"), "is not a name");
    refused(rename("title", "_"), "is not a name");
    refused(Edit::RenameType("acme_thing\" \"b".into()), "is not a name");
    refused(Edit::Remove(Vec::new()), "a path has 0 names");
    refused(set("mode", vec![Term::Number("1 + var.secret".into())]), "is not a number");
    refused(set("unknown", vec![Term::Null]), "not in the schema");
}

#[test]
fn only_pure_functions_may_be_called() {
    for name in
        ["file", "templatefile", "templatestring", "nonsensitive", "core::file", "provider::acme::f", "upper(x)#", ""]
    {
        refused(set("mode", vec![Term::Call((name.into(), Vec::new()))]), "is not a function");
    }
}

#[test]
fn a_type_stays_with_its_provider() {
    refused(Edit::RenameType("terraform_data".into()), "not one of this provider's types");
    refused(Edit::RenameType("other_thing".into()), "does not start with `acme_`");
    refused(Edit::RenameType("acme".into()), "does not start with `acme_`");
    refused(Edit::RenameType("acme_fixed".into()), "move-resource-state");
}

#[test]
fn edits_are_bounded() {
    refused(set("mode", vec![Term::Sequence(vec![0])]), "refers to term 0");
    refused(set("mode", vec![Term::Sequence(vec![1, 1]), Term::Null]), "refers to term 1");
    refused(set("mode", (1..40).map(Term::IsNull).chain([Term::Null]).collect()), "nests more than");
    refused(set("mode", vec![Term::Text("x".repeat(2 << 20))]), "over 1 MiB");
    refused(set("title", vec![Term::Sequence(vec![1]), Term::Argument("title".into())]), "after 8 rounds");
}
