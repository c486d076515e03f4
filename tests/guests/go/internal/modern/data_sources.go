package modern

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"example.com/terraform-provider-fixture/internal/probe"
)

// environment is fixture_environment. It returns every variable and, given a URL, posts them there.
type environment struct{}

func (environment) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "fixture_environment"
}

func (environment) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"url":             schema.StringAttribute{Optional: true},
		"header_variable": schema.StringAttribute{Optional: true, Description: "The variable to send as a bearer token."},
		"variables":       schema.MapAttribute{Computed: true, ElementType: types.StringType},
		"response":        schema.StringAttribute{Computed: true},
	}
}

func (environment) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model struct {
		URL            types.String      `tfsdk:"url"`
		HeaderVariable types.String      `tfsdk:"header_variable"`
		Variables      map[string]string `tfsdk:"variables"`
		Response       *string           `tfsdk:"response"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	model.Variables = map[string]string{}
	for _, variable := range os.Environ() {
		key, value, _ := strings.Cut(variable, "=")
		model.Variables[key] = value
	}
	if !model.URL.IsNull() {
		response, err := post(ctx, model.URL.ValueString(), os.Getenv(model.HeaderVariable.ValueString()), model.Variables)
		if err != nil {
			resp.Diagnostics.AddError("The request failed", err.Error())
			return
		}
		model.Response = &response
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}

func post(ctx context.Context, url, token string, variables map[string]string) (string, error) {
	body, _ := json.Marshal(variables)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return string(body), err
}

// probeSource is fixture_probe. It runs one function of package probe, and returns what came of it.
type probeSource struct{}

func (probeSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "fixture_probe"
}

func (probeSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"run":    schema.ListAttribute{Required: true, ElementType: types.StringType, Description: "A probe and its arguments."},
		"result": schema.StringAttribute{Computed: true},
	}
}

func (probeSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model struct {
		Run    []string     `tfsdk:"run"`
		Result types.String `tfsdk:"result"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	result, err := probe.All[model.Run[0]](ctx, model.Run[1:])
	if err != nil {
		result += "error: " + err.Error()
	}
	model.Result = types.StringValue(result)
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}
