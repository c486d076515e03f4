// The framework and SDKv2 fixtures, joined by terraform-plugin-mux.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-mux/tf5to6server"
	"github.com/hashicorp/terraform-plugin-mux/tf6muxserver"

	"example.com/terraform-provider-fixture/internal/legacy"
	"example.com/terraform-provider-fixture/internal/modern"
)

func main() {
	ctx := context.Background()
	upgraded, err := tf5to6server.UpgradeServer(ctx, legacy.New().GRPCProvider)
	if err != nil {
		log.Fatal(err)
	}
	mux, err := tf6muxserver.NewMuxServer(ctx,
		providerserver.NewProtocol6(modern.New()),
		func() tfprotov6.ProviderServer { return upgraded },
	)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(tf6server.Serve("registry.terraform.io/test/fixture", mux.ProviderServer))
}
