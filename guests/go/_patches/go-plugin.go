// Package plugin has the four types of go-plugin that SDKv2 names. The real one brings in gRPC and protobuf.
package plugin

import "context"

type address = interface {
	Network() string
	String() string
}

type HandshakeConfig struct {
	ProtocolVersion                  uint
	MagicCookieKey, MagicCookieValue string
}

type Protocol string

type ReattachConfig struct {
	Protocol             Protocol
	ProtocolVersion, Pid int
	Addr                 address
	Test                 bool
}

type ServeTestConfig struct {
	Context          context.Context
	ReattachConfigCh chan<- *ReattachConfig
	CloseCh          chan<- struct{}
}
