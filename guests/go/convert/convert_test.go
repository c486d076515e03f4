package convert

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	v6 "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"tfwasm/bridge/wit"
)

// A name that matches nothing would be dropped in silence, so each such field is listed here, for either side.
func TestEveryFieldIsMatched(t *testing.T) {
	for _, c := range []struct {
		wit, sdk  any
		unmatched string
	}{
		{wit.GetSchemaResponse{}, v6.GetProviderSchemaResponse{}, "Identities RequestedGrants"},
		{wit.Capabilities{}, v6.ServerCapabilities{}, "GetProviderSchemaOptional"},
		{wit.Block{}, v6.SchemaBlock{}, "Computed"},
		{wit.Attribute{}, v6.SchemaAttribute{}, "NestedType"},
		{wit.NestedBlock{}, v6.SchemaNestedBlock{}, ""},
		{wit.IdentitySchema{}, v6.ResourceIdentitySchema{}, ""},
		{wit.IdentityAttribute{}, v6.ResourceIdentitySchemaAttribute{}, ""},
		{wit.Function{}, v6.Function{}, ""},
		{wit.Parameter{}, v6.FunctionParameter{}, ""},
		{wit.Diagnostic{}, v6.Diagnostic{}, ""},
		{wit.RawState{}, v6.RawState{}, "Case"},
		{wit.Value{}, v6.DynamicValue{}, "Case"},
		{wit.ValidateProviderConfigRequest{}, tfprotov5.PrepareProviderConfigRequest{}, ""},
		{wit.ConfigureProviderRequest{}, v6.ConfigureProviderRequest{}, ""},
		{wit.StopProviderResponse{}, v6.StopProviderResponse{}, ""},
		{wit.ValidateResourceConfigRequest{}, v6.ValidateResourceConfigRequest{}, ""},
		{wit.UpgradeResourceStateRequest{}, v6.UpgradeResourceStateRequest{}, ""},
		{wit.UpgradeResourceStateResponse{}, v6.UpgradeResourceStateResponse{}, ""},
		{wit.UpgradeResourceIdentityRequest{}, v6.UpgradeResourceIdentityRequest{}, ""},
		{wit.UpgradeResourceIdentityResponse{}, v6.UpgradeResourceIdentityResponse{}, ""},
		{wit.ReadResourceRequest{}, v6.ReadResourceRequest{}, ""},
		{wit.ReadResourceResponse{}, v6.ReadResourceResponse{}, ""},
		{wit.PlanResourceChangeRequest{}, v6.PlanResourceChangeRequest{}, "PlannedPrivate"},
		{wit.PlanResourceChangeResponse{}, v6.PlanResourceChangeResponse{}, ""},
		{wit.ApplyResourceChangeRequest{}, v6.ApplyResourceChangeRequest{}, ""},
		{wit.ApplyResourceChangeResponse{}, v6.ApplyResourceChangeResponse{}, ""},
		{wit.ImportResourceStateRequest{}, v6.ImportResourceStateRequest{}, ""},
		{wit.ImportResourceStateResponse{}, v6.ImportResourceStateResponse{}, ""},
		{wit.ImportedResource{}, v6.ImportedResource{}, ""},
		{wit.MoveResourceStateRequest{}, v6.MoveResourceStateRequest{}, ""},
		{wit.MoveResourceStateResponse{}, v6.MoveResourceStateResponse{}, ""},
		{wit.GenerateResourceConfigRequest{}, v6.GenerateResourceConfigRequest{}, ""},
		{wit.GenerateResourceConfigResponse{}, v6.GenerateResourceConfigResponse{}, ""},
		{wit.ReadDataSourceRequest{}, v6.ReadDataSourceRequest{}, ""},
		{wit.ReadDataSourceResponse{}, v6.ReadDataSourceResponse{}, ""},
		{wit.CallFunctionRequest{}, v6.CallFunctionRequest{}, ""},
		{wit.CallFunctionResponse{}, v6.CallFunctionResponse{}, ""},
		{wit.FunctionError{}, v6.FunctionError{}, ""},
		{wit.OpenEphemeralResourceRequest{}, v6.OpenEphemeralResourceRequest{}, ""},
		{wit.OpenEphemeralResourceResponse{}, v6.OpenEphemeralResourceResponse{}, ""},
		{wit.LeaseRequest{}, v6.RenewEphemeralResourceRequest{}, ""},
		{wit.RenewEphemeralResourceResponse{}, v6.RenewEphemeralResourceResponse{}, ""},
		{wit.ValidateListResourceConfigRequest{}, v6.ValidateListResourceConfigRequest{}, ""},
		{wit.ListResourceRequest{}, v6.ListResourceRequest{}, ""},
		{wit.ListEvent{}, v6.ListResourceResult{}, ""},
		{wit.ValidateRequest{}, v6.ValidateActionConfigRequest{}, ""},
		{wit.ActionRequest{}, v6.PlanActionRequest{}, ""},
		{wit.PlanActionResponse{}, v6.PlanActionResponse{}, ""},
		{wit.ConfigureStateStoreRequest{}, v6.ConfigureStateStoreRequest{}, ""},
		{wit.ConfigureStateStoreResponse{}, v6.ConfigureStateStoreResponse{}, ""},
		{wit.StateChunk{}, v6.ReadStateByteChunk{}, "Diagnostics"},
		{wit.LockStateRequest{}, v6.LockStateRequest{}, ""},
		{wit.LockStateResponse{}, v6.LockStateResponse{}, ""},
		{wit.UnlockStateRequest{}, v6.UnlockStateRequest{}, ""},
		{wit.GetStatesResponse{}, v6.GetStatesResponse{}, ""},
	} {
		witType, sdkType := reflect.TypeOf(c.wit), reflect.TypeOf(c.sdk)
		found := matches(witType, sdkType)
		var unmatched []string
		for i := range witType.NumField() {
			if !slices.ContainsFunc(found, func(m match) bool { return m.wit == i }) {
				unmatched = append(unmatched, witType.Field(i).Name)
			}
		}
		for i := range sdkType.NumField() {
			if !slices.ContainsFunc(found, func(m match) bool { return m.sdk[0] == i }) {
				unmatched = append(unmatched, sdkType.Field(i).Name)
			}
		}
		if got := strings.Join(unmatched, " "); got != c.unmatched {
			t.Errorf("%v and %v leave out %q, want %q", witType, sdkType, got, c.unmatched)
		}
	}
}

func check(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestRequests(t *testing.T) {
	var move tfprotov5.MoveResourceStateRequest
	ToSDK(reflect.ValueOf(&move).Elem(), reflect.ValueOf(wit.MoveResourceStateRequest{
		SourceState:    wit.RawState{Case: wit.RawStateFlatmap, Flatmap: []wit.Pair[string, string]{{First: "a.#", Second: "0"}}},
		SourceIdentity: &wit.RawState{Json: []byte("{}")},
	}))
	check(t, move, tfprotov5.MoveResourceStateRequest{
		SourceState:    &tfprotov5.RawState{Flatmap: map[string]string{"a.#": "0"}},
		SourceIdentity: &tfprotov5.RawState{JSON: []byte("{}")},
	})

	var read v6.ReadResourceRequest
	ToSDK(reflect.ValueOf(&read).Elem(), reflect.ValueOf(wit.ReadResourceRequest{
		CurrentState:       wit.Value{Msgpack: Null},
		CurrentIdentity:    &wit.Value{Case: wit.ValueJson, Json: []byte("1")},
		ClientCapabilities: wit.ClientCapabilities{DeferralAllowed: true},
	}))
	check(t, read, v6.ReadResourceRequest{
		CurrentState:       &v6.DynamicValue{MsgPack: Null},
		CurrentIdentity:    &v6.ResourceIdentityData{IdentityData: &v6.DynamicValue{JSON: []byte("1")}},
		ClientCapabilities: &v6.ReadResourceClientCapabilities{DeferralAllowed: true},
	})
}

func TestResponses(t *testing.T) {
	inSet := tftypes.NewAttributePath().WithAttributeName("a").WithElementKeyInt(2).
		WithElementKeyValue(tftypes.NewValue(tftypes.Bool, true)).WithAttributeName("b")
	steps := []wit.PathStep{{AttributeName: "a"}, {Case: wit.PathStepElementKeyInt, ElementKeyInt: 2}}
	reason := wit.DeferredProviderConfigUnknown

	var plan wit.PlanResourceChangeResponse
	FromSDK(&plan, reflect.ValueOf(tfprotov5.PlanResourceChangeResponse{
		RequiresReplace:             []*tftypes.AttributePath{inSet, nil},
		Diagnostics:                 []*tfprotov5.Diagnostic{nil, {Severity: tfprotov5.DiagnosticSeverityWarning, Attribute: inSet}, {}},
		Deferred:                    &tfprotov5.Deferred{Reason: tfprotov5.DeferredReasonProviderConfigUnknown},
		PlannedIdentity:             &tfprotov5.ResourceIdentityData{},
		UnsafeToUseLegacyTypeSystem: true,
	}))
	check(t, plan, wit.PlanResourceChangeResponse{
		PlannedState:     wit.Value{Msgpack: Null},
		RequiresReplace:  [][]wit.PathStep{steps, nil},
		Diagnostics:      []wit.Diagnostic{{Severity: wit.SeverityWarning, Attribute: steps}, {Severity: wit.SeverityError}},
		Deferred:         &reason,
		LegacyTypeSystem: true,
	})

	var never, later wit.RenewEphemeralResourceResponse
	FromSDK(&never, reflect.ValueOf(v6.RenewEphemeralResourceResponse{}))
	FromSDK(&later, reflect.ValueOf(v6.RenewEphemeralResourceResponse{RenewAt: time.Unix(5, 6)}))
	check(t, []*wit.Timestamp{never.RenewAt, later.RenewAt}, []*wit.Timestamp{nil, {Seconds: 5, Nanos: 6}})
}

func TestSchemasAreFlattenedParentsFirst(t *testing.T) {
	leaf := []*v6.SchemaAttribute{{Name: "leaf", Type: tftypes.Bool}}
	var schema wit.Schema
	FromSDK(&schema, reflect.ValueOf(&v6.ActionSchema{Schema: &v6.Schema{Version: 3, Block: &v6.SchemaBlock{
		BlockTypes: []*v6.SchemaNestedBlock{{TypeName: "outer", Nesting: v6.SchemaNestedBlockNestingModeGroup, Block: &v6.SchemaBlock{
			Attributes: []*v6.SchemaAttribute{{Name: "inner", NestedType: &v6.SchemaObject{Nesting: v6.SchemaObjectNestingModeMap, Attributes: leaf}}},
		}}},
	}}}))
	nested := wit.AttributeType{Case: wit.AttributeTypeNested, Nested: wit.NestedType{Nesting: wit.NestingMap, Block: 2}}
	check(t, schema, wit.Schema{Version: 3, Blocks: []wit.Block{
		{BlockTypes: []wit.NestedBlock{{TypeName: "outer", Nesting: wit.NestingGroup, Block: 1}}},
		{Attributes: []wit.Attribute{{Name: "inner", Type: nested}}},
		{Attributes: []wit.Attribute{{Name: "leaf", Type: wit.AttributeType{Cty: []byte(`"bool"`)}}}},
	}})
}
