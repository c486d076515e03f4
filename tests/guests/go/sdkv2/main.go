// A provider on SDKv2, and so on protocol 5.
package main

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"example.com/terraform-provider-fixture/internal/legacy"
)

func main() {
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: legacy.New})
}
