// A provider that is quick to compile, since a test builds it for each thing that an initialiser can look at.
package main

import (
	"context"
	"log"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"example.com/terraform-provider-fixture/internal/start"
)

// atStart is set by the linker.
var atStart string

func init() { start.Shuffle() }

func init() { start.Look(atStart) }

var (
	texts  = tftypes.Map{ElementType: tftypes.String}
	schema = &proto.Schema{Block: &proto.SchemaBlock{Attributes: []*proto.SchemaAttribute{{Name: "saw", Type: texts, Computed: true}}}}
)

type server struct {
	proto.ProviderServer // the calls that no test makes
}

func (server) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	return &proto.GetProviderSchemaResponse{Provider: &proto.Schema{}, DataSourceSchemas: map[string]*proto.Schema{"fixture_start": schema}}, nil
}

func (server) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	return &proto.GetResourceIdentitySchemasResponse{}, nil
}

func (server) ValidateProviderConfig(context.Context, *proto.ValidateProviderConfigRequest) (*proto.ValidateProviderConfigResponse, error) {
	return &proto.ValidateProviderConfigResponse{}, nil
}

func (server) ConfigureProvider(context.Context, *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	return &proto.ConfigureProviderResponse{}, nil
}

func (server) ValidateDataResourceConfig(context.Context, *proto.ValidateDataResourceConfigRequest) (*proto.ValidateDataResourceConfigResponse, error) {
	return &proto.ValidateDataResourceConfigResponse{}, nil
}

func (server) ReadDataSource(context.Context, *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	saw := map[string]tftypes.Value{}
	for name, text := range start.Saw() {
		saw[name] = tftypes.NewValue(tftypes.String, text)
	}
	value := tftypes.NewValue(schema.ValueType(), map[string]tftypes.Value{"saw": tftypes.NewValue(texts, saw)})
	state, err := proto.NewDynamicValue(schema.ValueType(), value)
	return &proto.ReadDataSourceResponse{State: &state}, err
}

func main() {
	if err := tf6server.Serve("test/fixture", func() proto.ProviderServer { return server{} }); err != nil {
		log.Fatal(err)
	}
}
