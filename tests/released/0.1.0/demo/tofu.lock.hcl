# This file is maintained automatically by "tofu init".
# Manual edits may be lost in future updates.

provider "registry.opentofu.org/test/demo" {
  version = "1.0.0"
  hashes = [
    "h1:g0HQaIGswtsnE+AufhD5N+vPFx/Ye98c2u1iV8MzYmU=",
  ]
}
