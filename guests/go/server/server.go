// Package server runs a provider's main, catches its call to Serve, and forwards the component's exports to it.
package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"tfwasm/bridge/convert"
	"tfwasm/bridge/wit"
)

// A provider is a tfprotov5.ProviderServer or a tfprotov6.ProviderServer of any release, or the protobuf
// service that they stand for.
type provider struct {
	server  reflect.Value
	methods sync.Map // WIT function name to reflect.Value

	mu      sync.Mutex
	running context.Context // the parent of the calls that the next stop ends
	cancel  context.CancelFunc
}

func newProvider(server any) *provider {
	p := &provider{server: reflect.ValueOf(server)}
	p.running, p.cancel = context.WithCancel(context.Background())
	return p
}

// begin returns the context of a new call.
func (p *provider) begin() (context.Context, context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return context.WithCancel(p.running)
}

// stop ends the calls that are running, and no later ones.
func (p *provider) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel()
	p.running, p.cancel = context.WithCancel(context.Background())
}

var errNoMethod = errors.New("the provider does not implement it")

// invoke calls the method for a WIT function with a request that fill completes, and returns its response struct.
func (p *provider) invoke(ctx context.Context, function string, fill func(request reflect.Value)) (reflect.Value, error) {
	found, ok := p.methods.Load(function)
	if !ok {
		found, _ = p.methods.LoadOrStore(function, method(p.server, function))
	}
	m := found.(reflect.Value)
	// A protobuf service streams through a method of another form.
	if !m.IsValid() || m.Type().NumOut() != 2 {
		return reflect.Value{}, errNoMethod
	}
	request := reflect.New(m.Type().In(1).Elem())
	fill(request.Elem())
	out := m.Call([]reflect.Value{reflect.ValueOf(&ctx).Elem(), request})
	if err, _ := out[1].Interface().(error); err != nil {
		return reflect.Value{}, err
	}
	if out[0].IsNil() {
		return reflect.Value{}, errors.New("the provider returned no response")
	}
	return out[0].Elem(), nil
}

// call is invoke with a pointer to a WIT request, or nil.
func (p *provider) call(ctx context.Context, function string, request any) (reflect.Value, error) {
	return p.invoke(ctx, function, func(to reflect.Value) {
		if request != nil {
			convert.ToSDK(to, reflect.ValueOf(request))
		}
	})
}

// unary serves a function that is no more than a request and a response.
func (p *provider) unary(ctx context.Context, function string, request, result any) error {
	response, err := p.call(ctx, function, request)
	if err == nil {
		convert.FromSDK(result, response)
	}
	return err
}

func (p *provider) getSchema(ctx context.Context, result *wit.GetSchemaResponse) error {
	if err := p.unary(ctx, "get-provider-schema", nil, result); err != nil {
		return err
	}
	if err := p.unary(ctx, "get-resource-identity-schemas", nil, result); err != nil && err != errNoMethod {
		return err
	}
	// Leaving out an empty block lets the component join others that have a real one.
	for _, schema := range []**wit.Schema{&result.Provider, &result.ProviderMeta} {
		if *schema != nil && reflect.ValueOf((*schema).Blocks[0]).IsZero() {
			*schema = nil
		}
	}
	return nil
}

// restoreEmptyBlock turns the null that arrives for a block that getSchema left out into an empty object.
func restoreEmptyBlock(config *wit.Value) {
	if string(config.Msgpack) == string(convert.Null) {
		config.Msgpack = []byte{0x80}
	}
}

// prime asks for the schema, in case the server counts on that coming first: the host asked another instance.
// HashiCorp's servers do not. GetMetadata could tell, but it leaves the mux unable to route.
func (p *provider) prime(ctx context.Context) {
	library, _ := strings.CutPrefix(reflect.Indirect(p.server).Type().PkgPath(), "github.com/hashicorp/terraform-plugin-")
	if strings.HasPrefix(library, "framework/") || strings.HasPrefix(library, "sdk/") || strings.HasSuffix(library, "muxserver") {
		return
	}
	// The other instance has reported any error.
	_, _ = p.call(ctx, "get-provider-schema", nil)
}

// fail makes *result report an error that, natively, would have been a gRPC status.
func fail(result any, function string, err error) {
	detail := fmt.Sprintf("The call %s failed: %v.", function, err)
	fields := reflect.ValueOf(result).Elem()
	fields.SetZero()
	for i := range fields.NumField() {
		switch field := fields.Field(i).Addr().Interface().(type) {
		case *wit.Value:
			field.Msgpack = convert.Null
		case *[]wit.Diagnostic:
			*field = []wit.Diagnostic{{Summary: "Provider error", Detail: detail}}
		case **wit.FunctionError:
			*field = &wit.FunctionError{Text: detail}
		}
	}
	if stop, ok := result.(*wit.StopProviderResponse); ok {
		stop.Error = detail
	}
}
