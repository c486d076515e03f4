// The least that a framework provider can be: one resource, no network, and protocol 5.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"example.com/terraform-provider-fixture/internal/null"
)

func main() {
	options := providerserver.ServeOpts{Address: "registry.terraform.io/test/fixture", ProtocolVersion: 5}
	log.Fatal(providerserver.Serve(context.Background(), func() provider.Provider { return null.Provider{} }, options))
}
