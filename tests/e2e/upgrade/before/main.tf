# Ünïcödé at the top: 商店
provider "shop" {
  url = "https://shop.example" # not fetched
}

variable "unset" {
  type    = bool
  default = null
}

/* The plain case. */
resource "shop_item" "plain" {
  name      = "Crème brûlée" # dessert
  public    = true           # for now
  gift_wrap = false
  zone      = "eu"
  legacy    = "yes" // ask accounts why
  size      = { width = 3, height = 4 }

  # Slow to bake.
  timeout = 30 # minutes

  price {
    amount = 450
    taxed  = true
  }
  price { amount = 400 }

  label {
    text = <<-EOT
      name = "stays text" ${1 + 1}
      shop_item.plain.name
    EOT
  }

  lifecycle {
    ignore_changes = [legacy, price[0].amount, timeout]
    postcondition {
      condition     = self.name != ""
      error_message = "No name."
    }
  }
} # plain

resource "shop_item" "counted" { /* odd */
  count = 2

  name /* odder */ = <<EOT
№ ${count.index}
EOT
  public           = count.index == 0
  size = { # oddest
    "width" : count.index,
    # no height
  }

  dynamic "price" {
    for_each = [100, 200]
    content {
      amount = price.value
      taxed  = var.unset
    }
  }
}

resource "shop_item" "keyed" {
  for_each = { "é" = 1, name = 2 }

  name       = "${each.key} after ${shop_item.counted[0].name}"
  zone       = each.key
  timeout    = each.value
  depends_on = [shop_item.plain]

  lifecycle {
    replace_triggered_by = [shop_item.plain.name]
  }
}

data "shop_lookup" "cake" {
  q = shop_item.plain.sku
}

ephemeral "shop_token" "till" {
  ttl = 60
}

module "stock" {
  source = "./stock"
}
