package server

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"reflect"
)

// ServePlugin stands in for go-plugin's Serve. It takes the plugin for each version of the protocol, and a function that
// returns the gRPC server with which one has registered itself.
func ServePlugin(plugins map[int]any, register func(plugin any) (any, error)) {
	server, err := serverOf(cmp.Or(plugins[6], plugins[5]), register)
	if err == nil {
		err = Serve("provider", server)
	}
	if err != nil {
		log.Fatal("[ERROR] cannot serve the provider: ", err)
	}
}

func serverOf(plugin any, register func(any) (any, error)) (any, error) {
	if plugin == nil {
		return nil, errors.New(`it gave go-plugin no "provider" for protocol 5 or 6`)
	}
	// Each of HashiCorp's SDKs has this, and it spares the conversion to protobuf's types.
	if fields := reflect.Indirect(reflect.ValueOf(plugin)); fields.Kind() == reflect.Struct {
		if factory := fields.FieldByName("GRPCProvider"); factory.Kind() == reflect.Func {
			return factory.Call(nil)[0].Interface(), nil
		}
	}
	services, err := register(plugin)
	if err != nil {
		return nil, err
	}
	// gRPC has no way to ask what was registered.
	if registered := reflect.ValueOf(services).Elem().FieldByName("services"); registered.IsValid() {
		for _, version := range []int{6, 5} {
			if service := registered.MapIndex(reflect.ValueOf(fmt.Sprintf("tfplugin%d.Provider", version))); service.IsValid() {
				return *(*any)(service.Elem().FieldByName("serviceImpl").Addr().UnsafePointer()), nil
			}
		}
	}
	return nil, errors.New("its plugin registers no Provider service that this tfwasm can find")
}
