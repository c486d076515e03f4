terraform {
  required_providers {
    store = {
      source = "test/shop"
    }
  }
}

resource "shop_product" "spare" {
  provider = store
  title    = "spare"
}

moved {
  from = shop_item.spare
  to   = shop_product.spare
}

resource "shop_shelf" "top" {
  provider = store
  capacity = 8
}
