// Command go_cty is the reference for the SDK's value codecs and the host's checker.
//
// "generate" prints seeded random values as go-cty encodes them, one a line: the type, msgpack, and JSON where JSON can
// hold the value. "check" reads back what the SDK made of each, and compares it with the value by meaning.
// "decode" reads any bytes, and says what go-cty made of them.
package main

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"log"
	"math/rand"
	"os"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

const cases = 2000

func main() {
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, 1<<26)
	if os.Args[1] == "decode" {
		decodeAll(input)
		return
	}
	for seed := range cases {
		random := generator{rand.New(rand.NewSource(int64(seed))), seed%2 == 0}
		slot, concrete := random.types(3, true)
		value := random.value(concrete)
		packed := must(msgpack.Marshal(value, slot))
		// It fails on an unknown or an infinity.
		text, _ := json.Marshal(value, slot)
		if os.Args[1] == "generate" {
			fmt.Printf("%x,%x,%x\n", must(json.MarshalType(slot)), packed, text)
			continue
		}

		if !input.Scan() {
			log.Fatalf("seed %d has no answer", seed)
		}
		answer := strings.Split(input.Text(), ",")
		field := func(index int) []byte { return must(hex.DecodeString(answer[index])) }
		expect := func(route string, want, got cty.Value) {
			if !same(want, got) {
				log.Fatalf("seed %d, %s:\nwant %#v\n got %#v", seed, route, want, got)
			}
		}
		if !must(json.UnmarshalType(field(0))).Equals(slot) {
			log.Fatalf("seed %d: the type became %s", seed, field(0))
		}
		expect("msgpack to msgpack", must(msgpack.Unmarshal(packed, slot)), must(msgpack.Unmarshal(field(1), slot)))
		if text != nil {
			want := must(json.Unmarshal(text, slot))
			expect("JSON to msgpack", want, must(msgpack.Unmarshal(field(2), slot)))
			expect("JSON to JSON", want, must(json.Unmarshal(field(3), slot)))
		}
	}
	if os.Args[1] == "check" {
		fmt.Println(cases, "agree")
	}
}

// same is RawEquals, except that it does not mind the order of the unknown elements of a set.
func same(a, b cty.Value) bool {
	if !a.Type().Equals(b.Type()) || !a.IsKnown() || !b.IsKnown() || a.IsNull() || b.IsNull() || !a.CanIterateElements() {
		return a.RawEquals(b)
	}
	left, right := a.AsValueSlice(), b.AsValueSlice()
	if len(left) != len(right) {
		return false
	}
	if a.Type().IsMapType() {
		for key := range a.AsValueMap() {
			if b.HasIndex(cty.StringVal(key)).False() {
				return false
			}
		}
	}
	for index, element := range left {
		for other := index; a.Type().IsSetType() && other < len(right); other++ {
			if same(element, right[other]) {
				right[index], right[other] = right[other], right[index]
				break
			}
		}
		if !same(element, right[index]) {
			return false
		}
	}
	return true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
