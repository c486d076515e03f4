package plugin

import (
	"google.golang.org/grpc"

	"tfwasm/bridge/server"
)

// Serve hands the provider to the bridge, where the real one would serve it over gRPC.
func Serve(opts *ServeConfig) {
	plugins := map[int]interface{}{int(opts.ProtocolVersion): opts.Plugins["provider"]}
	for version, set := range opts.VersionedPlugins {
		plugins[version] = set["provider"]
	}
	server.ServePlugin(plugins, func(plugin interface{}) (interface{}, error) {
		services := grpc.NewServer()
		return services, plugin.(GRPCPlugin).GRPCServer(nil, services)
	})
}
