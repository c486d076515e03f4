// Package abi moves Go values across the component model's canonical ABI.
//
// A value's Go type gives its WIT type: a struct is a record or tuple, a
// slice a list, a pointer an option, and a struct whose first field is a [Case] a
// variant. Enums and handles are integers. The bridge's WIT has no floats.
package abi

import (
	"reflect"
	"sync"
)

// Case is the first field of a variant. It says which of the fields after it holds the value.
type Case uint8

// Result is WIT's result. Use struct{} for a side that has no payload.
type Result[T, E any] struct {
	Case Case
	Ok   T
	Err  E
}

// The cases of a [Result].
const (
	Ok Case = iota
	Err
)

type kind uint8

const (
	scalar kind = iota
	text
	bytes
	list
	record
	option
	variant
)

// slot is the width of one flat value.
const slot = 8

// A layout places a type's parts in a run of bytes.
//
// Flat parameters are treated as one more layout, in which every scalar fills a
// slot. So the same code reads and writes both forms.
type layout struct {
	kind        kind
	size, align uint32
	parts       []part // a record's fields, a variant's cases, or the one payload or element
}

type part struct {
	*layout
	offset uint32
}

type layouts struct{ packed, flat *layout }

var known sync.Map // reflect.Type to layouts

func layoutsOf(t reflect.Type) layouts {
	if found, ok := known.Load(t); ok {
		return found.(layouts)
	}
	made := layouts{newLayout(t, false), newLayout(t, true)}
	known.Store(t, made)
	return made
}

func newLayout(t reflect.Type, flat bool) *layout {
	width := func(packed uint32) uint32 {
		if flat {
			return slot
		}
		return packed
	}
	inner := func(t reflect.Type) part {
		if flat {
			return part{layout: layoutsOf(t).flat}
		}
		return part{layout: layoutsOf(t).packed}
	}

	switch t.Kind() {
	case reflect.String:
		return &layout{kind: text, size: 2 * width(4), align: width(4)}
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return &layout{kind: bytes, size: 2 * width(4), align: width(4)}
		}
		return &layout{list, 2 * width(4), width(4), []part{{layout: layoutsOf(t.Elem()).packed}}}
	case reflect.Pointer:
		return union(option, width(1), []part{inner(t.Elem())})
	case reflect.Struct:
		parts := make([]part, t.NumField())
		for i := range parts {
			parts[i] = inner(t.Field(i).Type)
		}
		if len(parts) > 0 && t.Field(0).Type == reflect.TypeFor[Case]() {
			return union(variant, width(1), parts[1:])
		}
		return sequence(parts)
	default:
		size := width(uint32(t.Size()))
		return &layout{kind: scalar, size: size, align: size}
	}
}

func sequence(fields []part) *layout {
	l := &layout{kind: record, align: 1, parts: fields}
	for i, field := range fields {
		fields[i].offset = alignUp(l.size, field.align)
		l.size = fields[i].offset + field.size
		l.align = max(l.align, field.align)
	}
	l.size = alignUp(l.size, l.align)
	return l
}

func union(k kind, tagSize uint32, cases []part) *layout {
	l := &layout{kind: k, align: tagSize, parts: cases}
	for _, c := range cases {
		l.align = max(l.align, c.align)
		l.size = max(l.size, c.size)
	}
	for i := range cases {
		cases[i].offset = l.align
	}
	l.size = alignUp(l.align+l.size, l.align)
	return l
}

//go:nosplit
func alignUp(n, align uint32) uint32 {
	return (n + align - 1) &^ (align - 1)
}
