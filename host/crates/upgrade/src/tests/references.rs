use super::*;

/// `‹old|new›` marks each place that must change.
fn versions(marked: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let parts = marked.split(['‹', '›']).enumerate();
        parts.map(|(index, part)| if index % 2 == 0 { part } else { part.split('|').nth(side).unwrap() }).collect()
    })
}

#[track_caller]
fn check_marked(edits: &[Edit], marked: &str, notes: &[&str]) {
    let [old, new] = versions(marked);
    check(edits, &old, &new, notes);
}

#[test]
fn a_rename_is_followed_wherever_the_object_goes() {
    let marked = r#"
resource "acme_thing" "one" {
  lifecycle {
    ignore_changes       = [‹n|title›, ‹n|title›["k"], "‹n|title›", rule[0].‹p|port›]
    replace_triggered_by = [acme_thing.list[0].‹n|title›, acme_thing.map]
    postcondition { condition = self.‹n|title› != "" }
  }
}
resource "acme_thing" "list" { count = 2 }
resource "acme_thing" "map" { for_each = var.x }
data "acme_thing" "one" {}
resource "x_y" "z" {
  for_each   = acme_thing.map
  depends_on = [acme_thing.one]
  n          = each.value.‹n|title›
  dynamic "r" {
    for_each = each.value.rule
    content { p = r.value.‹p|port› }
  }
}
locals {
  later = local.alias.‹n|title›
  alias = one(acme_thing.list)
  all = [
    acme_thing.one.‹n|title›, resource.acme_thing.one["‹n|title›"], data.acme_thing.one /* . */ .‹n|title›,
    acme_thing.list[acme_thing.one.‹n|title›].‹n|title›, acme_thing.list[*].‹n|title›, acme_thing.list.*.‹n|title›,
    acme_thing.list.0.‹n|title›, acme_thing.map["n"].‹n|title›, acme_thing.map.n.‹n|title›,
    values(acme_thing.map)[*].‹n|title›, element(acme_thing.list[*], 1).‹n|title›, length(acme_thing.list),
    { for k, v in acme_thing.map : v.‹n|title› => [for r in v.rule : r.‹p|port›] if v.‹n|title› != k },
    { for v in acme_thing.list : v.id => v }["n"].‹n|title›, acme_thing.one.hosts["p"].‹p|port›,
    "acme_thing.one.n $${acme_thing.one.n} ${acme_thing.one.‹n|title›}",
    [for acme_thing in var.x : acme_thing.one.p], x_y.z.n, acme_thing.one.options.n, var.n,
  ]
  text = <<-EOT
    é %{for v in acme_thing.list}${v.‹n|title›}%{endfor}
  EOT
}
"#;
    check_marked(&[rename("n", "title"), rename("rule.p", "rule.port"), rename("hosts.p", "hosts.port")], marked, &[]);
}

#[test]
fn a_new_type_is_followed_across_modules() {
    let [old_root, new_root] = versions(
        r#"module "m" { source = "./m" }
import {
  to = module.m["x"].‹acme_old|acme_thing›.a[0]
}
import {
  to = acme_old.a
}
removed {
  from = acme_old.gone
}
"#,
    );
    let [old_child, new_child] = versions(
        r#"moved {
  from = acme_old.first
  to   = acme_old.a
}
resource "‹acme_old|acme_thing›" "a" {
  count      = 1
  depends_on = [data.‹acme_old|acme_thing›.d]
} # end‹|

moved {
  from = acme_old.a
  to   = acme_thing.a
}›
check "c" {
  data "‹acme_old|acme_thing›" "d" {}
}
ephemeral "‹acme_old|acme_thing›" "e" { depends_on = ["‹acme_old|acme_thing›.a"] }
output "o" { value = [‹acme_old|acme_thing›.a, ephemeral.‹acme_old|acme_thing›.e.id] }"#,
    );
    let json = "{\"resource\": [{\n\"acme_old\": {\"j\": {\n\"n\": \"${acme_old.a[0].id} ${acme_old.ab.id}\"}}}]}";
    let files = [("a.tf", &*old_root, &*new_root), ("m/a.tf", &old_child, &new_child), ("m/b.tf.json", json, json)];
    let notes = [
        "a.tf:6: the provider no longer has the type `acme_old`",
        "a.tf:9: the provider no longer has",
        "m/b.tf.json:2: resource `acme_old` has upgrades",
        "m/b.tf.json:3: `acme_old.a` has changed",
    ];
    check_files(&[Edit::RenameType("acme_thing".into())], &files, &notes);
}

#[test]
fn references_gain_and_lose_steps_with_their_argument() {
    let marked = r#"resource "acme_thing" "a" {
  count = 1
‹  n     = 1|  rule {
    port = 1
  }›
‹  settings = true|  settings {
    b = true
  }›
‹  old { b = 2 }|  mode = 2›
  lifecycle {
    ignore_changes = [‹gone, n, gone|rule[0].port›]
  }
}
output "o" {
  value = [acme_thing.a[0].‹n|rule[0].port›, acme_thing.a.*.‹n|rule.0.port›, acme_thing.a[0].‹settings|settings.b›, acme_thing.a[0].‹old[0].b|mode›]
}
"#
    .replace("count = 1\n‹  n     = 1|", "count = 1\n\n‹  n = 1|")
    .replace("›\n‹", "›\n\n‹");
    let edits = [
        rename("n", "rule.port"),
        rename("settings", "settings.b"),
        rename("old.b", "mode"),
        Edit::Remove(path("gone")),
    ];
    check_marked(&edits, &marked, &[]);
    let forms = thing("")
        + "locals { a = [acme_thing.a.rule‹|[0]›.b, acme_thing.a.rule[1].b, acme_thing.a.options‹[0]|›.b] }\n";
    check_marked(&[Edit::ToBlock(path("rule")), Edit::ToArgument(path("options"))], &forms, &[]);
}

#[test]
fn what_cannot_be_followed_is_listed() {
    let marked = r#"resource "acme_thing" "a" {
  ‹n|title› = 1

  ‹on|mode› = true
  lifecycle { ignore_changes = [‹on|mode›] }
}
output "whole" { value = acme_thing.a }
output "gone" { value = acme_thing.a.gone }
output "form" { value = acme_thing.a.on }
output "absent" { value = acme_thing.a.unset }
output "lookup" { value = lookup(acme_thing.a, "gone") }
"#;
    let converted = Edit::Move(MoveEdit { source: path("on"), target: path("mode"), same_value: false });
    let edits = [rename("n", "title"), converted, Edit::Remove(path("gone")), rename("unset", "settings.b")];
    let notes = [
        "a.tf:7: the object is passed on whole. Check what reads it: `n` is now `title`; `on` is",
        "a.tf:8: `gone` was removed",
        "a.tf:9: `on` is now `mode`, with a value of another form",
        "a.tf:10: `unset` is now `settings.b`",
        "a.tf:11: the object is passed on whole",
    ];
    check_marked(&edits, marked, &notes);
    check_marked(&edits, &(thing("") + "output \"whole\" { value = acme_thing.a }\n"), &[]);
}
