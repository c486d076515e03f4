package schema

import (
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/internal/configs/configschema"
)

// The SDK works out a resource's block for each call. Nil stands for one that may come out otherwise next time.
var tfwasmBlocks sync.Map

func (s *GRPCProviderServer) getResourceSchemaBlock(name string) *configschema.Block {
	resource := s.provider.ResourcesMap[name]
	kept, ok := tfwasmBlocks.Load(resource)
	if !ok {
		var block *configschema.Block
		if !tfwasmVaries(resource) {
			block = s.stockGetResourceSchemaBlock(name).Settle()
		}
		kept, _ = tfwasmBlocks.LoadOrStore(resource, block)
	}
	if block := kept.(*configschema.Block); block != nil {
		return block
	}
	return s.stockGetResourceSchemaBlock(name)
}

// A required argument counts as optional while its DefaultFunc gives a value.
func tfwasmVaries(resource *Resource) bool {
	if resource == nil {
		return true
	}
	fields := resource.Schema
	if newer, ok := interface{}(resource).(interface{ SchemaMap() map[string]*Schema }); ok {
		fields = newer.SchemaMap()
	}
	for _, field := range fields {
		if inner, ok := field.Elem.(*Resource); field.Required && field.DefaultFunc != nil || ok && tfwasmVaries(inner) {
			return true
		}
	}
	return false
}
