package modern

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

// token is the ephemeral resource fixture_token.
type token struct{}

func (token) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = "fixture_token"
}

func (token) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{"value": schema.StringAttribute{Computed: true}}
}

func (token) Open(ctx context.Context, _ ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	resp.Diagnostics.Append(resp.Result.SetAttribute(ctx, path.Root("value"), "opened")...)
	resp.RenewAt = time.Now().Add(time.Hour)
}

// echo is a function that returns its argument, unless that is empty. For a path, it says whether that exists.
type echo struct{}

func (echo) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "echo"
}

func (echo) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary:    "Returns its argument",
		Parameters: []function.Parameter{function.StringParameter{Name: "text"}},
		Return:     function.StringReturn{},
	}
}

func (echo) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	if resp.Error = req.Arguments.Get(ctx, &text); text == "" {
		resp.Error = function.NewArgumentFuncError(0, "there is nothing to echo")
		return
	}
	if filepath.IsAbs(text) {
		_, err := os.Stat(text)
		text = fmt.Sprint(err == nil)
	}
	resp.Error = resp.Result.Set(ctx, text)
}

// count is the action fixture_count.
type count struct{}

func (count) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = "fixture_count"
}

func (count) Schema(context.Context, action.SchemaRequest, *action.SchemaResponse) {}

func (count) Invoke(_ context.Context, _ action.InvokeRequest, resp *action.InvokeResponse) {
	for i := range 3 {
		resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprint("counted ", i+1)})
	}
	resp.Diagnostics.AddWarning("Counting is over", "It went to three.")
}
