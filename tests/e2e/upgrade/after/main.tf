# Ünïcödé at the top: 商店
provider "shop" {
  endpoint = "https://shop.example" # not fetched
}

variable "unset" {
  type    = bool
  default = null
}

/* The plain case. */
resource "shop_product" "plain" {
  title     = "Crème brûlée" # dessert
  audience  = "everyone"     # for now
  gift_wrap = "false"
  zones     = ["eu"]
  // ask accounts why
  size {
    width  = 3
    height = 4
  }

  timeouts {
    # Slow to bake.
    create = 30 # minutes
  }

  offer {
    cents    = 450
    tax_rate = 20
  }
  offer { cents = 400 }

  label = {
    text = <<-EOT
      name = "stays text" ${1 + 1}
      shop_item.plain.name
    EOT
  }

  lifecycle {
    ignore_changes = [offer[0].cents, timeouts.create]
    postcondition {
      condition     = self.title != ""
      error_message = "No name."
    }
  }
} # plain

moved {
  from = shop_item.plain
  to   = shop_product.plain
}

resource "shop_product" "counted" { /* odd */
  count = 2

  title /* odder */ = <<EOT
№ ${count.index}
EOT
  audience          = (count.index == 0) ? "everyone" : "staff"
  size { # oddest
    width = count.index
    # no height
  }

  dynamic "offer" {
    for_each = [100, 200]
    content {
      cents    = offer.value
      tax_rate = var.unset == null ? null : (var.unset ? 20 : 0)
    }
  }
}

moved {
  from = shop_item.counted
  to   = shop_product.counted
}

resource "shop_product" "keyed" {
  for_each = { "é" = 1, name = 2 }

  title = "${each.key} after ${shop_product.counted[0].title}"
  zones = each.key == null ? null : [each.key]
  timeouts {
    create = each.value
  }
  depends_on = [shop_product.plain]

  lifecycle {
    replace_triggered_by = [shop_product.plain.title]
  }
}

moved {
  from = shop_item.keyed
  to   = shop_product.keyed
}

data "shop_search" "cake" {
  query = shop_product.plain.code
}

ephemeral "shop_token" "till" {
  lifetime = 60
}

module "stock" {
  source = "./stock"
}
