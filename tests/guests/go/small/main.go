// The least that a framework provider can be: one resource, no network, and protocol 5.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"example.com/terraform-provider-fixture/internal/null"
)

type small struct{}

func (small) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "fixture"
}

func (small) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (small) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}

func (small) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (small) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{null.New}
}

func main() {
	options := providerserver.ServeOpts{Address: "registry.terraform.io/test/fixture", ProtocolVersion: 5}
	log.Fatal(providerserver.Serve(context.Background(), func() provider.Provider { return small{} }, options))
}
