package server

import (
	"context"
	"reflect"
	"slices"

	"tfwasm/bridge/abi"
	"tfwasm/bridge/convert"
	"tfwasm/bridge/wit"
)

// stream serves the four functions that are handed one end of a stream.
func (p *provider) stream(ctx context.Context, function string, request, end any, result *wit.DiagnosticsResponse) error {
	defer end.(interface{ Drop() }).Drop()
	if source, ok := end.(*wit.ChunkSource); ok {
		return p.writeState(ctx, function, request, *source, result)
	}
	response, err := p.call(ctx, function, request)
	if err != nil {
		return err
	}
	// Each of these responses is one iterator.
	if events := response.Field(0); !events.IsNil() {
		for event := range events.Seq() {
			if !send(ctx, end, event, result) {
				break
			}
		}
	}
	return nil
}

// send passes on one event, and reports whether more are wanted.
func send(ctx context.Context, sink any, event reflect.Value, result *wit.DiagnosticsResponse) (more bool) {
	switch sink := sink.(type) {
	case *wit.ListSink:
		var found wit.ListEvent
		convert.FromSDK(&found, event)
		more, _ = sink.Send(ctx, found)
	case *wit.ProgressSink:
		event = reflect.Indirect(event.FieldByName("Type").Elem())
		if !event.IsValid() {
			return true
		}
		message := event.FieldByName("Message")
		if !message.IsValid() {
			convert.FromSDK(result, event)
			return true
		}
		// An action that was stopped still has its last event, with its errors, to come.
		more, _ = sink.Send(context.WithoutCancel(ctx), message.String())
		return more
	case *wit.ChunkSink:
		convert.FromSDK(result, event)
		if slices.ContainsFunc(result.Diagnostics, func(d wit.Diagnostic) bool { return d.Severity == wit.SeverityError }) {
			return false
		}
		var chunk wit.StateChunk
		convert.FromSDK(&chunk, event)
		if more = true; len(chunk.Bytes) > 0 {
			more, _ = sink.Send(ctx, chunk)
		}
	}
	return more && ctx.Err() == nil
}

func (p *provider) writeState(ctx context.Context, function string, request any, source wit.ChunkSource, result any) error {
	// chunks is an iter.Seq2[*WriteStateBytesChunk, []*Diagnostic].
	chunks := func(in []reflect.Value) []reflect.Value {
		yield := in[0]
		for first := true; ; first = false {
			chunk, diagnostics := reflect.New(yield.Type().In(0)).Elem(), reflect.New(yield.Type().In(1)).Elem()
			next, err := source.Next(ctx)
			if err != nil {
				next.Case, next.Err = abi.Err, err.Error()
			}
			switch {
			case next.Case == abi.Err:
				broken := []wit.Diagnostic{{Summary: "The upload of the state broke off", Detail: next.Err}}
				convert.ToSDK(diagnostics, reflect.ValueOf(broken))
			case next.Ok == nil:
				return nil
			default:
				convert.ToSDK(chunk, reflect.ValueOf(next.Ok))
				if first {
					convert.ToSDK(chunk.Elem().FieldByName("Meta"), reflect.ValueOf(request))
				}
			}
			if !yield.Call([]reflect.Value{chunk, diagnostics})[0].Bool() || next.Case == abi.Err {
				return nil
			}
		}
	}
	response, err := p.invoke(ctx, function, func(stream reflect.Value) {
		stream.Field(0).Set(reflect.MakeFunc(stream.Field(0).Type(), chunks))
	})
	if err == nil {
		convert.FromSDK(result, response)
	}
	return err
}
