//go:build peers

package e2e_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

// testCloudCommand is `make test-cloud`'s program in p's environment.
func testCloudCommand(p *project, args ...string) *exec.Cmd {
	delete(p.env, asFnwatch) // the tests that it starts must run as tests
	command := p.tool(p.t.Context(), "go", append([]string{"run", "./internal/cloudtest/run", "-report", p.path("report.txt")}, args...)...)
	var err error
	command.Dir, err = filepath.Abs("..")
	check(p.t, err)
	return command
}

// testCloud runs that, and returns what it printed and its report.
func testCloud(p *project, answer string, args ...string) (output, string) {
	command := testCloudCommand(p, args...)
	command.Stdin = strings.NewReader(answer)
	out := capture(p.t, command)
	report, _ := os.ReadFile(p.path("report.txt")) // there is none unless the tests ran
	return out, string(report)
}

func TestTestCloudAsksPassesAndLeavesOnlyWhatWasThere(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	t.Cleanup(func() { clear(c.called) }) // the clean-up's calls are not fnwatch's
	c.create("fnwatch-test-of-my-own", source("A"))
	p, onAWS := c.project(nil), []string{"-account", account, "-region", "us-east-1", "-role", role}

	out, _ := testCloud(p, "\n", onAWS...)
	contains(t, out.String(), "Go ahead?", "nothing was created")
	equal(t, "calls before the answer", len(c.take()), 0)

	out, _ = testCloud(p, "y\n", "-account", "111111111111", "-region", "us-east-1", "-role", role)
	contains(t, out.String(), "nothing was created: the credentials belong to account "+account)
	out, report := testCloud(p, "y\n", append(onAWS, "-skip", ".")...)
	contains(t, out.stderr+report, "no test ran", "left out with -skip: .")

	for _, args := range [][]string{onAWS, {"-project", "local", "-region", "us-central1"}} {
		out, report := testCloud(p, "y\n", args...)
		if out.code != 0 {
			t.Fatalf("%s\n%s", out, report)
		}
		contains(t, report, "a custom endpoint", "pass TestConformanceOnARealCloud/", "pass TestTheFivePromisesOnARealCloud/no_surprises",
			": only the local cloud can be made to do this")
		lacks(t, report, "nothing here can run")
		contains(t, out.stdout, `make test-cloud ARGS="`+strings.Join(args[:4], " ")+" -clean fnwatch-test-")
	}
	lacks(t, string(c.fetch("GET", c.URL()+"/storage/v1/b/run-sources-local-us-central1/o", "")), "fnwatch-test-")
	left, err := c.lambda.ListFunctions(t.Context(), &lambda.ListFunctionsInput{})
	check(t, err)
	equal(t, "Lambda functions left", len(left.Functions), 1)
	for _, generation := range []int{1, 2} {
		lacks(t, string(c.fetch("GET", strings.TrimSuffix(c.googleURL(generation, ""), "/"), "")), "fnwatch-test-")
	}
}

// Ctrl-C ends the tee in `make test-cloud | tee log` too.
func TestTestCloudCleansUpWhenNobodyReadsItsOutput(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	t.Cleanup(func() { clear(c.called) })
	command := testCloudCommand(c.project(nil), "-yes", "-account", account, "-region", "us-east-1", "-role", role, "-skip", "Conformance")
	stdout, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.HasPrefix(lines.Text(), "pass "); {
		t.Log(lines.Text())
	}
	check(t, stdout.Close())
	check(t, command.Wait())
	left, err := c.lambda.ListFunctions(t.Context(), &lambda.ListFunctionsInput{})
	check(t, err)
	equal(t, "functions left", len(left.Functions), 0)
}

// beyondMoto matches the cases that need revision ids, or a function that really runs.
const beyondMoto = "OnARealCloud/Lambda/(an_update_stays|a_stale_plan|aliases_move|calls_are)|OnARealCloud/the_new_code"

func TestTestCloudPassesAsFarAsMotoGoes(t *testing.T) {
	m := newMoto(t)
	m.serveDownloads()
	out, report := testCloud(m.project(nil), "y\n", "-account", m.account, "-region", "us-east-1", "-role", m.role, "-skip", beyondMoto)
	if out.code != 0 {
		t.Fatalf("%s\n%s", out, report)
	}
	contains(t, report, "pass TestTheFivePromisesOnARealCloud/no_surprises")
	lacks(t, m.aws("lambda", "list-functions"), "fnwatch-test-")
}
