package probe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

var (
	plainNames = []string{"a", "b", "c", "d"}
	oddNames   = []string{".", "..", "", "e f", "é", "-x", ".h", "\xff", "g\nh", `i\j`, strings.Repeat("k", 255), strings.Repeat("l", 256)}
	// Each leaves its owner every right, so that root and other users get the same results.
	modes = []string{"700", "755", "777", "741", "1750"}
	verbs = strings.Fields(`write write open open open mkdir mkdir mkdir mkdir-all mkdir-all symlink symlink symlink link
		rename rename read stat lstat list readlink resolve chmod touch truncate remove remove-all`)
)

// shuffle takes a folder, a seed and a count, does that many random steps there, and tells how each went.
func shuffle(ctx context.Context, args []string) (string, error) {
	seed, _ := strconv.ParseUint(args[1], 10, 64)
	steps, _ := strconv.Atoi(args[2])
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	path := func(odd ...string) string {
		names := make([]string, 1+random.IntN(2)*random.IntN(3))
		for i := range names {
			if names[i] = pick(plainNames...); random.IntN(5) == 0 {
				names[i] = pick(odd...)
			}
		}
		return strings.Join(names, "/") + pick("", "", "", "", "", "", "", "/")
	}
	cwd, _ := os.Getwd()
	var told strings.Builder
	for range steps {
		verb, step := pick(verbs...), []string{args[0] + "/" + path(oddNames...), pick(modes...), "text"}
		switch verb {
		case "open":
			step[1], step[2] = pick("", "w", "+")+pick("", "c", "c", "cx")+pick("", "", "a", "t", "n"), step[1]
		case "rename", "link":
			step[1] = args[0] + "/" + path(oddNames...)
		case "symlink":
			step[0], step[1] = pick("", "", "", "./", "../", cwd+"/"+args[0]+"/")+path(oddNames[3:]...), step[0]
		}
		result, err := do(ctx, verb, step)
		fmt.Fprintf(&told, "%s %q: %q %q\n", verb, step, result, fmt.Sprint(err))
	}
	return strings.ReplaceAll(told.String(), cwd, "CWD"), nil
}
