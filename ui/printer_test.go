package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// printed returns what use makes a printer write, under a clock that only it moves.
func printed(t *testing.T, opts Options, use func(*Printer)) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	synctest.Test(t, func(t *testing.T) {
		p := NewPrinter(&out, &errs, opts)
		use(p)
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return out.String(), errs.String()
}

// pass moves the clock of a synctest bubble.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func stream(p *Printer, events ...Event) {
	for _, e := range events {
		e.Time = time.Now()
		p.Stream(e)
	}
}

func aDayOfDev(p *Printer) {
	stream(p,
		devSession("api"),
		Event{Result: inSync("api")},
		Event{Ready: true},
		Event{Progress: &Progress{Function: "api", Stage: "build", Files: []string{"index.js"}}},
		Event{Result: broken("api")},
		Event{Progress: &Progress{Function: "api", Stage: "build", Files: []string{"index.js"}}},
		Event{Progress: &Progress{Function: "api", Stage: "upload", Done: 100, Total: 2048}},
		Event{Result: released("api")},
		Event{Response: &Response{Function: "api", Version: "8", Body: `{"ok":true}`, Milliseconds: 12}},
		Event{Log: &Log{Function: "api", Version: "8", Message: "order <42>\r\nshipped\n"}},
		Event{Notice: &Notice{Level: Warning, Message: "out of watches; polling instead"}},
		Event{Refresh: drifted("api")},
	)
}

func TestWhatEachCommandPrints(t *testing.T) {
	commands := map[string]func(*Printer){
		"push": func(p *Printer) {
			warned := *canary("orders")
			warned.Warnings = []string{"held back .env"}
			p.Results([]Result{*drifted("thumbs"), *released("api"), warned, *broken("mail")})
		},
		"prune": func(p *Printer) {
			p.Results([]Result{{Function: "api", Provider: "aws", Outcome: Pending, Pruned: &Pruned{
				Versions: []string{"1", "2"}, Spared: []Spared{{"3", "the alias live serves it"}},
			}}})
		},
		"diff":   func(p *Printer) { p.Diff([]Result{*pending("api")}) },
		"status": func(p *Printer) { p.Status([]Result{*canary("api"), *drifted("thumbs")}) },
		"build": func(p *Printer) {
			p.Builds([]Result{{
				Function: "api", Provider: "aws", Outcome: Built, Digest: newDigest, Zip: "/shop/api.zip", ZipSize: 3 << 20,
				Shipped: []string{"index.js", "lib/tax.js"}, LeftOut: []LeftOut{{"a.test.js", "exclude: *.test.js"}},
			}})
		},
		"doctor": func(p *Printer) {
			p.Checks([]Check{{"aws", Info, "account 012345678901"}, {"api", Error, "node is missing\ninstall it"}})
		},
		"init":    func(p *Printer) { p.Initialised([]string{"fnwatch.yaml"}, []string{"next: fnwatch diff"}) },
		"version": func(p *Printer) { p.Version("v1.0.0", "abc1234") },
		"invoke": func(p *Printer) {
			p.Response(Response{Function: "api", Version: "8", Body: `{"errorMessage":"no"}`, Error: "Unhandled", Milliseconds: 9})
		},
		"failure": func(p *Printer) { p.Fail(errors.New("fnwatch.yaml:3: unknown key\nfnwatch.yaml:9: src is missing")) },
		"dev":     aDayOfDev,
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := printed(t, Options{}, command)
			asJSON, besideJSON := printed(t, Options{JSON: true}, command)
			golden(t, "print-"+name, "-- stdout --\n"+stdout+"-- stderr --\n"+stderr+"-- json --\n"+asJSON)
			equal(t, besideJSON, "")
		})
	}
}

func TestNoFunctionsIsAnEmptyListInJSON(t *testing.T) {
	stdout, _ := printed(t, Options{JSON: true}, func(p *Printer) { p.Results(nil) })
	contains(t, stdout, `"functions": []`)
}

func TestLongListsAreCutExceptWhereTheyAreThePoint(t *testing.T) {
	r := drifted("api")
	for i := range 30 {
		r.Files.Removed = append(r.Files.Removed, fmt.Sprintf("lib/%d.py", i))
	}
	results := []Result{*r}

	short, _ := printed(t, Options{}, func(p *Printer) { p.Results(results) })
	contains(t, short, "and 22 more")
	lacks(t, short, "lib/29.py")
	verbose, _ := printed(t, Options{Verbose: true}, func(p *Printer) { p.Results(results) })
	contains(t, verbose, "lib/29.py")
	diff, _ := printed(t, Options{}, func(p *Printer) { p.Diff(results) })
	contains(t, diff, "lib/29.py")
}

func TestControlSequencesArePrintedAsText(t *testing.T) {
	results := []Result{controlled(Created), controlled(Pending)}
	commands := map[string]func(*Printer){
		"push":   func(p *Printer) { p.Results(results) },
		"diff":   func(p *Printer) { p.Diff(results) },
		"status": func(p *Printer) { p.Status(results) },
		"build":  func(p *Printer) { p.Builds(results) },
		"invoke": func(p *Printer) { p.Response(Response{Body: controls, Error: controls}) },
		"doctor": func(p *Printer) { p.Checks([]Check{{controls, Error, controls}}) },
		"init":   func(p *Printer) { p.Initialised([]string{controls}, []string{controls}) },
		"fail":   func(p *Printer) { p.Fail(errors.New(controls)) },
		"ask":    func(p *Printer) { p.Confirm(strings.NewReader(""), controls) },
		"dev":    func(p *Printer) { stream(p, controlledEvents()...) },
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			for _, opts := range []Options{{}, {Color: true, Live: true, Verbose: true}, {JSON: true}} {
				stdout, stderr := printed(t, opts, command)
				harmless(t, stdout+stderr)
			}
		})
	}
}

func TestAResponseStillParsesToTheSameJSON(t *testing.T) {
	const value = "caf\u00e9 \u202e \u009b \x7f"
	stdout, _ := printed(t, Options{Color: true}, func(p *Printer) { p.Response(Response{Body: "[\r\n\"" + value + "\"]"}) })
	var got []string
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	equal(t, got, []string{value})
}

func TestColourGoesOnlyToATerminal(t *testing.T) {
	stdout, stderr := printed(t, Options{Color: true}, func(p *Printer) { p.Results([]Result{*broken("api")}) })
	contains(t, stdout, "\x1b[31mfailed")
	lacks(t, stderr, "\x1b")
}

func TestCIGetsOneLineForAStageThatWritesOrLasts(t *testing.T) {
	stdout, stderr := printed(t, Options{JSON: true}, func(p *Printer) {
		p.Progress(devSession())
		p.Progress(devSession())
		p.Progress(Event{Progress: &Progress{Function: "api", Stage: "build"}})
		p.Progress(Event{Progress: &Progress{Function: "slow", Stage: "build"}})
		for done := range int64(3) {
			p.Progress(Event{Progress: &Progress{Function: "api", Stage: "upload", Done: done, Total: 2048}})
		}
		p.Progress(Event{Result: released("api")})
		pass(time.Minute)
	})
	equal(t, stdout, "")
	equal(t, stderr, "stage dev · aws 012345678901 eu-west-1\napi: upload (2 KiB)\nslow: build\n")
}

func TestLiveProgressIsErasedBeforeAnythingElseIsPrinted(t *testing.T) {
	const erase = "\r\x1b[A\x1b[J"
	const line = "api: upload  0s  ━━━━━━━━──────── 1 KiB of 2 KiB\n"
	_, stderr := printed(t, Options{Live: true}, func(p *Printer) {
		p.Progress(Event{Progress: &Progress{Function: "api", Stage: "upload", Done: 1024, Total: 2048}})
		pass(liveFrame)
		p.Progress(Event{Notice: &Notice{"api", Info, "adopting it"}})
		pass(liveFrame)
	})
	equal(t, stderr, line+erase+"api: adopting it\n"+line+erase)
}

func TestLiveProgressFitsTheTerminal(t *testing.T) {
	_, stderr := printed(t, Options{Live: true}, func(p *Printer) {
		for i := range 70 {
			p.Progress(Event{Progress: &Progress{Function: fmt.Sprint(i, strings.Repeat("x", 200)), Stage: "queued"}})
		}
		pass(liveFrame)
	})
	contains(t, stderr, "and 60 more\n\r\x1b[11A")
	lacks(t, stderr, strings.Repeat("x", 80))
}

func TestDevWarnsOnceUntilTheCauseGoesAndComesBack(t *testing.T) {
	warned := inSync("api")
	warned.Warnings = []string{"held back .env"}
	_, stderr := printed(t, Options{}, func(p *Printer) {
		stream(p, Event{Result: warned}, Event{Refresh: inSync("api")}, Event{Result: broken("api")}, Event{Result: warned})
		stream(p, Event{Result: inSync("api")}, Event{Result: warned})
	})
	equal(t, strings.Count(stderr, "api: warning: held back .env\n"), 2)
}

func TestARefreshIsPrintedOnlyWhenItIsNews(t *testing.T) {
	same := inSync("api")
	same.Digest, same.DeployedDigest, same.Aliases = newDigest, newDigest, map[string]Alias{"live": at("8")}
	moved := *same
	moved.Aliases = map[string]Alias{"live": at("6")}
	stdout, _ := printed(t, Options{}, func(p *Printer) {
		stream(p, Event{Result: released("api")}, Event{Refresh: same}, Event{Refresh: &moved}, Event{Refresh: &moved})
		stream(p, Event{Refresh: drifted("api")}, Event{Refresh: drifted("api")})
	})
	equal(t, strings.Count(stdout, "api: in sync"), 1)
	contains(t, stdout, "api: in sync · version 7 · live → 6")
	equal(t, strings.Count(stdout, "api: drifted"), 1)
}

func TestLinesFromManyWorkersStayWhole(t *testing.T) {
	stdout, _ := printed(t, Options{JSON: true}, func(p *Printer) {
		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() { aDayOfDev(p) })
		}
		workers.Wait()
	})
	equal(t, strings.Count(stdout, "\n"), 8*12)
	for line := range strings.Lines(stdout) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestAShellReadsTheEnvironmentBackExactly(t *testing.T) {
	env := map[string]string{"CONFIG": `/it's a "$HOME"/\` + "`x`"}
	stdout, _ := printed(t, Options{}, func(p *Printer) { p.Env(env) })
	script, err := syntax.NewParser().Parse(strings.NewReader(stdout), "")
	if err != nil {
		t.Fatal(err)
	}
	assignment := script.Stmts[0].Cmd.(*syntax.DeclClause).Args[0]
	fields, err := expand.Fields(nil, assignment.Value)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, map[string]string{assignment.Name.Value: strings.Join(fields, "\n")}, env)

	stdout, _ = printed(t, Options{JSON: true}, func(p *Printer) { p.Env(map[string]string{"A": "b"}) })
	equal(t, stdout, `{"env":{"A":"b"}}`+"\n")
}

func TestDocumentsForOtherToolsAreJSONEvenInText(t *testing.T) {
	aws := []PolicyStatement{{
		Actions: []string{"iam:PassRole"}, Resources: []string{"arn:aws:iam::012345678901:role/api"},
		Condition: map[string]map[string]string{"StringEquals": {"iam:PassedToService": "lambda.amazonaws.com"}},
	}}
	gcp := []string{"cloudfunctions.functions.get"}
	stdout, _ := printed(t, Options{Color: true}, func(p *Printer) {
		p.Policy(aws, nil)
		p.Policy(nil, gcp)
		p.Policy(aws, gcp)
		p.Terraform("/shop/api.zip", "q+/=", "0c", "3f", "")
	})
	golden(t, "print-documents", stdout)
}

func TestOnlyYesConfirms(t *testing.T) {
	for typed, want := range map[string]bool{
		"y\n": true, "YES\r\n": true, "y": true,
		"": false, "\n": false, "n\n": false, "yesterday\n": false, "y not\n": false, "\ny\n": false,
	} {
		printed(t, Options{}, func(p *Printer) {
			if got := p.Confirm(strings.NewReader(typed), "Push to prod?"); got != want {
				t.Errorf("Confirm(%q) = %v", typed, got)
			}
		})
	}
}

func TestProgressDoesNotDrawOverAQuestion(t *testing.T) {
	_, stderr := printed(t, Options{Live: true}, func(p *Printer) {
		p.Progress(Event{Progress: &Progress{Function: "api", Stage: "compare"}})
		in, user := io.Pipe()
		time.AfterFunc(time.Second+liveFrame/2, func() { user.Close() })
		p.Confirm(in, "Push to prod?")
	})
	equal(t, stderr, "Push to prod? [y/N] ")
}

func TestAFailedWriteIsReportedAtTheEnd(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	p := NewPrinter(closed, io.Discard, Options{})
	p.Version("v1.0.0", "")
	if err := p.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Close() = %v", err)
	}
}
