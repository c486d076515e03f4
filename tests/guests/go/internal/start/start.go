// Package start tells what a provider's initialisers saw.
package start

import (
	"crypto/rand"
	"fmt"
	"hash/maphash"
	mathrand "math/rand"
	"os"
	"strconv"
	"time"
)

var looks = map[string]func() any{
	"clock":    func() any { return time.Now().UnixNano() },
	"crypto":   func() any { return rand.Text() },
	"file":     func() any { text, _ := os.ReadFile("seen"); return string(text) },
	"hash":     func() any { return maphash.String(maphash.MakeSeed(), "") },
	"math":     func() any { return mathrand.Uint64() },
	"variable": func() any { return os.Getenv("FIXTURE_SEEN") },
}

var (
	order string
	seen  any
)

// Shuffle notes a text that differs between any two runs of it.
func Shuffle() {
	names := map[string]bool{}
	for number := range 1000 {
		names[strconv.Itoa(number)] = true
	}
	for name := range names {
		if order += name; len(order) > 200 {
			break
		}
	}
}

// Look notes what the world shows of that kind.
func Look(kind string) {
	seen = looks[kind]()
}

// Saw gives both notes, and what each kind shows now.
func Saw() map[string]string {
	<-time.After(time.Millisecond)
	saw := map[string]string{"order": order, "at start": fmt.Sprint(seen)}
	for name, look := range looks {
		saw[name] = fmt.Sprint(look())
	}
	return saw
}
