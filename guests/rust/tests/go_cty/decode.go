package main

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// decodeAll reads lines of a type, msgpack and JSON, in hex, and prints one word for each.
// Given both encodings, it decodes the msgpack, and compares the two if the JSON is a value too.
func decodeAll(input *bufio.Scanner) {
	output := bufio.NewWriter(os.Stdout)
	defer output.Flush()
	for input.Scan() {
		fields := strings.Split(input.Text(), ",")
		field := func(index int) []byte { return must(hex.DecodeString(fields[index])) }
		ty := must(json.UnmarshalType(field(0)))
		fromMsgpack, verdict := decode(msgpack.Unmarshal, field(1), ty)
		fromJSON, jsonVerdict := decode(json.Unmarshal, field(2), ty)
		switch {
		case fields[1] == "":
			verdict = jsonVerdict
		case verdict == "value" && jsonVerdict == "value" && !same(fromMsgpack, fromJSON):
			verdict = "changed"
		}
		fmt.Fprintln(output, verdict)
	}
}

func decode(unmarshal func([]byte, cty.Type) (cty.Value, error), bytes []byte, ty cty.Type) (_ cty.Value, verdict string) {
	defer func() {
		if recover() != nil {
			verdict = "panic"
		}
	}()
	value, err := unmarshal(bytes, ty)
	switch {
	case err != nil:
		return value, "error"
	case value.Type().TestConformance(ty) != nil:
		return value, "mistyped"
	}
	return value, "value"
}
