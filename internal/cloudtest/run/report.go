package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/cloudtest"
)

// result is how one test ended.
type result struct{ outcome, test, output string }

// collect reads the output of `go test -json`, and prints each test as it ends.
func collect(events io.Reader) ([]result, error) {
	var results []result
	output := map[string]string{}
	for decoder := json.NewDecoder(events); ; {
		var e struct{ Action, Package, Test, Output string }
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return results, nil
		} else if err != nil {
			return results, err
		}
		switch e.Action {
		case "build-output":
			fmt.Print(e.Output)
		case "output":
			output[e.Package+e.Test] += e.Output
		case "pass", "fail", "skip":
			// A whole package counts only when it fails, which may be before any test.
			if name := cmp.Or(e.Test, e.Package); strings.Contains(e.Test, "/") || e.Action == "fail" {
				fmt.Println(e.Action, name)
				results = append(results, result{e.Action, name, output[e.Package+e.Test]})
			}
		}
	}
}

func (o options) writeReport(results []result, failure error) error {
	return os.WriteFile(o.report, []byte(withoutSecrets(o.describe(results, failure), o.Target)), 0o644)
}

// skipReason matches what a test said as it skipped itself.
var skipReason = regexp.MustCompile(`_test\.go:\d+(: .*)\n`)

func (o options) describe(results []result, failure error) string {
	cloud, endpoint := "AWS", os.Getenv("AWS_ENDPOINT_URL")
	if o.Project != "" {
		cloud, endpoint = "Google Cloud", os.Getenv("FNWATCH_GCP_ENDPOINT")
	}
	if endpoint != "" {
		cloud = "a custom endpoint that stands in for " + cloud
	}
	commit, _ := exec.Command("git", "describe", "--always", "--dirty").Output() // empty outside a clone
	var text strings.Builder
	fmt.Fprintf(&text, "fnwatch %s against %s, in %s\n%s, %s on %s/%s\n\n", strings.TrimSpace(string(commit)), cloud, o.Region,
		time.Now().UTC().Format(time.RFC3339), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if o.skip != "" {
		fmt.Fprintf(&text, "left out with -skip: %s\n", o.skip)
	}
	for _, r := range results {
		if said := skipReason.FindStringSubmatch(r.output); said != nil && r.outcome == "skip" {
			r.test += said[1]
		}
		fmt.Fprintln(&text, r.outcome, r.test)
	}
	if failure != nil {
		fmt.Fprintf(&text, "\n%v\n", failure)
	}
	for _, r := range results {
		if r.outcome == "fail" {
			fmt.Fprintf(&text, "\n%s", r.output)
		}
	}
	return text.String()
}

var (
	secretVariable = regexp.MustCompile(`(?i)key|secret|token|password|credential`)
	// identifying matches a URL's query, an IAM or STS principal, an email address, an
	// access key id, an OAuth token, and an account or project number.
	identifying = regexp.MustCompile(`\?[\w%-]+=\S+|arn:[\w-]+:(iam|sts)::\S+|[\w.+-]+@[\w.-]+|\b(AKIA|ASIA)\w{16}\b|ya29\.\S+|\b\d{10,13}\b`)
)

// withoutSecrets masks credentials, and what would tell whose cloud it was.
func withoutSecrets(text string, target cloudtest.Target) string {
	// No real project's id is shorter, and the local cloud's is an ordinary word.
	const mask, shortestSecret, shortestProject = "****", 8, 6
	home, _ := os.UserHomeDir()
	private := []string{target.Role}
	if len(target.Project) >= shortestProject {
		private = append(private, target.Project)
	}
	if len(home) > 1 {
		private = append(private, home)
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretVariable.MatchString(name) && len(value) >= shortestSecret {
			private = append(private, value)
		}
	}
	for _, value := range private {
		if value != "" {
			text = strings.ReplaceAll(text, value, mask)
		}
	}
	return identifying.ReplaceAllString(text, mask)
}
