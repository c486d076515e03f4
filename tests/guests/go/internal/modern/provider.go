// Package modern is the terraform-plugin-framework fixture. It has one of each kind of type.
package modern

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"example.com/terraform-provider-fixture/internal/api"
	"example.com/terraform-provider-fixture/internal/null"
	"example.com/terraform-provider-fixture/internal/probe"
)

type fixture struct {
	client *api.Client
}

func New() provider.Provider { return &fixture{} }

func (*fixture) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "fixture"
}

func (*fixture) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{"endpoint": schema.StringAttribute{Optional: true}}
}

func (f *fixture) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	tflog.Info(ctx, "configuring the fixture")
	var endpoint types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("endpoint"), &endpoint)...)
	if steps, ok := strings.CutPrefix(endpoint.ValueString(), "steps:"); ok {
		probe.Steps(ctx, strings.Fields(steps))
	}
	f.client = api.New(endpoint.ValueString())
}

func (f *fixture) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		null.New,
		func() resource.Resource { return job{} },
		func() resource.Resource { return object{f} },
		func() resource.Resource { return snapshot{} },
	}
}

func (f *fixture) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{func() list.ListResource { return object{f} }}
}

func (*fixture) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return environment{} },
		func() datasource.DataSource { return probeSource{} },
	}
}

func (*fixture) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return token{} }}
}

func (*fixture) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return echo{} }}
}

func (*fixture) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return count{} }}
}
