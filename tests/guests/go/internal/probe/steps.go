package probe

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Step does one thing, written as a verb and its arguments with bars between. A path may start with "~/" or "$TMP/".
func Step(ctx context.Context, step string) (string, error) {
	words := strings.Split(step, "|")
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, "$TMP/"); ok {
			words[i] = os.TempDir() + "/" + rest
		} else if rest, ok := strings.CutPrefix(word, "~/"); ok {
			home, _ := os.UserHomeDir()
			words[i] = home + "/" + rest
		}
	}
	return do(ctx, words[0], append(words[1:], "", "", ""))
}

var atEnd atomic.Value

// Finish does the step that was left for when Serve has returned.
func Finish() {
	if step, ok := atEnd.Load().(string); ok {
		_, _ = Step(context.Background(), step)
	}
}

func do(ctx context.Context, verb string, args []string) (string, error) {
	path := args[0]
	switch verb {
	case "read":
		contents, err := os.ReadFile(path)
		return string(contents), err
	case "write":
		return "", os.WriteFile(path, []byte(args[2]), modeOf(args[1]))
	case "save": // as local_file does
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return "", err
			}
		}
		return "", os.WriteFile(path, []byte("saved"), 0o600)
	case "replace":
		return "", replace(path)
	case "open":
		return openAndUse(path, args[1], modeOf(args[2]))
	case "mkdir":
		return "", os.Mkdir(path, modeOf(args[1]))
	case "mkdir-all":
		return "", os.MkdirAll(path, modeOf(args[1]))
	case "chmod":
		return "", os.Chmod(path, modeOf(args[1]))
	case "chown":
		return "", errors.Join(os.Chown(path, os.Getuid(), -1), os.Lchown(path, -1, os.Getgid()))
	case "give-away":
		return "", os.Chown(path, os.Getuid()+1, -1)
	case "touch":
		return "", os.Chtimes(path, time.Time{}, time.Unix(1e9, 5))
	case "truncate":
		return "", os.Truncate(path, 3)
	case "stat":
		return describe(os.Stat(path))
	case "lstat":
		return describe(os.Lstat(path))
	case "list":
		entries, err := os.ReadDir(path)
		return fmt.Sprint(entries), err
	case "remove":
		return "", os.Remove(path)
	case "remove-all":
		return "", os.RemoveAll(path)
	case "rename":
		return "", os.Rename(path, args[1])
	case "link":
		return "", os.Link(path, args[1])
	case "symlink":
		return "", os.Symlink(path, args[1])
	case "readlink":
		return os.Readlink(path)
	case "resolve":
		return filepath.EvalSymlinks(path)
	case "chdir":
		return "", os.Chdir(path)
	case "umask":
		syscall.Umask(int(modeOf(path)))
	case "getenv":
		return os.Getenv(path), nil
	case "setenv":
		return "", os.Setenv(path, args[1])
	case "unsetenv":
		return "", os.Unsetenv(path)
	case "scan":
		isLeftOut := func(entry string) bool { return !strings.HasPrefix(entry, path) }
		return strings.Join(slices.DeleteFunc(os.Environ(), isLeftOut), " "), nil
	case "pick":
		all := map[string]string{}
		for _, entry := range os.Environ() {
			name, value, _ := strings.Cut(entry, "=")
			all[name] = value
		}
		return all["CHOSEN_SHADE"], nil
	case "at-end":
		atEnd.Store(strings.Join(args[:len(args)-3], "|"))
	case "platform":
		return runtime.GOOS, nil
	case "interfaces":
		all, err := net.Interfaces()
		return fmt.Sprint(len(all) > 0), err
	case "start":
		return "", exec.Command(path, args[1]).Start()
	case "hostname":
		return os.Hostname()
	case "echo":
		return path, nil
	case "zone":
		return time.Unix(1_720_000_000, 0).Format(time.RFC3339), nil
	case "http":
		return request(ctx, args[:len(args)-3])
	case "run":
		return run(ctx, path, args[1:len(args)-3])
	case "which":
		return exec.LookPath(path)
	case "text-records":
		records, err := net.DefaultResolver.LookupTXT(ctx, path)
		return fmt.Sprint(records), err
	case "canonical-name":
		return net.DefaultResolver.LookupCNAME(ctx, path)
	case "names-of":
		names, err := net.DefaultResolver.LookupAddr(ctx, path)
		return fmt.Sprint(names), err
	case "user":
		current, err := user.Current()
		groups, _ := os.Getgroups()
		return fmt.Sprint(current, groups), err
	case "group":
		group, err := user.LookupGroupId(path)
		return fmt.Sprint(group), err
	case "listen":
		return listen()
	case "socket":
		return overSocket(ctx, path, args[1], args[2])
	case "system-calls":
		return systemCalls(path)
	case "follow-mapping":
		return followMapping(path)
	case "open-and-fill":
		return "", fillUnseen(path)
	case "impossible":
		return impossible(path), nil
	case "lock":
		return "", lock(path)
	case "send":
		return "", send(path)
	case "churn":
		return "", churn(path, args[1], args[2])
	case "rsa-keys":
		return "", makeKeys(path)
	case "slowest-request":
		return slowestRequest(ctx, path)
	case "collect":
		times, _ := strconv.Atoi(path)
		for range times {
			runtime.GC()
			garbage = slices.Repeat([]cell{{value: 2}}, 10_000)
		}
	case "raise":
		flag(path).Store(true)
	case "await":
		for !flag(path).Load() {
			time.Sleep(time.Millisecond)
		}
	case "compute-until-raised":
		compute(flag(path).Load)
	case "count-until-raised":
		return "", count(flag(path))
	case "compute-until-exists":
		compute(func() bool { _, err := os.Stat(path); return err == nil })
	case "compute-for":
		length, _ := time.ParseDuration(path)
		start := time.Now()
		compute(func() bool { return time.Since(start) > length })
	default:
		panic("unknown step " + verb)
	}
	return "", nil
}

func modeOf(octal string) fs.FileMode {
	bits, _ := strconv.ParseUint(octal, 8, 32)
	mode := fs.FileMode(bits) & fs.ModePerm
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

func describe(info fs.FileInfo, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text := info.Mode().String()
	if info.Mode().IsRegular() {
		text += fmt.Sprint(" ", info.Size())
	}
	if info.ModTime().Unix() == 1e9 {
		text += fmt.Sprint(" touched ", info.ModTime().Nanosecond())
	}
	return text, nil
}

func replace(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close(), os.Rename(file.Name(), path))
}

var openFlags = map[rune]int{
	'w': os.O_WRONLY, '+': os.O_RDWR, 'a': os.O_APPEND, 'c': os.O_CREATE, 'x': os.O_EXCL, 't': os.O_TRUNC,
	'n': syscall.O_NOFOLLOW,
}

// openAndUse tries all that an open file can do, whatever it was opened for.
func openAndUse(path, letters string, mode fs.FileMode) (string, error) {
	flags := 0
	for _, letter := range letters {
		flags |= openFlags[letter]
	}
	file, err := os.OpenFile(path, flags, mode)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var out strings.Builder
	note := func(value any, err error) { fmt.Fprintf(&out, "%v %v; ", value, err) }
	note(file.WriteString("opened"))
	if info, _ := file.Stat(); !info.IsDir() {
		note(file.Seek(-2, io.SeekEnd))
	}
	note(io.ReadAll(file))
	note(file.WriteAt([]byte("at"), 1))
	note(file.ReadAt(make([]byte, 4), 3))
	note(nil, file.Truncate(5))
	note(describe(file.Stat()))
	names, err := file.Readdirnames(0)
	note(len(names), err)
	return out.String(), nil
}

var connections sync.Map

// send shares one connection to each address between all calls, as a database driver would.
func send(address string) error {
	connect, _ := connections.LoadOrStore(address, sync.OnceValues(func() (net.Conn, error) { return net.Dial("tcp", address) }))
	connection, err := connect.(func() (net.Conn, error))()
	if err == nil {
		_, err = io.WriteString(connection, "x")
	}
	return err
}

var garbage []cell

var flags sync.Map

func flag(name string) *atomic.Bool {
	value, _ := flags.LoadOrStore(name, new(atomic.Bool))
	return value.(*atomic.Bool)
}

// compute never waits or yields.
func compute(done func() bool) {
	for sum := sha256.Sum256(nil); !done(); {
		for range 1000 {
			sum = sha256.Sum256(sum[:])
		}
	}
}

// count waits in a loop that makes no call. Its range holds the only reference to the cells, while others collect.
func count(done *atomic.Bool) error {
	sum := 0
	for _, cell := range cells() {
		for !done.Load() {
		}
		sum += cell.value
	}
	if sum != 10_000 {
		return fmt.Errorf("the sum is %d", sum)
	}
	return nil
}

type cell struct{ value, _, _ int }

//go:noinline
func cells() []cell {
	return slices.Repeat([]cell{{value: 1}}, 10_000)
}
