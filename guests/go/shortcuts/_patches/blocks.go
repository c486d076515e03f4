package schema

import (
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/internal/configs/configschema"
)

// The SDK works out a resource's block for each call. It cannot change, since the CLI has it.
var tfwasmBlocks sync.Map

func (s *GRPCProviderServer) getResourceSchemaBlock(name string) *configschema.Block {
	resource := s.provider.ResourcesMap[name]
	block, ok := tfwasmBlocks.Load(resource)
	if !ok {
		block, _ = tfwasmBlocks.LoadOrStore(resource, s.stockGetResourceSchemaBlock(name).Settle())
	}
	return block.(*configschema.Block)
}
