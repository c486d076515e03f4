package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

type generator struct {
	*rand.Rand
	unknowns bool
}

// types returns a type as a schema would give it, and a concrete type that fits it.
func (g generator) types(depth int, mayBeDynamic bool) (slot, concrete cty.Type) {
	kind := g.Intn(12)
	switch {
	case depth == 0 || kind < 3:
		primitive := []cty.Type{cty.String, cty.Number, cty.Number, cty.Bool}[g.Intn(4)]
		return primitive, primitive
	case kind < 5 && mayBeDynamic:
		_, concrete = g.types(depth, false)
		return cty.DynamicPseudoType, concrete
	case kind < 9:
		collection := []func(cty.Type) cty.Type{cty.List, cty.Set, cty.Set, cty.Map}[g.Intn(4)]
		element, _ := g.types(depth-1, false)
		return collection(element), collection(element)
	case kind < 10:
		slots := make([]cty.Type, g.Intn(4))
		concretes := make([]cty.Type, len(slots))
		for index := range slots {
			slots[index], concretes[index] = g.types(depth-1, mayBeDynamic)
		}
		return cty.Tuple(slots), cty.Tuple(concretes)
	default:
		slots, concretes := map[string]cty.Type{}, map[string]cty.Type{}
		for range g.Intn(4) {
			name := []string{"a", "b", "type", "value", "é \"q\""}[g.Intn(5)]
			slots[name], concretes[name] = g.types(depth-1, mayBeDynamic)
		}
		return cty.Object(slots), cty.Object(concretes)
	}
}

func (g generator) value(ty cty.Type) cty.Value {
	switch roll := g.Intn(12); {
	case roll == 0:
		return cty.NullVal(ty)
	case roll < 3 && g.unknowns:
		return g.unknown(ty)
	case ty == cty.String:
		return cty.StringVal(g.text())
	case ty == cty.Number:
		return g.number()
	case ty == cty.Bool:
		return cty.BoolVal(g.Intn(2) == 0)
	case ty.IsTupleType():
		var elements []cty.Value
		for _, element := range ty.TupleElementTypes() {
			elements = append(elements, g.value(element))
		}
		return cty.TupleVal(elements)
	case ty.IsObjectType():
		// A map's own order would differ between the two runs.
		attributes := map[string]cty.Value{}
		for _, name := range slices.Sorted(maps.Keys(ty.AttributeTypes())) {
			attributes[name] = g.value(ty.AttributeType(name))
		}
		return cty.ObjectVal(attributes)
	}
	return g.collection(ty)
}

func (g generator) collection(ty cty.Type) cty.Value {
	var elements []cty.Value
	entries := map[string]cty.Value{}
	size := g.Intn(4)
	// Past 15 elements msgpack uses another header. cty is too slow for many such collections.
	if ty.ElementType().IsPrimitiveType() && g.Intn(20) == 0 {
		size = 17
	}
	for range size {
		elements = append(elements, g.value(ty.ElementType()))
		entries[cty.NormalizeString(g.text())] = elements[len(elements)-1]
	}
	switch empty := len(elements) == 0; {
	case ty.IsListType() && empty:
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsListType():
		return cty.ListVal(elements)
	case ty.IsSetType() && empty:
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsSetType():
		return cty.SetVal(elements)
	case empty:
		return cty.MapValEmpty(ty.ElementType())
	}
	return cty.MapVal(entries)
}

func (g generator) unknown(ty cty.Type) cty.Value {
	refined := cty.UnknownVal(ty).Refine()
	if g.Intn(2) == 0 {
		refined.NotNull()
	}
	for bound := range 2 {
		switch {
		case g.Intn(2) == 0:
		case ty == cty.String && bound == 0:
			refined.StringPrefixFull(g.text())
		case ty == cty.Number && bound == 0:
			refined.NumberRangeLowerBound(cty.MustParseNumberVal(fmt.Sprintf("-%d.1", g.Intn(99))), g.Intn(2) == 0)
		case ty == cty.Number:
			refined.NumberRangeUpperBound(cty.NumberIntVal(g.Int63()), g.Intn(2) == 0)
		case ty.IsCollectionType() && bound == 0:
			refined.CollectionLengthLowerBound(g.Intn(3))
		case ty.IsCollectionType():
			refined.CollectionLengthUpperBound(3 + g.Intn(300))
		}
	}
	return refined.NewValue()
}

func (g generator) text() string {
	pieces := []string{"a", "B", " ", "\"", "\\", "\n", "\x00", "\x1b", "\x7f", "é", "\u2028", "<", "😀", "1", strings.Repeat("x", 140)}
	var text strings.Builder
	for range g.Intn(5) {
		text.WriteString(pieces[g.Intn(len(pieces))])
	}
	return text.String()
}

// number is never a negative zero, which cty's sets tell from zero although the two are equal.
func (g generator) number() cty.Value {
	sign := []string{"", "-"}[g.Intn(2)]
	switch g.Intn(8) {
	case 0:
		return cty.NumberIntVal(int64(g.Uint64()) >> g.Intn(64))
	case 1:
		return cty.NumberUIntVal(g.Uint64())
	case 2:
		return cty.NumberFloatVal(g.NormFloat64() * math.Pow10(g.Intn(24)-12))
	case 3:
		return cty.MustParseNumberVal(fmt.Sprintf("%s%d%d.%d%d", sign, g.Int63(), g.Int63(), g.Int63(), g.Int63()))
	case 4:
		return cty.MustParseNumberVal(fmt.Sprintf("%s%de%d", sign, 1+g.Intn(999), []int{-420, -30, -3, 3, 17, 40}[g.Intn(6)]))
	case 5:
		return cty.MustParseNumberVal(fmt.Sprintf("%s%d.%d", sign, g.Intn(3), 1+g.Intn(99)))
	case 6:
		return cty.NumberIntVal(int64(1 + g.Intn(9))).Divide(cty.MustParseNumberVal(sign + "7"))
	}
	edges := []cty.Value{cty.Zero, cty.NumberIntVal(math.MinInt64), cty.NumberIntVal(math.MaxInt64), cty.PositiveInfinity, cty.NegativeInfinity}
	return edges[g.Intn(len(edges))]
}
