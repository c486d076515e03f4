//! Seeded programs give the same results, and name the same lines, through the optimiser as natively.

use std::fmt::Write;

use fastrand::Rng;
use support::{Run, tfwasm_binary};

use super::tree::Tree;

const FUNCTIONS: usize = 150;
const LABELS: usize = 3;

/// What the generated functions call. `Report` has one word for each, of all that it computed and each line that panicked.
const SUPPORT: &str = r#"package generated

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"math/big"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
)

var (
	fuel    int
	trail   int
	buffer  = make([]byte, 600)
	counter atomic.Int64
)

func init() {
	if len(os.Args) > 1 {
		fmt.Print(Report())
		os.Exit(0)
	}
}

func Report() string {
	var words []string
	for i, f := range functions {
		fuel, trail = 400, 0
		for seed := range 6 {
			func() {
				defer func() { caught(recover()) }()
				note(f(seed, i))
			}()
		}
		words = append(words, fmt.Sprintf("f%d:%x", i, trail))
	}
	return strings.Join(words, " ") + " " + fmt.Sprint(signs())
}

func note(value int) int { trail = trail*1000003 ^ value; return value }

func caught(value any) {
	if value == nil {
		return
	}
	note(len(fmt.Sprint(value)))
	pcs := make([]uintptr, 64)
	for frames := runtime.CallersFrames(pcs[:runtime.Callers(0, pcs)]); ; {
		frame, more := frames.Next()
		if strings.HasSuffix(frame.File, "generated.go") {
			note(frame.Line)
		}
		if !more {
			return
		}
	}
}

func deep(depth int, cell *int) int {
	var frame [40]int
	frame[depth%40] = *cell
	if depth > 0 {
		*cell += deep(depth-1, &frame[depth%40])
	}
	return frame[depth%40] + 1
}

func relay(count, start int) <-chan int {
	values := make(chan int)
	go func() {
		defer close(values)
		for i := range count {
			values <- deep(i*30, &start)
		}
	}()
	return values
}

func shuffle(x, y uint) int {
	for i := range buffer {
		buffer[i] = byte(uint(i)*7 + x)
	}
	size := y % 150
	copy(buffer[x%40:][:size], buffer[y%40:])
	clear(buffer[200+x%9:][:x%150])
	other := bytes.Clone(buffer[:size])
	if size > 0 {
		other[x%size] += byte(y % 3)
	}
	sum := bytes.Compare(other, buffer[:size])
	if bytes.Equal(other, buffer[:size]) {
		sum += 5
	}
	for _, b := range buffer {
		sum = sum*31 + int(b)
	}
	return sum
}

func power(x, y int) int {
	base := new(big.Int).Lsh(big.NewInt(int64(x|1)), uint(y&511))
	return int(base.Exp(base, big.NewInt(65537), new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 607), big.NewInt(1))).Int64())
}

// signs takes each size that RSA has a routine for.
func signs() (all []bool) {
	for _, bits := range []int{1024, 1536} {
		key, _ := rsa.GenerateKey(rand.Reader, bits)
		signature, _ := rsa.SignPKCS1v15(nil, key, 0, []byte("text"))
		opened := new(big.Int).Exp(new(big.Int).SetBytes(signature), big.NewInt(int64(key.E)), key.N)
		all = append(all, bytes.HasSuffix(opened.Bytes(), []byte("\xff\x00text")))
	}
	return all
}

func maybe[T any](value *T, x int) *T {
	if x%11 == 0 {
		return nil
	}
	return value
}

func yield(x int) {
	if x%40 == 0 {
		runtime.GC()
	}
	runtime.Gosched()
}
"#;

/// `A` and `B` stand for variables, and `N` for a small number.
const SIMPLE: [&str; 17] = [
    "A = A*N + B",
    "A ^= note(B + N)",
    "A += B / (A & 15)",
    "A += []int{1, 2, 3, 4, 5, 6, 7}[B&7]",
    "A += *maybe(&B, A)",
    "A += int(maybe(&counter, B).Add(N) & 0)",
    "if A%13 == 0 {\npanic(B)\n}",
    "A += deep(N*20, &B)",
    "A += shuffle(uint(A), uint(B))",
    "A += power(A, B)",
    "yield(A)",
    "{\nvar from, to [N + 1]int\nfrom[B&1], from[N] = A, B\nfor range 2 {\nto, from = from, [N + 1]int{}\nA += to[0] + to[1] + to[N]\n}\n}",
    "defer func() {\nif value := recover(); value != nil {\ncaught(value)\nyield(A)\nx += B\n}\n}()",
    "defer func(before int) { x += note(before) }(A)",
    "if A%5 == 0 {\nreturn B\n}",
    "A += len(map[int]int{A & 3: 1, B & 3: 2})",
    "if A%17 == 0 {\nA += len(any(B).(string))\n}",
];

/// `S` stands for statements. In the first three they are in a loop.
const COMPOUND: [&str; 6] = [
    "for i := range N {\nA += i\nS}",
    "for B&3 != 0 {\nif fuel--; fuel < 0 {\nreturn A\n}\nB += A | 1\nS}",
    "for value := range relay(N&3, A) {\nB ^= value\nS}",
    "if A&N != 0 {\nS}",
    "if A > B {\nS} else {\nS}",
    "switch A & 3 {\ncase 0:\nSfallthrough\ncase 1:\nSdefault:\nS}",
];

struct Generator {
    random: Rng,
    function: usize,
    has_labels: bool,
}

impl Generator {
    fn statements(&mut self, depth: usize, is_in_loop: bool) -> String {
        (0..self.random.usize(1..4)).map(|_| self.statement(depth, is_in_loop) + "\n").collect()
    }

    fn statement(&mut self, depth: usize, is_in_loop: bool) -> String {
        let (kind, spend) = (self.random.usize(..COMPOUND.len()), "if fuel--; fuel > 0 && A&1 == 0");
        let template = match self.random.u8(..12) {
            0..4 if depth < 4 => COMPOUND[kind].into(),
            4 if is_in_loop => format!("if A&3 == 0 {{\n{}\n}}", ["break", "continue"][kind % 2]),
            5 if self.has_labels => format!("{spend} {{\ngoto l{}\n}}", kind % LABELS),
            6 if self.function > 0 => format!("{spend} {{\nA += f{}(B, A)\n}}", self.random.usize(..self.function)),
            _ => SIMPLE[self.random.usize(..SIMPLE.len())].to_owned(),
        };
        let ([a, b], number) =
            ([(); 2].map(|()| ["x", "y", "z"][self.random.usize(..3)]), self.random.u8(1..20).to_string());
        let template =
            template.replace("Add(", "\0").replace('A', a).replace('B', b).replace('N', &number).replace('\0', "Add(");
        let mut pieces = template.split('S');
        let first = pieces.next().unwrap().to_owned();
        pieces.fold(first, |text, piece| text + &self.statements(depth + 1, is_in_loop || kind < 3) + piece)
    }
}

fn program(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), function: 0, has_labels: false };
    let names: Vec<_> = (0..FUNCTIONS).map(|index| format!("f{index}")).collect();
    let mut text = format!("package generated\n\nvar functions = []func(int, int) int{{{}}}\n", names.join(", "));
    for (index, name) in names.iter().enumerate() {
        (generator.function, generator.has_labels) = (index, index % 3 == 0);
        writeln!(text, "func {name}(y, z int) (x int) {{").unwrap();
        for label in 0..LABELS {
            if generator.has_labels {
                writeln!(text, "l{label}:\nif fuel--; fuel > 0 && z%7 == 0 {{\nz++\ngoto l{label}\n}}").unwrap();
            }
            text += &generator.statements(0, false);
        }
        text += "return x + y + z\n}\n";
    }
    text
}

fn compare(seed: u64) {
    let tree = Tree::new();
    tree.write(
        "raw/main.go",
        &String::from_utf8(tree.read("raw/main.go")).unwrap().replace(r#""version " + version"#, "report()"),
    );
    // In `main`, no function would go through a switch.
    let glue = "import \"example.com/terraform-provider-fixture/generated\"\nfunc report() string { return generated.Report() }";
    tree.write("raw/report.go", &format!("package main\n{glue}"));
    tree.write("generated/support.go", SUPPORT);
    tree.write("generated/generated.go", &program(seed));
    let native =
        Run::of(&mut tree.command("go", &["run", "-trimpath", "./raw", "report"])).ok().says("[true true]").stdout;
    tree.build(&[]).ok();
    let schema = Run::of(&mut tree.command(tfwasm_binary(), &["inspect", "out.wasm", "--json", "--provider-name=it"]))
        .ok()
        .json();
    let ours = schema["provider_schemas"]["it"]["functions"]["echo"]["summary"].as_str().unwrap();
    let differing: Vec<_> = native.split(' ').zip(ours.split(' ')).filter(|(native, ours)| native != ours).collect();
    assert!(ours == native, "with seed {seed}: {differing:?}");
}

#[test]
fn generated_programs_run_as_they_do_natively() {
    compare(18);
}

#[test]
#[ignore = "a repeat"]
fn so_do_those_of_other_seeds() {
    (1..4).for_each(compare);
}
