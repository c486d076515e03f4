package modern

import (
	"context"
	"net/http"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// object is fixture_object, which lives in the tests' store.
type object struct{ *fixture }

type objectModel struct {
	Name     string       `tfsdk:"name"`
	Value    types.String `tfsdk:"value"`
	Locked   types.Bool   `tfsdk:"locked"`
	Password types.String `tfsdk:"password"`
	Ports    types.Map    `tfsdk:"ports"`
	Label    types.List   `tfsdk:"label"`
}

var name = path.Root("name")

func (object) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fixture_object"
}

func (object) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "An **object** of the store.",
		Version:             1,
		Attributes: map[string]schema.Attribute{
			"name":     schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
			"value":    schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("default")},
			"locked":   schema.BoolAttribute{Optional: true, Description: "Create it while holding the provider's mutex."},
			"password": schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: true},
			"ports": schema.MapNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{
				Attributes: map[string]schema.Attribute{"number": schema.Int64Attribute{Required: true}},
			}},
		},
		Blocks: map[string]schema.Block{
			"label": schema.ListNestedBlock{NestedObject: schema.NestedBlockObject{
				Attributes: map[string]schema.Attribute{"text": schema.StringAttribute{Required: true}},
			}},
		},
	}
}

func (object) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{"name": identityschema.StringAttribute{RequiredForImport: true}}
}

func (object) ModifyPlan(_ context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		resp.Diagnostics.AddWarning("The object will be lost", "The store keeps no copy.")
	}
}

func (o object) send(ctx context.Context, method string, model objectModel, diagnostics *diag.Diagnostics) (string, bool) {
	if model.Locked.ValueBool() {
		o.client.Lock.Lock()
		defer o.client.Lock.Unlock()
	}
	value, found, err := o.client.Do(ctx, method, model.Name, model.Value.ValueString())
	if err != nil {
		diagnostics.AddAttributeError(name, "The store failed", err.Error())
	}
	return value, found
}

func (o object) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model objectModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &model)...)
	if o.send(ctx, http.MethodPut, model, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		resp.State.Raw = req.Plan.Raw
		resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, name, model.Name)...)
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, "created", []byte("true"))...)
	}
}

func (o object) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var model objectModel
	resp.Diagnostics.Append(req.State.GetAttribute(ctx, name, &model.Name)...)
	if value, found := o.send(ctx, http.MethodGet, model, &resp.Diagnostics); found {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("value"), value)...)
	} else if !resp.Diagnostics.HasError() {
		resp.State.RemoveResource(ctx)
	}
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, name, model.Name)...)
}

func (o object) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var model objectModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &model)...)
	o.send(ctx, http.MethodPut, model, &resp.Diagnostics)
	resp.State.Raw = req.Plan.Raw
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, name, model.Name)...)
}

func (o object) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var model objectModel
	resp.Diagnostics.Append(req.State.GetAttribute(ctx, name, &model.Name)...)
	o.send(ctx, http.MethodDelete, model, &resp.Diagnostics)
}

func (object) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughWithIdentity(ctx, name, name, req, resp)
}

func (object) ListResourceConfigSchema(context.Context, list.ListResourceSchemaRequest, *list.ListResourceSchemaResponse) {
}

// List never runs out, so it shows that the limit ends the stream.
func (object) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = func(yield func(list.ListResult) bool) {
		for i := 0; ; i++ {
			result := req.NewListResult(ctx)
			result.DisplayName = "object " + strconv.Itoa(i)
			result.Diagnostics.Append(result.Identity.SetAttribute(ctx, name, strconv.Itoa(i))...)
			if !yield(result) {
				return
			}
		}
	}
}
