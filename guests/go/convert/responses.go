package convert

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"tfwasm/bridge/wit"
)

// FromSDK fills the WIT value *to from a terraform-plugin-go one. Bytes are shared, not copied.
func FromSDK(to any, from reflect.Value) {
	new(reader).read(reflect.ValueOf(to).Elem(), from)
}

type reader struct {
	blocks []wit.Block // of the schema being read
}

// Null is the msgpack null, which stands for a value that was left out.
var Null = []byte{0xc0}

func (r *reader) read(to, from reflect.Value) {
	from = unwrapped(from)
	if to.Type() == valueType {
		*to.Addr().Interface().(*wit.Value) = value(from)
		return
	}
	if !from.IsValid() || r.readSpecial(to.Addr().Interface(), from) {
		return
	}
	switch to.Kind() {
	case reflect.Pointer:
		r.read(allocated(to), from)
	case reflect.Struct:
		r.readFields(to, from)
	case reflect.Slice:
		r.readList(to, from)
	default:
		to.Set(from.Convert(to.Type()))
	}
}

// unwrapped sees through pointers and the structs that only wrap one field. It is invalid for nil.
func unwrapped(v reflect.Value) reflect.Value {
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		if name := v.Type().Name(); isIdentity(v.Type()) || name == "ActionSchema" || name == "Deferred" {
			return unwrapped(wrapped(v))
		}
	}
	return v
}

// readSpecial reads the types whose two forms differ in shape, and reports whether to points to one.
func (r *reader) readSpecial(to any, from reflect.Value) bool {
	switch to := to.(type) {
	case *[]byte:
		*to = bytesOf(from)
	case *[]wit.PathStep:
		*to = path(from)
	case *wit.Severity:
		const sdkWarning = 2
		if from.Int() == sdkWarning {
			*to = wit.SeverityWarning
		}
	case **wit.Timestamp:
		at, isTime := from.Interface().(time.Time)
		if !at.IsZero() {
			*to = &wit.Timestamp{Seconds: at.Unix(), Nanos: int32(at.Nanosecond())}
		}
		return isTime
	case *wit.Nesting:
		*to = wit.Nesting(min(max(from.Int()-1, 0), int64(wit.NestingGroup)))
	case *wit.Schema:
		schema := new(reader)
		schema.addBlock(from.FieldByName("Block"))
		*to = wit.Schema{Version: from.FieldByName("Version").Int(), Blocks: schema.blocks}
	case *uint32: // the only one in the WIT is an index into a schema's blocks
		*to = r.addBlock(from)
	case *wit.AttributeType:
		to.Cty = bytesOf(from)
	case *wit.Attribute:
		r.readFields(reflect.ValueOf(to).Elem(), from)
		if nested := reflect.Indirect(from.FieldByName("NestedType")); nested.IsValid() {
			to.Type.Case = wit.AttributeTypeNested
			r.readSpecial(&to.Type.Nested.Nesting, nested.FieldByName("Nesting"))
			to.Type.Nested.Block = r.addBlock(nested)
		}
	default:
		return false
	}
	return true
}

func (r *reader) readFields(to, from reflect.Value) {
	for _, field := range matches(to.Type(), from.Type()) {
		if source, err := from.FieldByIndexErr(field.sdk); err == nil {
			r.read(to.Field(field.wit), source)
		}
	}
}

var pathsType = reflect.TypeFor[[][]wit.PathStep]()

func (r *reader) readList(to, from reflect.Value) {
	add := func() reflect.Value {
		to.Grow(1)
		to.SetLen(to.Len() + 1)
		return to.Index(to.Len() - 1)
	}
	to.Grow(from.Len())
	if from.Kind() == reflect.Map {
		keys := from.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			pair := add()
			pair.Field(0).Set(key)
			r.read(pair.Field(1), from.MapIndex(key))
		}
		return
	}
	for i := range from.Len() {
		if element := reflect.Indirect(from.Index(i)); element.IsValid() {
			r.read(add(), element)
		} else if to.Type() == pathsType {
			add() // the CLI takes a nil path for the whole object
		}
	}
}

// addBlock appends a block, then the blocks within it, and returns its index.
func (r *reader) addBlock(from reflect.Value) uint32 {
	index := len(r.blocks)
	r.blocks = append(r.blocks, wit.Block{})
	var block wit.Block
	r.read(reflect.ValueOf(&block).Elem(), from)
	r.blocks[index] = block
	return uint32(index)
}

func value(from reflect.Value) (to wit.Value) {
	if from.IsValid() {
		new(reader).readFields(reflect.ValueOf(&to).Elem(), from)
	}
	switch {
	case len(to.Msgpack) > 0:
		return wit.Value{Msgpack: to.Msgpack}
	case len(to.Json) > 0:
		return wit.Value{Case: wit.ValueJson, Json: to.Json}
	}
	return wit.Value{Msgpack: Null}
}

// bytesOf gives a type as JSON. It is empty for a missing one, which the host reports with the attribute's name.
func bytesOf(from reflect.Value) (bytes []byte) {
	if from.Kind() == reflect.Slice {
		return from.Bytes()
	}
	if t, ok := from.Interface().(interface{ MarshalJSON() ([]byte, error) }); ok {
		bytes, _ = t.MarshalJSON()
	}
	return bytes
}

// path ends before the first step into a set, which the protocol cannot express.
func path(from reflect.Value) (steps []wit.PathStep) {
	all := wrapped(from)
	for i := range all.Len() {
		step := all.Index(i).Elem()
		if step.Type().Name() == "AttributePath_Step" {
			step = wrapped(step).Elem().Elem()
		}
		kind := strings.TrimPrefix(step.Type().Name(), "AttributePath_Step_")
		if step.Kind() == reflect.Struct {
			step = step.Field(0)
		}
		switch kind {
		case "AttributeName":
			steps = append(steps, wit.PathStep{Case: wit.PathStepAttributeName, AttributeName: step.String()})
		case "ElementKeyString":
			steps = append(steps, wit.PathStep{Case: wit.PathStepElementKeyString, ElementKeyString: step.String()})
		case "ElementKeyInt":
			steps = append(steps, wit.PathStep{Case: wit.PathStepElementKeyInt, ElementKeyInt: step.Int()})
		default:
			return steps
		}
	}
	return steps
}
