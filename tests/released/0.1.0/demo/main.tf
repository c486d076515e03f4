terraform {
  required_providers {
    demo = { source = "test/demo" }
  }
}

variable "text" { default = "first" }

resource "demo_id" "it" {
  prefix  = "${provider::demo::slug("My Notes")}-"
  keepers = { round = "1", none = null }
}

resource "demo_password" "it" {}

resource "demo_file" "it" {
  path    = "out/note.txt"
  content = "${var.text} of ${demo_id.it.id}"
}
