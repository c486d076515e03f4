use std::cell::RefCell;

use super::*;

#[track_caller]
fn check_body(edits: &[Edit], old: &str, new: &str, notes: &[&str]) {
    check(edits, &thing(old), &thing(new), notes);
}

#[test]
fn the_guest_sees_one_block_without_its_meta_arguments() {
    let text = thing(
        r#"
  count = 2
  a     = [true, -1.5, "x\n", { k = null }]
  dynamic "rule" {
    for_each = var.secret
    content { port = rule.value }
  }
  provisioner "local-exec" { command = "secret" }
"#,
    ) + "resource \"other_thing\" \"b\" { secret = 1 }\nresource \"acme_thing\" \"c\" { provider = other }\n";
    let seen = RefCell::new(Vec::new());
    upgrade_with(&[("a.tf", &text)], |request| {
        seen.borrow_mut().push(request.nodes.clone());
        Vec::new()
    })
    .unwrap();
    let nodes = [
        Node::Block(vec![("a".into(), 1), ("rule".into(), 7)]),
        Node::Sequence(vec![2, 3, 4, 5]),
        Node::Boolean(true),
        Node::Number("-1.5".into()),
        Node::Text("x\n".into()),
        Node::Object(vec![("k".into(), 6)]),
        Node::Null,
        Node::DynamicBlock(vec![("port".into(), 8)]),
        Node::Computed("rule.value".into()),
    ];
    assert_eq!(seen.take(), [nodes]);
}

#[test]
fn a_formatted_block_is_aligned_again_and_no_other_is() {
    let old = "\n  n    = \"e\u{301}\" # one\n  mode = <<EOT\n  x = 1\nEOT\n  é    = 22 // two\n  b    = 3  # three\n";
    let new =
        "\n  title = \"e\u{301}\" # one\n  mode  = <<EOT\n  x = 1\nEOT\n  é     = 22 // two\n  b     = 3  # three\n";
    check_body(&[rename("n", "title")], old, new, &[]);
    check_body(&[rename("n", "title")], "\n\tn/**/=1\n\tmode =  2\n", "\n\ttitle/**/=1\n\tmode =  2\n", &[]);
}

#[test]
fn renames_reach_into_blocks_and_literal_objects() {
    let edits = [
        rename("rules", "rule"),
        rename("rule.p", "rule.port"),
        rename("routes.p", "routes.port"),
        rename("hosts.p", "hosts.port"),
    ];
    let old = r#"
  routes = [{ p = 1 }, var.more, { "p" : 2 }]
  hosts  = { p = { p = 3 } }
  rules { p = 4 }
  dynamic "rules" {
    for_each = var.rules
    content {
      p = "${rules.value}"
    }
  }
"#;
    let new = r#"
  routes = [{ port = 1 }, var.more, { "port" : 2 }]
  hosts  = { p = { port = 3 } }
  rule { port = 4 }
  dynamic "rule" {
    for_each = var.rules
    content {
      port = "${rule.value}"
    }
  }
"#;
    check_body(&edits, old, new, &["a.tf:2: this value is not written out"]);
}

#[test]
fn a_renamed_iterator_captures_nothing() {
    let body = |label, iterator| {
        format!(
            "\n  dynamic \"{label}\" {{\n    for_each = var.x\n{iterator}    content {{\n      \
             port = [for rule in rules.value : rules.key]\n    }}\n  }}\n"
        )
    };
    check_body(&[rename("rules", "rule")], &body("rules", ""), &body("rule", "    iterator = rules\n"), &[]);
}

#[test]
fn removal_keeps_comments_and_leaves_no_hole() {
    let edits = [Edit::Remove(path("obsolete")), Edit::Remove(path("options.obsolete"))];
    check_body(
        &edits,
        "\n  # above\n  obsolete = 1 # beside\n  mode     = 2\n",
        "\n  # above\n  # beside\n  mode = 2\n",
        &[],
    );
    check_body(&edits, "\n  mode = 2\n\n  obsolete {\n  }\n\n  obsolete {}\n", "\n  mode = 2\n", &[]);
    check_body(&edits, " obsolete = 1 ", "", &[]);
    check_body(&edits, "\n  options = { obsolete = 1, b = 2 }\n", "\n  options = {\n    b = 2\n  }\n", &[]);
}

#[test]
fn set_writes_terms_around_the_users_expression() {
    let wrap = [set("title", vec![Term::Sequence(vec![1]), Term::Argument("n".into())]), Edit::Remove(path("n"))];
    check_body(&wrap, "\n  n = <<EOT\nx\nEOT\n", "\n  title = [(<<EOT\nx\nEOT\n  )]\n", &[]);
    let choice = vec![Term::Conditional((1, 2, 3)), Term::Argument("n".into()), Term::Text("${on}".into()), Term::Null];
    let choose = [set("mode", choice), Edit::Remove(path("n"))];
    check_body(&choose, " n = a || b ", "\n  mode = (a || b) ? \"$${on}\" : null\n", &[]);
    let second =
        Edit::Set(SetEdit { path: path("rule.port"), occurrence: Some(1), value: vec![Term::Number("8".into())] });
    check_body(
        &[second],
        "\n  rule { port = 1 }\n  rule { port = 2 }\n",
        "\n  rule { port = 1 }\n  rule { port = 8 }\n",
        &[],
    );
}

#[test]
fn an_argument_moves_into_a_block_and_out_again() {
    let flat = "\n  mode = 1\n  # why\n  title = [\n    2,\n  ] # what\n";
    let nested = "\n  mode = 1\n  settings {\n    # why\n    port = [\n      2,\n    ] # what\n  }\n";
    check_body(&[rename("title", "settings.port")], flat, nested, &[]);
    check_body(&[rename("settings.port", "title")], nested, flat, &[]);
    check_body(
        &[rename("n", "settings.port")],
        "\n  n = 1\n  settings { b = 2 }\n",
        "\n  settings {\n    b    = 2\n    port = 1\n  }\n",
        &[],
    );
    check_body(&[rename("settings", "settings.b")], " settings = true ", "\n  settings {\n    b = true\n  }\n", &[]);
    check_body(&[rename("mode.b", "mode")], "\n  mode { b = true }\n", "\n  mode = true\n", &[]);
    check_body(&[rename("n", "routes.b")], " n = 1 ", "\n  routes = [{\n    b = 1\n  }]\n", &[]);
}

#[test]
fn objects_become_blocks() {
    let edits = [Edit::ToBlock(path("settings")), Edit::ToBlock(path("rule")), Edit::ToBlock(path("tag"))];
    let old = r#"
  settings = { "port" : 1, b = [2] } # one
  tag      = null
  rule = [
    # two
    {
      port = 3, # three
    },
    {},
  ]
"#;
    let new = r#"
  settings {
    port = 1
    b    = [2]
  } # one
  # two
  rule {
    port = 3 # three
  }
  rule {}
"#;
    check_body(&edits, old, new, &[]);
}

#[test]
fn blocks_become_objects() {
    let edits = [Edit::ToArgument(path("options")), Edit::ToArgument(path("routes"))];
    let old = "\n  routes { b = 1 }\n  options {\n    # one\n    inner { b = 2 }\n  }\n  routes {}\n";
    let new = "\n  routes = [\n    {\n      b = 1\n    },\n    {},\n  ]\n  options = {\n    # one\n    inner = {\n      b = 2\n    }\n  }\n";
    check_body(&edits, old, new, &[]);
}

#[test]
fn what_is_unsafe_is_listed_and_left_with_the_edits_that_count_on_it() {
    let body = r#"
  n     = 1
  title = 2
  rule  = var.rules
  dynamic "old" {
    for_each = var.x
    content { b = old.value }
  }
"#;
    let edits = [
        rename("n", "title"),
        set("title", vec![Term::Null]),
        Edit::ToBlock(path("rule")),
        rename("old.b", "mode"),
        Edit::Remove(path("old")),
    ];
    let notes =
        ["a.tf:2: `n` is now `title`, but both", "a.tf:4: `rule` is now a block", "a.tf:5: `old.b` is now `mode`"];
    check_body(&edits, body, body, &notes);
}

#[test]
fn overrides_follow_their_block_and_gain_nothing() {
    let require = "terraform {\n  required_providers {\n    mine = { source = \"hashicorp/acme\" }\n    acme = { source = \"x/y\" }\n  }\n}\n";
    let edits = [Edit::RenameType("acme_thing".into()), rename("n", "title"), set("mode", vec![Term::Null])];
    let moved = "\nmoved {\n  from = acme_old.a\n  to   = acme_thing.a\n}\n";
    let files = [
        (
            "a.tofu",
            "resource acme_old a { provider = mine.b }\n",
            &*format!("resource acme_thing a {{\n  provider = mine.b\n  mode     = null\n}}\n{moved}"),
        ),
        ("a_override.tf", "resource \"acme_old\" \"a\" { n = 1 }\n", &thing(" title = 1 ")),
        ("b.tf", "resource \"acme_old\" \"b\" { n = 1 }\n", "resource \"acme_old\" \"b\" { n = 1 }\n"),
        ("versions.tf", require, require),
    ];
    check_files(&edits, &files, &[]);
}

#[test]
fn a_new_address_that_is_taken_is_left_alone() {
    let text = "resource \"acme_old\" \"a\" { n = 1 }\n".to_owned() + &thing("");
    check(
        &[Edit::RenameType("acme_thing".into()), rename("n", "title")],
        &text,
        &text,
        &["a.tf:1: `acme_old.a` should become"],
    );
}
