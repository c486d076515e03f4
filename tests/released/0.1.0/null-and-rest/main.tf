terraform {
  required_providers {
    null = { source = "test/null" }
    rest = { source = "test/rest" }
  }
}

variable "api" {}

provider "rest" { endpoint = var.api }

resource "rest_object" "it" {
  path = "/widgets"
  body = jsonencode({ colour = "red" })
}

resource "null_resource" "it" {
  triggers = { widget = rest_object.it.id, none = null }
}
