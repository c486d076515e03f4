package abi

import (
	"encoding/binary"
	"reflect"
	"strings"
	"unsafe"
)

// The most values that are passed flat. More than that go through memory.
const (
	MaxFlat      = 16
	MaxFlatAsync = 4
)

// Memory is where the contents of strings and lists live.
type Memory interface {
	// Lend returns the address at which the host can read or write b.
	Lend(b []byte) uint32
	// View returns bytes that the host allocated. They stay valid until Free.
	View(address, size uint32) []byte
	// Free gives back one allocation.
	Free()
}

// Lower returns the flat form of *value, or its address if that takes more than limit values.
func Lower(m Memory, value any, limit uint32) []uint64 {
	v := reflect.ValueOf(value).Elem()
	l := layoutsOf(v.Type())
	if l.flat.size > limit*slot {
		b := allocate(l.packed.size)
		store(m, l.packed, b, v)
		return []uint64{uint64(m.Lend(b))}
	}
	flat := make([]uint64, l.flat.size/slot)
	store(m, l.flat, asBytes(flat), v)
	return flat
}

// Lift fills *value from an export's parameters.
func Lift(m Memory, value any, flat ...uint64) {
	v := reflect.ValueOf(value).Elem()
	l := layoutsOf(v.Type())
	if l.flat.size <= MaxFlat*slot {
		load(m, l.flat, asBytes(flat), v)
		return
	}
	load(m, l.packed, m.View(uint32(flat[0]), l.packed.size), v)
	m.Free()
}

// Call invokes a synchronous import with *params, and fills *result.
func Call(m Memory, params, result any, invoke func(flat []uint64) uint64) {
	flat := Lower(m, params, MaxFlat)
	if layoutsOf(reflect.TypeOf(result).Elem()).flat.size <= slot {
		Lift(m, result, invoke(flat))
		return
	}
	address, read := Reserve(m, result)
	invoke(append(flat, uint64(address)))
	read()
}

// Reserve returns an address at which the host can write a value, and a function that then moves it to *value.
func Reserve(m Memory, value any) (address uint32, read func()) {
	v := reflect.ValueOf(value).Elem()
	l := layoutsOf(v.Type()).packed
	b := allocate(l.size)
	return m.Lend(b), func() { load(m, l, b, v) }
}

func store(m Memory, l *layout, to []byte, v reflect.Value) {
	switch l.kind {
	case scalar:
		var word [slot]byte
		switch {
		case v.CanUint():
			binary.LittleEndian.PutUint64(word[:], v.Uint())
		case v.CanInt():
			binary.LittleEndian.PutUint64(word[:], uint64(v.Int()))
		case v.Bool():
			word[0] = 1
		}
		copy(to[:l.size], word[:])
	case text:
		// The host traps on a string that is not UTF-8.
		s := strings.ToValidUTF8(v.String(), "\uFFFD")
		storeSpan(m, l, to, unsafe.Slice(unsafe.StringData(s), len(s)), len(s))
	case bytes:
		storeSpan(m, l, to, v.Bytes(), v.Len())
	case list:
		element := l.parts[0]
		b := allocate(element.size * uint32(v.Len()))
		for i := range v.Len() {
			store(m, element.layout, b[uint32(i)*element.size:], v.Index(i))
		}
		storeSpan(m, l, to, b, v.Len())
	case record:
		for i, field := range l.parts {
			store(m, field.layout, to[field.offset:], v.Field(i))
		}
	case option:
		if !v.IsNil() {
			to[0] = 1
			store(m, l.parts[0].layout, to[l.parts[0].offset:], v.Elem())
		}
	case variant:
		to[0] = byte(v.Field(0).Uint())
		payload := l.parts[to[0]]
		store(m, payload.layout, to[payload.offset:], v.Field(int(to[0])+1))
	}
}

func storeSpan(m Memory, l *layout, to, contents []byte, count int) {
	if count > 0 {
		binary.LittleEndian.PutUint32(to, m.Lend(contents))
		binary.LittleEndian.PutUint32(to[l.align:], uint32(count))
	}
}

// load expects v to hold its zero value.
func load(m Memory, l *layout, from []byte, v reflect.Value) {
	switch l.kind {
	case scalar:
		var word [slot]byte
		copy(word[:], from[:l.size])
		switch n := binary.LittleEndian.Uint64(word[:]); {
		case v.CanUint():
			v.SetUint(n)
		case v.CanInt():
			v.SetInt(int64(n))
		default:
			v.SetBool(word[0] != 0)
		}
	case text, bytes, list:
		loadSpan(m, l, binary.LittleEndian.Uint32(from), binary.LittleEndian.Uint32(from[l.align:]), v)
	case record:
		for i, field := range l.parts {
			load(m, field.layout, from[field.offset:], v.Field(i))
		}
	case option:
		if from[0] != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			load(m, l.parts[0].layout, from[l.parts[0].offset:], v.Elem())
		}
	case variant:
		v.Field(0).SetUint(uint64(from[0]))
		payload := l.parts[from[0]]
		load(m, payload.layout, from[payload.offset:], v.Field(int(from[0])+1))
	}
}

func loadSpan(m Memory, l *layout, address, count uint32, v reflect.Value) {
	if count == 0 {
		return
	}
	switch l.kind {
	case text:
		v.SetString(string(m.View(address, count)))
	case bytes:
		v.SetBytes(append([]byte(nil), m.View(address, count)...))
	default:
		element := l.parts[0]
		b := m.View(address, count*element.size)
		v.Set(reflect.MakeSlice(v.Type(), int(count), int(count)))
		for i := range count {
			load(m, element.layout, b[i*element.size:], v.Index(int(i)))
		}
	}
	m.Free()
}

// allocate returns zeroed bytes that are aligned for any type.
func allocate(size uint32) []byte {
	return asBytes(make([]uint64, alignUp(size, slot)/slot))[:size]
}

func asBytes(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*slot)
}
