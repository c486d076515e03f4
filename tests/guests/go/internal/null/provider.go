package null

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// Provider is the least that a framework provider can be.
type Provider struct{}

func (Provider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "fixture"
}

func (Provider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (Provider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}

func (Provider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{New}
}
