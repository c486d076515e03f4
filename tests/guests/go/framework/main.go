// A provider on terraform-plugin-framework, with the main that its template gives, and a clean-up.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"example.com/terraform-provider-fixture/internal/modern"
	"example.com/terraform-provider-fixture/internal/probe"
)

func main() {
	debug := flag.Bool("debug", false, "wait for a debugger")
	flag.Parse()
	defer probe.Finish()
	options := providerserver.ServeOpts{Address: "registry.terraform.io/test/fixture", Debug: *debug}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return modern.New() }, options); err != nil {
		log.Fatal(err)
	}
}
