terraform {
  required_providers {
    store = {
      source = "test/shop"
    }
  }
}

resource "shop_item" "spare" {
  provider = store
  name     = "spare"
}

resource "shop_shelf" "top" {
  provider = store
  slots    = 8
  colour   = "red"
}
