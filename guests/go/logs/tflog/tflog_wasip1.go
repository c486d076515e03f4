// Package tflog makes the loggers that terraform-plugin-log looks for in a call's context.
package tflog

import (
	"context"
	"io"
	"math/rand/v2"
	"path"
	"reflect"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-log/tfsdklog"

	"tfwasm/bridge/logs"
)

func init() {
	logs.AddLoggers = addLoggers
}

func addLoggers(ctx context.Context, lowest, address, function string, request any) context.Context {
	level := tfsdklog.WithLevel(hclog.LevelFromString(lowest))
	output := withOutput(level, logs.Writer{})
	ctx = tfsdklog.NewRootSDKLogger(ctx, level, output)
	ctx = tfsdklog.NewRootProviderLogger(ctx, level, output, tfsdklog.WithLogName(strings.ReplaceAll(path.Base(address), "-", "_")))

	set := func(key, value string) {
		ctx = tflog.SetField(tfsdklog.SetField(ctx, key, value), key, value)
	}
	set("tf_provider_addr", address)
	set("tf_req_id", strconv.FormatUint(rand.Uint64(), 16))
	set("tf_rpc", rpcName(function))
	if request != nil {
		if name := reflect.ValueOf(request).Elem().FieldByName("TypeName"); name.IsValid() {
			set(typeKey(function), name.String())
		}
	}
	return ctx
}

// withOutput makes an option of the same type as like. terraform-plugin-log keeps that type internal.
func withOutput[Option ~func(T) T, T any](like Option, output io.Writer) Option {
	return func(options T) T {
		reflect.ValueOf(&options).Elem().FieldByName("Output").Set(reflect.ValueOf(output))
		return options
	}
}

func rpcName(function string) (name string) {
	for word := range strings.SplitSeq(function, "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// typeKey is the field under which terraform-plugin-go logs the type that a call is about.
func typeKey(function string) string {
	for _, family := range [][2]string{
		{"data", "tf_data_source_type"},
		{"ephemeral", "tf_ephemeral_resource_type"},
		{"list", "tf_list_resource_type"},
		{"action", "tf_action_type"},
		{"resource", "tf_resource_type"},
	} {
		if strings.Contains(function, family[0]) {
			return family[1]
		}
	}
	return "tf_state_store_type"
}
