//go:build unix

package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
)

type order struct {
	Exit, Hang bool
	// Meet is a pipe to read to its end.
	Meet string
}

type receipt struct {
	PID, Calls  int
	Note, Token string
}

// TestMain makes the test binary double as a Go function.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
		os.Exit(m.Run())
	}
	note, calls := string(must(os.ReadFile("note"))), 0
	fmt.Println("loading", note)
	if note == "broken" {
		os.Exit(3)
	}
	lambda.Start(func(o order) (receipt, error) {
		calls++
		fmt.Print("call ", calls)
		switch {
		case o.Exit:
			os.Exit(1)
		case o.Hang:
			<-time.After(time.Hour)
		case o.Meet != "":
			must(os.ReadFile(o.Meet))
		}
		return receipt{os.Getpid(), calls, note, os.Getenv("AWS_SESSION_TOKEN")}, nil
	})
}

func newRunner(t *testing.T, opts Options) *Runner {
	opts.Dir = t.TempDir()
	r := New(opts)
	t.Cleanup(r.Close)
	return r
}

func noted(t *testing.T, note string) Spec {
	code := zipOf(t, entry{"bootstrap", "#!/bin/sh\nexec '" + must(os.Executable()) + "'\n", 0o755}, entry{"note", note, 0o644})
	return Spec{ID: ID{Lambda, "eu-west-1", "api"}, Code: code, Runtime: "provided.al2023", Timeout: time.Minute}
}

func ask(t *testing.T, r *Runner, spec Spec, o order) (got receipt, result Result, log []string) {
	if spec.AsOf.IsZero() {
		spec.AsOf = time.Now()
	}
	var mu sync.Mutex
	result = must(r.Invoke(t.Context(), spec, Invocation{ID: fmt.Sprint(time.Now().UnixNano()), Event: must(json.Marshal(o)), Log: func(line Line) {
		mu.Lock()
		defer mu.Unlock()
		log = append(log, line.Text)
	}}))
	must(0, json.Unmarshal(result.Payload, &got))
	return got, result, log
}

func TestAnInstanceKeepsItsStateAndEachCallGetsItsOwnOutput(t *testing.T) {
	r, spec := newRunner(t, Options{}), noted(t, "one")
	_, _, log := ask(t, r, spec, order{})
	equal(t, "first log", log, []string{"loading one", "call 1"})
	_, _, log = ask(t, r, spec, order{})
	equal(t, "second log", log, []string{"call 2"})
}

func TestAnInstanceThatCrashesTimesOutOrDiesIdleIsReplaced(t *testing.T) {
	r, spec := newRunner(t, Options{}), noted(t, "one")
	brief := spec
	brief.Timeout = 10 * time.Millisecond
	for name, end := range map[string]func(pid int){
		"crash":   func(int) { ask(t, r, spec, order{Exit: true}) },
		"timeout": func(int) { ask(t, r, brief, order{Hang: true}) },
		"death": func(pid int) {
			idle := must(r.acquire(t.Context(), spec))
			idle.release()
			must(0, syscall.Kill(pid, syscall.SIGKILL))
			<-idle.exited // A call that comes before the runner knows may have been taken, and so fails.
		},
	} {
		before, _, _ := ask(t, r, spec, order{})
		end(before.PID)
		if after, result, _ := ask(t, r, spec, order{}); after.Calls != 1 {
			t.Errorf("after a %s: %s", name, result.Payload)
		}
	}
}

func TestABusyInstanceTakesNoSecondCallAndOutlastsItsCode(t *testing.T) {
	r, pipe := newRunner(t, Options{}), t.TempDir()+"/pipe"
	must(0, syscall.Mkfifo(pipe, 0o600))
	old, slow := noted(t, "old"), make(chan receipt)
	go func() {
		got, _, _ := ask(t, r, old, order{Meet: pipe})
		slow <- got
	}()
	meeting := must(os.OpenFile(pipe, os.O_WRONLY, 0))
	beside, _, _ := ask(t, r, old, order{})
	next, _, _ := ask(t, r, noted(t, "new"), order{})
	meeting.Close()
	first := <-slow
	equal(t, "notes", []string{first.Note, beside.Note, next.Note}, []string{"old", "old", "new"})
	equal(t, "calls of each instance", []int{first.Calls, beside.Calls, next.Calls}, []int{1, 1, 1})
}

func TestStagedCodeRunsUntilTheCloudHasItAndStaysWarmThen(t *testing.T) {
	r, old, next := newRunner(t, Options{}), noted(t, "old"), noted(t, "new")
	built := Code{"digest", next.Code.Read}
	ask(t, r, old, order{})
	r.Preload(old.ID, built)
	r.Stage(old.ID, built)
	staged, _, _ := ask(t, r, old, order{})
	readEarly := old
	readEarly.AsOf = time.Now()
	r.Unstage(old.ID, next.Code.ID)
	late, _, _ := ask(t, r, readEarly, order{})
	stored, _, _ := ask(t, r, next, order{})
	rolledBack, _, _ := ask(t, r, old, order{})
	equal(t, "notes", []string{staged.Note, late.Note, stored.Note, rolledBack.Note}, []string{"new", "new", "new", "old"})
	equal(t, "calls of the new code's instance", stored.Calls, 3)
}

func TestCredentialsArePassedOnlyWhenAskedFor(t *testing.T) {
	t.Setenv("AWS_SESSION_TOKEN", "mine")
	var local Local
	r, spec := newRunner(t, Options{Local: func(ID) (Local, error) { return local, nil }}), noted(t, "one")
	for _, local = range []Local{{}, {Credentials: true}, {Credentials: true, Env: map[string]string{"AWS_SESSION_TOKEN": "declared"}}} {
		got, _, _ := ask(t, r, spec, order{})
		equal(t, "token", got.Token, cmp.Or(local.Env["AWS_SESSION_TOKEN"], map[bool]string{true: "mine"}[local.Credentials]))
	}
}

func TestLoadingCallsNothingAndReportsAFailureWithItsOutput(t *testing.T) {
	r, spec := newRunner(t, Options{}), noted(t, "one")
	must(0, r.Load(t.Context(), spec))
	got, _, _ := ask(t, r, spec, order{})
	equal(t, "calls", got.Calls, 1)
	failure, _ := errors.AsType[*LoadError](r.Load(t.Context(), noted(t, "broken")))
	equal(t, "reason", failure.Reason, "Runtime.ExitError: Runtime exited with error: exit status 3")
	equal(t, "output", failure.Output, []Line{{Text: "loading broken"}})
}
