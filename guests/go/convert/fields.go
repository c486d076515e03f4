// Package convert copies between the WIT's records and terraform-plugin-go's structs.
//
// It matches fields by name, at run time. So one body of code serves protocols
// 5 and 6, every release, and the protobuf structs of SDK v1: a field that the
// provider's release lacks is left at its zero value.
package convert

import (
	"reflect"
	"strings"
	"sync"
)

// renamed says where terraform-plugin-go may keep a WIT field that it has under no like name.
var renamed = map[string]string{
	"TypeName":              "ActionType",
	"LegacyTypeSystem":      "UnsafeToUseLegacyTypeSystem",
	"IncludeResourceObject": "IncludeResource",
	"ResourceObject":        "Resource",
	"ChunkSize":             "Capabilities.ChunkSize",
	"Start":                 "Range.Start",
	"End":                   "Range.End",
	"ReturnType":            "Return.Type",
	"Capabilities":          "ServerCapabilities",
	"Resources":             "ResourceSchemas",
	"Identities":            "IdentitySchemas",
	"DataSources":           "DataSourceSchemas",
	"EphemeralResources":    "EphemeralResourceSchemas",
	"ListResources":         "ListResourceSchemas",
	"Actions":               "ActionSchemas",
	"StateStores":           "StateStoreSchemas",
}

// A match pairs a field of a WIT record with the path to its counterpart.
type match struct {
	wit int
	sdk []int
}

var matched sync.Map // [2]reflect.Type to []match

func matches(witType, sdkType reflect.Type) []match {
	key := [2]reflect.Type{witType, sdkType}
	if found, ok := matched.Load(key); ok {
		return found.([]match)
	}
	var found []match
	for i := range witType.NumField() {
		name := witType.Field(i).Name
		path := find(sdkType, name)
		if path == nil && renamed[name] != "" {
			path = find(sdkType, renamed[name])
		}
		if path != nil {
			found = append(found, match{i, path})
		}
	}
	matched.Store(key, found)
	return found
}

// find returns the indices along a dotted path, in any letter case, or nil.
func find(t reflect.Type, path string) (indices []int) {
	for name := range strings.SplitSeq(path, ".") {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		field, ok := t.FieldByNameFunc(func(candidate string) bool {
			return candidate[0] < 'a' && strings.EqualFold(candidate, name)
		})
		if !ok {
			return nil
		}
		indices, t = append(indices, field.Index...), field.Type
	}
	return indices
}

// wrapped returns the one field of a struct that holds no more, past those that protobuf keeps for itself.
func wrapped(v reflect.Value) reflect.Value {
	i := 0
	for i < v.NumField()-1 && !v.Type().Field(i).IsExported() {
		i++
	}
	return v.Field(i)
}
