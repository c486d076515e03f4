package modern

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-fixture/internal/probe"
)

// job is fixture_job. It does steps of package probe and, like many providers, carries on when one fails.
type job struct{}

type jobModel struct {
	Create  []string   `tfsdk:"create"`
	Read    []string   `tfsdk:"read"`
	Delete  []string   `tfsdk:"delete"`
	File    *string    `tfsdk:"file"`
	Results types.List `tfsdk:"results"`
}

func (job) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fixture_job"
}

func (job) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	steps := schema.ListAttribute{Optional: true, ElementType: types.StringType}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"create": steps, "read": steps, "delete": steps,
		"file":    schema.StringAttribute{Optional: true, Description: "The job is gone when this file is."},
		"results": schema.ListAttribute{Computed: true, ElementType: types.StringType},
	}
}

func (job) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model jobModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &model)...)
	model.Results, _ = types.ListValueFrom(ctx, types.StringType, probe.Steps(ctx, model.Create))
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}

func (job) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var model jobModel
	resp.Diagnostics.Append(req.State.Get(ctx, &model)...)
	probe.Steps(ctx, model.Read)
	if model.File != nil {
		if _, err := os.Stat(os.Expand(*model.File, folder)); os.IsNotExist(err) {
			resp.State.RemoveResource(ctx)
		}
	}
}

// folder lets a file's name leave out where it is.
func folder(string) string {
	cache, _ := os.UserCacheDir()
	return cache
}

func (job) Update(_ context.Context, _ resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.Diagnostics.AddError("A job cannot change", "")
}

func (job) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model jobModel
	resp.Diagnostics.Append(req.State.Get(ctx, &model)...)
	probe.Steps(ctx, model.Delete)
}
