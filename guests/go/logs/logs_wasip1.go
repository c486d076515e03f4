package logs

import (
	"context"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-log/tfsdklog"

	"tfwasm/bridge/wit"
)

// minLevel is nil when nobody reads the log.
var minLevel = sync.OnceValue(wit.MinLevel)

type writer struct{}

// Write leaves text without a level to standard error, whose last lines are shown if the provider exits.
func (writer) Write(line []byte) (int, error) {
	r, ok := parse(line)
	if !ok {
		return os.Stderr.Write(line)
	}
	if lowest := minLevel(); lowest != nil && r.level >= *lowest {
		wit.Log(r.level, r.message, r.fields)
	} else if r.level == wit.LevelError {
		// It may be log.Fatal's last word.
		return os.Stderr.Write(line)
	}
	return len(line), nil
}

// Capture redirects the default loggers, unless the provider has pointed them somewhere of its own.
func Capture() {
	hclog.DefaultOutput = writer{}
	if current := log.Writer(); current == os.Stderr || strings.HasPrefix(reflect.TypeOf(current).String(), "*hclog.") {
		log.SetOutput(writer{})
	}
	// SDKv2's logging transport, and many providers, read this to decide what to log.
	if lowest := minLevel(); lowest != nil && os.Getenv("TF_LOG") == "" {
		os.Setenv("TF_LOG", levelNames[*lowest])
	}
}

// Provider makes the loggers that tflog and tfsdklog look for in a call's context.
type Provider struct {
	address, name string
}

// NewProvider takes the address that the provider passed to Serve.
func NewProvider(address string) Provider {
	return Provider{address, strings.ReplaceAll(path.Base(address), "-", "_")}
}

// Context adds loggers only if the log is read: without them, logging costs next to nothing.
func (p Provider) Context(ctx context.Context, function string, request any) context.Context {
	lowest := minLevel()
	if lowest == nil {
		return ctx
	}
	level := tfsdklog.WithLevel(hclog.LevelFromString(levelNames[*lowest]))
	output := withOutput(level, writer{})
	ctx = tfsdklog.NewRootSDKLogger(ctx, level, output)
	ctx = tfsdklog.NewRootProviderLogger(ctx, level, output, tfsdklog.WithLogName(p.name))

	set := func(key, value string) {
		ctx = tflog.SetField(tfsdklog.SetField(ctx, key, value), key, value)
	}
	set("tf_provider_addr", p.address)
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
