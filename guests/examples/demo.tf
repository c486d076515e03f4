# What `make demo` applies. One provider, made of the components `random` and `files`.

terraform {
  required_providers {
    demo = {
      source = "example/demo"
    }
  }
}

resource "demo_id" "server" {
  prefix      = "${provider::demo::slug("Web Server")}-"
  byte_length = 4
}

resource "demo_file" "greeting" {
  path    = "out/greeting.txt"
  content = "Hello from ${demo_id.server.id}\n"
}
