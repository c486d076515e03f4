package convert

import (
	"reflect"

	"tfwasm/bridge/wit"
)

// ToSDK fills a terraform-plugin-go value from a WIT one. Bytes are shared, not copied.
func ToSDK(to, from reflect.Value) {
	if from.Kind() == reflect.Pointer {
		if !from.IsNil() {
			ToSDK(to, from.Elem())
		}
		return
	}
	switch to = allocated(to); to.Kind() {
	case reflect.Struct:
		if from.Type() == valueType && isIdentity(to.Type()) {
			to = allocated(wrapped(to))
		}
		for _, field := range matches(from.Type(), to.Type()) {
			target := to
			for _, i := range field.sdk {
				target = allocated(target).Field(i)
			}
			ToSDK(target, from.Field(field.wit))
		}
	case reflect.Map:
		if from.Len() > 0 {
			to.Set(reflect.MakeMap(to.Type()))
		}
		for i := range from.Len() {
			to.SetMapIndex(from.Index(i).Field(0), from.Index(i).Field(1))
		}
	case reflect.Slice:
		if to.Type() == from.Type() {
			to.Set(from)
			return
		}
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			ToSDK(to.Index(i), from.Index(i))
		}
	default:
		if from.Type() == severityType {
			to.SetInt(int64(from.Uint()) + 1)
		} else {
			to.Set(from)
		}
	}
}

// allocated returns v or, if it is a pointer, what it points to.
func allocated(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return v.Elem()
}

var (
	valueType    = reflect.TypeFor[wit.Value]()
	severityType = reflect.TypeFor[wit.Severity]()
)

// isIdentity reports whether t is the struct that wraps an identity's DynamicValue.
func isIdentity(t reflect.Type) bool {
	return t.Name() == "ResourceIdentityData"
}
