package logs

import (
	"reflect"
	"testing"

	"tfwasm/bridge/wit"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]*record{
		"[WARN] two\nlines\n":                       {level: wit.LevelWarn, message: "two\nlines"},
		"2030/01/02 03:04:05 a.go:1: [ERR] short\n": {level: wit.LevelError, message: "short"},
		"2030/01/02 03:04:05 no level\n":            nil,
		"an error in the list [ERROR] of items\n":   nil,
		"[1] is no level":                           nil,
		`{"@level":"info","@message":"hi","@module":"m","@timestamp":"t","n":1,"z":null}`: {
			wit.LevelInfo, "hi",
			[]wit.Pair[string, string]{{First: "module", Second: "m"}, {First: "n", Second: "1"}, {First: "z", Second: "null"}},
		},
		`{"@level":`: nil,
	} {
		if got, ok := parse([]byte(line)); ok != (want != nil) || ok && !reflect.DeepEqual(got, *want) {
			t.Errorf("parse(%q) = %v, %t; want %v", line, got, ok, want)
		}
	}
}
