package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// together starts a push in each project, and returns their sorted exit codes.
func together(t *testing.T, projects ...*project) []int {
	codes := make([]int, len(projects))
	var group sync.WaitGroup
	for i, p := range projects {
		group.Go(func() {
			out := p.try("push")
			codes[i] = out.code
			t.Log(out)
		})
	}
	group.Wait()
	slices.Sort(codes)
	return codes
}

func TestPushesAtOnceInOneCheckoutMakeOneRelease(t *testing.T) {
	t.Parallel()
	for _, on := range []platform{onLambda, onGen2} {
		t.Run(on.String(), func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			p := c.project(api(on.config() + releaseToLive))
			for n, answer := range []string{"A", "B"} {
				p.answer(answer)
				equal(t, "exit codes", together(t, p, p, p), []int{0, 0, 0})
				seen := c.witness(on).look()
				equal(t, "code", seen.serving.shipment.code, treeDigest(source(answer)))
				equal(t, "versions", len(seen.versions), n+1)
				equal(t, "live", seen.aliases["live"], seen.versions[n])
			}
		})
	}
}

func TestOfTwoCheckoutsThatPushAtOnceOneStopsOnDrift(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	ours := c.project(api(lambdaConfig))
	ours.expect(ui.Created, "push")
	theirs := ours.clone()
	theirs.expect(ui.Unchanged, "push")
	ours.answer("ours")
	theirs.answer("theirs")

	// Neither upload is let through until both have been planned.
	arrived, both := make(chan struct{}, 1), make(chan struct{})
	release := sync.OnceFunc(func() { close(both) })
	c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if made.sendsCode() {
			select {
			case arrived <- struct{}{}:
			default:
				release()
			}
			select {
			case <-both:
			case <-t.Context().Done():
			}
		}
		return false
	})
	equal(t, "exit codes", together(t, ours, theirs), []int{0, 4})
}

func TestDuringAPushStatusAnswersAndAnotherPushWaits(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.take()
	held, release := context.WithCancel(t.Context())
	defer release()
	c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if made.sendsCode() {
			<-held.Done()
		}
		return false
	})

	p.answer("B")
	first := p.command(t.Context(), "push")
	check(t, first.Start())
	eventually(t, "the first push uploads", func() bool { return c.count("lambda:UpdateFunctionCode") == 1 })
	p.expect(ui.Pending, "status")
	p.answer("C")
	second, progress := p.command(t.Context(), "push"), &session{}
	second.Stderr = progress
	check(t, second.Start())
	eventually(t, "the second push waits", func() bool { return strings.Contains(progress.output(), "waiting for another fnwatch command") })

	release()
	check(t, first.Wait())
	check(t, second.Wait())
	equal(t, "code", c.code("api"), source("C"))
	c.wrote("UpdateFunctionCode", "UpdateFunctionCode")
}

// keepRewriting overwrites a file in place, with each content in turn, until the test ends.
func keepRewriting(t *testing.T, path string, contents ...[]byte) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	check(t, err)
	var group sync.WaitGroup
	group.Go(func() {
		tick := time.NewTicker(time.Millisecond)
		defer tick.Stop()
		for n := 0; t.Context().Err() == nil; n++ {
			if _, err := file.WriteAt(contents[n%len(contents)], 0); err != nil {
				t.Error(err)
				return
			}
			<-tick.C
		}
	})
	t.Cleanup(func() {
		group.Wait()
		check(t, file.Close())
	})
}

func TestTheDigestDescribesTheUploadWhileAFileIsRewritten(t *testing.T) {
	t.Parallel()
	for _, on := range []platform{onLambda, onGen2} {
		t.Run(on.String(), func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			p := c.project(api(on.config()))
			for name, size := range map[string]int{"small": 4 << 10, "large": 2 << 20} {
				keepRewriting(t, p.path("api/"+name), bytes.Repeat([]byte("a"), size), bytes.Repeat([]byte("b"), size), bytes.Repeat([]byte("c"), size))
			}
			for n := range 4 {
				p.answer(fmt.Sprint(n))
				pushed := p.results(0, "push")[0]
				equal(t, "the digest of what is deployed", c.witness(on).look().serving.shipment.code, pushed.Digest)
			}
		})
	}
}

func TestAReadyZipThatIsRewrittenShipsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	p := c.project(files{"fnwatch.yaml": "functions: {api: {src: api.zip}}"})
	var zips [][]byte
	whole := []string{treeDigest(source("A"))}
	for _, letter := range []string{"B", "C"} {
		tree := source(letter)
		tree["data"] = strings.Repeat(letter, 256<<10)
		zips, whole = append(zips, zipOf(t, tree)), append(whole, treeDigest(tree))
	}
	p.write("api.zip", string(zips[0]))
	keepRewriting(t, p.path("api.zip"), zips...)
	for range 6 {
		out, deployed := p.try("push", "--json"), treeDigest(c.code("api"))
		if !slices.Contains(whole, deployed) {
			t.Fatalf("a torn zip was uploaded:\n%s", out)
		} else if out.code == 0 {
			contains(t, out.stdout, deployed)
		} else {
			contains(t, out.stdout, "api.zip")
		}
	}
}
