// A provider on the oldest supported terraform-plugin-go, with dependencies that need a shim. Do not upgrade them.
package main

import (
	"context"
	"fmt"
	"os"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/sirupsen/logrus"
	"go.etcd.io/bbolt"
)

type server struct {
	proto.ProviderServer // the calls that no test makes
}

func (server) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	block := &proto.SchemaBlock{Attributes: []*proto.SchemaAttribute{{Name: "report", Type: tftypes.String, Computed: true}}}
	return &proto.GetProviderSchemaResponse{DataSourceSchemas: map[string]*proto.Schema{"fixture_old": {Block: block}}}, nil
}

func (server) PrepareProviderConfig(context.Context, *proto.PrepareProviderConfigRequest) (*proto.PrepareProviderConfigResponse, error) {
	return &proto.PrepareProviderConfigResponse{}, nil
}

func (server) ConfigureProvider(context.Context, *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	return &proto.ConfigureProviderResponse{}, nil
}

func (server) ValidateDataSourceConfig(context.Context, *proto.ValidateDataSourceConfigRequest) (*proto.ValidateDataSourceConfigResponse, error) {
	return &proto.ValidateDataSourceConfigResponse{}, nil
}

func (server) ReadDataSource(context.Context, *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	logrus.Info("reading")
	_, opened := bbolt.Open(os.TempDir()+"/cache", 0o600, nil)

	// Before Go 1.22 a loop has one variable, so this shows that go.mod's language version holds.
	var seen []*int
	for i := 0; i < 2; i++ {
		seen = append(seen, &i)
	}

	object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"report": tftypes.String}}
	report := tftypes.NewValue(tftypes.String, fmt.Sprint(*seen[0], " ", opened))
	state, err := proto.NewDynamicValue(object, tftypes.NewValue(object, map[string]tftypes.Value{"report": report}))
	return &proto.ReadDataSourceResponse{State: &state}, err
}

func main() {
	logrus.Fatal(tf5server.Serve("registry.terraform.io/test/fixture", func() proto.ProviderServer { return server{} }))
}
