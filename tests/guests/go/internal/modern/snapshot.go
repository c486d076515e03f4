package modern

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// snapshot is fixture_snapshot, whose create returns a file's bytes as a string.
type snapshot struct{}

func (snapshot) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fixture_snapshot"
}

func (snapshot) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"file":    schema.StringAttribute{Required: true},
		"content": schema.StringAttribute{Computed: true},
	}
}

func (snapshot) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var file string
	resp.Diagnostics.Append(req.Plan.GetAttribute(ctx, path.Root("file"), &file)...)
	content, err := os.ReadFile(file)
	if err != nil {
		resp.Diagnostics.AddError("Cannot read the file", err.Error())
		return
	}
	resp.State.Raw = req.Plan.Raw
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("content"), string(content))...)
}

func (snapshot) Read(context.Context, resource.ReadRequest, *resource.ReadResponse)       {}
func (snapshot) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}
func (snapshot) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
