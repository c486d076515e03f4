resource "terraform_data" "reader" {
  for_each = shop_item.keyed
  input    = each.value.name
}

output "references" {
  value = {
    splat   = shop_item.counted[*].name
    indexed = shop_item.keyed["name"].sku
    looped  = { for key, item in shop_item.keyed : item.sku => item.timeout }
    nested  = [for price in shop_item.plain.price : price.amount]
    width   = shop_item.plain.size.width
    query   = data.shop_lookup.cake.q # from the data source
    text    = <<-EOT
      %{for item in shop_item.counted}«${item.name}»%{endfor}
    EOT
  }
}
