// Package logs sends what tflog, hclog and package log write to the host, as records with a level.
package logs

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"tfwasm/bridge/wit"
)

type record struct {
	level   wit.Level
	message string
	fields  []wit.Pair[string, string]
}

var levelNames = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR"}

func levelNamed(name string) (wit.Level, bool) {
	if name == "ERR" {
		return wit.LevelError, true
	}
	index := slices.Index(levelNames[:], name)
	return wit.Level(index), index >= 0
}

// parse reads one write of a logger: hclog's JSON, or text with a prefix such as [WARN].
func parse(line []byte) (record, bool) {
	if bytes.HasPrefix(line, []byte(`{"@`)) {
		return parseJSON(line)
	}
	// Package log puts the date, the time and perhaps a file name first.
	before, rest, _ := bytes.Cut(line, []byte("["))
	name, message, closed := bytes.Cut(rest, []byte("]"))
	if !closed || bytes.Count(before, []byte(" ")) > 3 {
		return record{}, false
	}
	level, ok := levelNamed(string(name))
	return record{level: level, message: string(bytes.TrimSpace(message))}, ok
}

func parseJSON(line []byte) (r record, ok bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal(line, &object) != nil {
		return r, false
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var text string
		if raw := object[key]; raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		switch key {
		case "@level":
			r.level, ok = levelNamed(strings.ToUpper(text))
		case "@message":
			r.message = text
		case "@timestamp":
		default:
			r.fields = append(r.fields, wit.Pair[string, string]{First: strings.TrimPrefix(key, "@"), Second: text})
		}
	}
	return r, ok
}
