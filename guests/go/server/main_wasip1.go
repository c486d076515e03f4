package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"tfwasm/bridge/logs"
	"tfwasm/bridge/task"
	"tfwasm/bridge/wit"
)

// Register names the provider's main function. A component has no entry point, so the first call starts it.
func Register(main func()) {
	start := sync.OnceFunc(func() {
		logs.Capture()
		spaceOutCollections()
		go task.ForEveryCall(func() {
			main()
			if served != nil {
				close(finished)
				return
			}
			fmt.Fprintln(os.Stderr, "main returned without serving a provider: it must call the Serve of an SDK or of go-plugin")
			os.Exit(1)
		})
		<-serving
	})
	prepareWith(func() { warmUp(start) })
	wit.Handle = func(function string, result any, params ...any) {
		growStack(false)
		start()
		if err := handle(function, result, params); err != nil {
			fail(result, function, err)
		}
	}
}

var (
	serving  = make(chan struct{})
	ending   = make(chan struct{})
	finished = make(chan struct{})
	end      = sync.OnceFunc(func() { close(ending) })
	served   *provider
	address  string
	primed   sync.Once
)

// Serve stands in for tf5server.Serve and tf6server.Serve. Like them, it does not return while it serves.
func Serve(name string, server any) error {
	if served != nil {
		return errors.New("a component serves only one provider")
	}
	logs.Capture() // again, since SDKv2 redirects package log on its way here
	served, address = newProvider(server), name
	close(serving)
	<-ending
	return nil
}

//go:wasmimport tfwasm:host/calls@0.1.0 is-ending
func isEnding() bool

func handle(function string, result any, params []any) error {
	p := served
	var request any
	if len(params) > 0 {
		request = params[0]
	}
	ctx, cancel := p.begin()
	defer cancel()
	ctx = logs.Context(ctx, address, function, request)

	switch result := result.(type) {
	case *wit.GetSchemaResponse:
		return p.getSchema(ctx, result)
	case *wit.StopProviderResponse:
		if isEnding() {
			end()
			<-finished
			return nil
		}
		defer p.stop()
		return p.unary(ctx, function, nil, result)
	}
	primed.Do(func() { task.ForEveryCall(func() { p.prime(context.WithoutCancel(ctx)) }) })

	switch request := request.(type) {
	case *wit.ValidateProviderConfigRequest:
		restoreEmptyBlock(&request.Config)
	case *wit.ConfigureProviderRequest:
		restoreEmptyBlock(&request.Config)
	}
	if len(params) == 2 {
		return p.stream(ctx, function, request, params[1], result.(*wit.DiagnosticsResponse))
	}
	return p.unary(ctx, function, request, result)
}
