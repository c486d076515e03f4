// A provider on terraform-plugin-go alone, with a function for the soak test and a state store.
package main

import (
	"context"
	"errors"
	"log"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// version is set by the linker.
var version = "unset"

type server struct {
	proto.ProviderServer // the calls that no test makes
	described            bool
	calls                atomic.Int64
	state                []byte
}

func (s *server) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	s.described = true
	return &proto.GetProviderSchemaResponse{
		Provider:          &proto.Schema{},
		StateStoreSchemas: map[string]*proto.Schema{"fixture_memory": {}},
		Functions: map[string]*proto.Function{"echo": {
			Summary:    "version " + version,
			Parameters: []*proto.FunctionParameter{{Name: "text", Type: tftypes.String}},
			Return:     &proto.FunctionReturn{Type: tftypes.String},
		}},
	}, nil
}

func (*server) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	return &proto.GetResourceIdentitySchemasResponse{}, nil
}

func (s *server) CallFunction(_ context.Context, req *proto.CallFunctionRequest) (*proto.CallFunctionResponse, error) {
	// This server does not set GetProviderSchemaOptional.
	if !s.described {
		return nil, errors.New("called before GetProviderSchema")
	}
	if s.calls.Add(1)%7 == 0 {
		time.Sleep(time.Microsecond)
	}
	return &proto.CallFunctionResponse{Result: &proto.DynamicValue{MsgPack: slices.Clone(req.Arguments[0].MsgPack)}}, nil
}

func (*server) DeleteState(context.Context, *proto.DeleteStateRequest) (*proto.DeleteStateResponse, error) {
	return nil, errors.New("the store keeps everything")
}

func (*server) ConfigureStateStore(_ context.Context, req *proto.ConfigureStateStoreRequest) (*proto.ConfigureStateStoreResponse, error) {
	return &proto.ConfigureStateStoreResponse{Capabilities: &proto.StateStoreServerCapabilities{ChunkSize: req.Capabilities.ChunkSize / 2}}, nil
}

func (s *server) WriteStateBytes(_ context.Context, stream *proto.WriteStateBytesStream) (*proto.WriteStateBytesResponse, error) {
	for chunk, diagnostics := range stream.Chunks {
		if diagnostics != nil {
			return &proto.WriteStateBytesResponse{Diagnostics: diagnostics}, nil
		}
		if chunk.Meta != nil {
			s.state = []byte(chunk.Meta.StateID + ":")
		}
		s.state = append(s.state, chunk.Bytes...)
	}
	return &proto.WriteStateBytesResponse{}, nil
}

func (s *server) ReadStateBytes(context.Context, *proto.ReadStateBytesRequest) (*proto.ReadStateBytesStream, error) {
	var chunks []proto.ReadStateByteChunk
	var start int64
	for bytes := range slices.Chunk(s.state, 4) {
		end := start + int64(len(bytes))
		chunks = append(chunks, proto.ReadStateByteChunk{StateByteChunk: proto.StateByteChunk{
			Bytes: bytes, TotalLength: int64(len(s.state)), Range: proto.StateByteRange{Start: start, End: end - 1},
		}})
		start = end
	}
	return &proto.ReadStateBytesStream{Chunks: slices.Values(chunks)}, nil
}

func main() {
	// The collector then runs about once a call in the soak test.
	debug.SetGCPercent(5)
	log.Fatal(tf6server.Serve("registry.terraform.io/test/fixture", func() proto.ProviderServer { return &server{} }))
}
