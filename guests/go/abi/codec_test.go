package abi

import (
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"testing/quick"
)

// testMemory numbers its allocations in place of addresses.
type testMemory struct {
	lent  [][]byte
	freed int
}

func (m *testMemory) Lend(b []byte) uint32 {
	m.lent = append(m.lent, b)
	return uint32(len(m.lent))
}

func (m *testMemory) View(address, size uint32) []byte { return m.lent[address-1][:size] }
func (m *testMemory) Free()                            { m.freed++ }

type step struct {
	Case  Case
	None  struct{}
	Name  string
	Index int64
}

func (step) Generate(r *rand.Rand, _ int) reflect.Value {
	return reflect.ValueOf([]step{{}, {Case: 1, Name: "é"}, {Case: 2, Index: -r.Int63()}}[r.Intn(3)])
}

type small struct {
	Flag  bool
	Step  step
	Nanos *int32
}

type large struct {
	Small  small
	Steps  []step
	Bytes  []byte
	Ports  []uint16
	Nested []struct{ Names []string }
}

func roundTrips[T any](value T) bool {
	m := new(testMemory)
	var once, twice T
	Lift(m, &once, Lower(m, &value, MaxFlat)...)
	Lift(m, &twice, Lower(m, &once, MaxFlat)...)
	return reflect.DeepEqual(once, twice) && equalButForEmptiness(reflect.ValueOf(value), reflect.ValueOf(once)) && m.freed == len(m.lent)
}

// equalButForEmptiness takes a nil slice to equal an empty one.
func equalButForEmptiness(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Slice:
		for i := range min(a.Len(), b.Len()) {
			if !equalButForEmptiness(a.Index(i), b.Index(i)) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Struct:
		for i := range a.NumField() {
			if !equalButForEmptiness(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

func TestValuesRoundTripAndAreAllFreed(t *testing.T) {
	config := &quick.Config{Rand: rand.New(rand.NewSource(1))}
	for _, property := range []any{roundTrips[small], roundTrips[large]} {
		if err := quick.Check(property, config); err != nil {
			t.Error(err)
		}
	}
}

func TestLayoutsFollowTheCanonicalABI(t *testing.T) {
	nanos := int32(0x0a0b)
	value := small{true, step{Case: 2, Index: 7}, &nanos}
	m := new(testMemory)
	if flat, want := Lower(m, &value, MaxFlat), []uint64{1, 2, 7, 0, 1, 0x0a0b}; !slices.Equal(flat, want) {
		t.Errorf("flat form is %v, want %v", flat, want)
	}
	Lower(m, &value, MaxFlatAsync)
	want := []byte{
		1, 0, 0, 0, 0, 0, 0, 0,
		2, 0, 0, 0, 0, 0, 0, 0,
		7, 0, 0, 0, 0, 0, 0, 0,
		1, 0, 0, 0, 0x0b, 0x0a, 0, 0,
	}
	if !slices.Equal(m.lent[0], want) {
		t.Errorf("packed form is %v, want %v", m.lent[0], want)
	}
}

func TestTextIsMadeValid(t *testing.T) {
	m, text := new(testMemory), "a\xffb"
	if Lower(m, &text, MaxFlat); string(m.lent[0]) != "a\uFFFDb" {
		t.Errorf("lowered %q", m.lent[0])
	}
}
