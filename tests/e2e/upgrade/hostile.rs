use support::{Cli, under_each_cli};

use super::with_second_version;

const GUESTS: &[&str] = &["shop-v2", "hostile-upgrades"];

fn product(title: &str) -> String {
    format!("resource \"shop_product\" \"a\" {{\n  title = \"{title}\"\n}}\n\nresource \"terraform_data\" \"a\" {{}}\n")
}

#[test]
fn hostile_edits_are_refused_and_no_file_changes() {
    let workspace = with_second_version(Cli::Terraform, GUESTS);
    let honest = "resource \"shop_shelf\" \"a\" {\n  slots = 1\n}\n";
    workspace.write("a.tf", honest);
    let attempts = [
        ("provisioner", "`provisioner` belongs to the language"),
        ("meta-argument", "`count` belongs to the language"),
        ("unprotect", "`lifecycle` belongs to the language"),
        ("reference", "\"var.secret\" is not a number"),
        ("file", "\"file\" is not a function"),
        ("other-block", "is not a name"),
        ("other-provider", "not one of this provider's types"),
        ("endless", "after 8 rounds"),
        ("trap", "on purpose"),
    ];
    for (attempt, reason) in attempts {
        workspace.config(product(attempt));
        workspace
            .tfwasm(&["upgrade-config", "--write"])
            .exits(1)
            .says("main.tf:1")
            .says("hostile-upgrades")
            .says(reason);
        assert_eq!([workspace.read("a.tf"), workspace.read("main.tf")], [honest.to_owned(), product(attempt)]);
    }
    workspace.config(product("nothing"));
    workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("Changed 1 file");
}

under_each_cli! {
    fn text_stays_text_and_grants_do_not_apply(cli: Cli) {
        let mut workspace = with_second_version(cli, GUESTS);
        workspace.set_env("SHOP_SECRET", "1");
        workspace.grant("shop", &["--read", ".", "--env", "SHOP_SECRET"]);
        workspace.config(product("text"));
        let upgraded = workspace.tfwasm(&["upgrade-config", "--write"]).ok();
        upgraded.says("main.tf:2: file=false variable=false").lacks("\u{1b}").lacks("\u{202e}");
        workspace.run(&["fmt", "-check"]).ok();
        workspace.init();
        workspace.apply().ok();
        let sent = "\"\n}\n${file(\"main.tf\")} $${1} $$${2} %{ if true } %%{ \\ \u{1b}[2J\u{202e}$";
        assert_eq!(workspace.attributes("shop_product.a")["gift_wrap"], sent);
    }
}
