// A provider on an old terraform-plugin-go, with dependencies that were written only for Unix. Do not upgrade them.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	proto "github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"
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

func (server) ReadDataSource(ctx context.Context, _ *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	logrus.Info("reading")
	tflog.Warn(ctx, "an old tflog warning")
	stored, err := store("cache/db")
	if err != nil {
		return nil, err
	}

	// Before Go 1.22 a loop has one variable, so this shows that go.mod's language version holds.
	var seen []*int
	for i := 0; i < 2; i++ {
		seen = append(seen, &i)
	}

	object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{"report": tftypes.String}}
	report := tftypes.NewValue(tftypes.String, fmt.Sprint(*seen[0], " ", stored))
	state, err := proto.NewDynamicValue(object, tftypes.NewValue(object, map[string]tftypes.Value{"report": report}))
	return &proto.ReadDataSourceResponse{State: &state}, err
}

// store adds enough to a database to have it mapped again, and tells what it then holds.
func store(path string) (report string, err error) {
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		return "", err
	}
	defer db.Close()
	_, second := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Millisecond})
	isLocked, _ := flock.New(path).TryLock()
	for i := 0; i < 20 && err == nil; i++ {
		err = db.Update(func(tx *bbolt.Tx) error {
			bucket, _ := tx.CreateBucketIfNotExists([]byte("bucket"))
			key, _ := bucket.NextSequence()
			return bucket.Put([]byte(fmt.Sprint(key)), make([]byte, 100_000))
		})
	}
	db.View(func(tx *bbolt.Tx) error {
		report = fmt.Sprint(tx.Bucket([]byte("bucket")).Stats().KeyN, " ", <-tx.Check(), " ", second, " ", isLocked)
		return nil
	})
	return report, err
}

func main() {
	logrus.Fatal(tf5server.Serve("registry.terraform.io/test/fixture", func() proto.ProviderServer { return server{} }))
}
