package logs

import (
	"context"
	"io"
	"log"
	"os"
	"reflect"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"tfwasm/bridge/wit"
)

// minLevel is nil when nobody reads the log.
var minLevel = sync.OnceValue(wit.MinLevel)

// Writer takes the lines of any logger.
type Writer struct{}

// Write leaves text without a level to standard error, whose last lines are shown if the provider exits.
func (Writer) Write(line []byte) (int, error) {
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

// Drops says whether Write would do nothing with a line that starts so. The patched package log asks.
func (Writer) Drops(start string) bool {
	rest, opens := strings.CutPrefix(start, "[")
	name, _, closes := strings.Cut(rest, "]")
	level, ok := levelNamed(name)
	return opens && closes && ok && level != wit.LevelError && (minLevel() == nil || level < *minLevel())
}

// Capture redirects the default loggers, unless the provider has pointed them somewhere of its own.
func Capture() {
	// In its first releases this is a file.
	if output, ok := any(&hclog.DefaultOutput).(*io.Writer); ok {
		*output = Writer{}
	}
	if current := log.Writer(); current == os.Stderr || strings.HasPrefix(reflect.TypeOf(current).String(), "*hclog.") {
		log.SetOutput(Writer{})
	}
	// SDKv2's logging transport, and many providers, read this to decide what to log.
	if lowest := minLevel(); lowest != nil && os.Getenv("TF_LOG") == "" {
		os.Setenv("TF_LOG", levelNames[*lowest])
	}
}

// AddLoggers is set by package tflog, which is linked if the provider has terraform-plugin-log.
var AddLoggers func(ctx context.Context, level, address, function string, request any) context.Context

// Context adds loggers only if the log is read: without them, logging costs next to nothing.
func Context(ctx context.Context, address, function string, request any) context.Context {
	if lowest := minLevel(); lowest != nil && AddLoggers != nil {
		return AddLoggers(ctx, levelNames[*lowest], address, function, request)
	}
	return ctx
}
