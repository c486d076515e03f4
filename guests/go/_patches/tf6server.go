// This package hands the provider to the bridge, where the real one would serve it over gRPC.
package tf6server

import (
	"context"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/mitchellh/go-testing-interface"

	"tfwasm/bridge/server"
)

func Serve(name string, factory func() tfprotov6.ProviderServer, _ ...ServeOpt) error {
	return server.Serve(name, factory())
}

// The options concern debugging and the process's own log, which are the host's business.
type ServeOpt interface{ ApplyServeOpt(*ServeConfig) error }

type ServeConfig struct{}

func WithDebug(context.Context, chan *plugin.ReattachConfig, chan struct{}) ServeOpt { return nil }

func WithManagedDebug() ServeOpt                                   { return nil }
func WithManagedDebugStopSignals([]os.Signal) ServeOpt             { return nil }
func WithManagedDebugReattachConfigTimeout(time.Duration) ServeOpt { return nil }
func WithManagedDebugEnvFilePath(string) ServeOpt                  { return nil }
func WithGoPluginLogger(hclog.Logger) ServeOpt                     { return nil }
func WithLoggingSink(testing.T) ServeOpt                           { return nil }
func WithoutLogStderrOverride() ServeOpt                           { return nil }
func WithoutLogLocation() ServeOpt                                 { return nil }
func WithLogEnvVarName(string) ServeOpt                            { return nil }
