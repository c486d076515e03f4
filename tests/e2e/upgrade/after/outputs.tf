resource "terraform_data" "reader" {
  for_each = shop_product.keyed
  input    = each.value.title
}

output "references" {
  value = {
    splat   = shop_product.counted[*].title
    indexed = shop_product.keyed["name"].code
    looped  = { for key, item in shop_product.keyed : item.code => item.timeouts.create }
    nested  = [for price in shop_product.plain.offer : price.cents]
    width   = shop_product.plain.size.width
    query   = data.shop_search.cake.query # from the data source
    text    = <<-EOT
      %{for item in shop_product.counted}«${item.title}»%{endfor}
    EOT
  }
}
