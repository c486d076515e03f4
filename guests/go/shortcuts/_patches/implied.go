package configschema

import (
	"sync"

	"github.com/hashicorp/go-cty/cty"
)

var tfwasmTypes sync.Map

// Settle says that the block is kept and will not change, so that its type is worked out once.
func (b *Block) Settle() *Block {
	for _, nested := range b.BlockTypes {
		nested.Block.Settle()
	}
	tfwasmTypes.Store(b, b.stockImpliedType())
	return b
}

func (b *Block) ImpliedType() cty.Type {
	if known, ok := tfwasmTypes.Load(b); ok {
		return known.(cty.Type)
	}
	return b.stockImpliedType()
}
