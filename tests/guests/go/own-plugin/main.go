// A provider that calls go-plugin's Serve itself, with a plugin of its own.
package main

import (
	"os"

	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"example.com/terraform-provider-fixture/internal/null"
)

// wrapper offers only what go-plugin asks for.
type wrapper struct {
	plugin.NetRPCUnsupportedPlugin
	plugin.GRPCPlugin
}

func main() {
	defer func() { _ = os.WriteFile("farewell", []byte("saved"), 0o600) }()
	inner := &tf6server.GRPCProviderPlugin{GRPCProvider: providerserver.NewProtocol6(null.Provider{})}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]plugin.PluginSet{6: {"provider": wrapper{GRPCPlugin: inner}}},
		GRPCServer:       plugin.DefaultGRPCServer,
	})
}
