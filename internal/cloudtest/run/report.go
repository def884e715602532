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
		case "output", "build-output":
			output[e.Test] += e.Output
		case "pass", "fail", "skip":
			// A whole package counts only when it fails, which may be before any test.
			if name := cmp.Or(e.Test, e.Package); strings.Contains(e.Test, "/") || e.Action == "fail" {
				fmt.Println(e.Action, name)
				results = append(results, result{e.Action, name, output[e.Test]})
			}
		}
	}
}

func report(target cloudtest.Target, results []result, failure error) string {
	cloud, endpoint := "AWS", os.Getenv("AWS_ENDPOINT_URL")
	if target.Project != "" {
		cloud, endpoint = "Google Cloud", os.Getenv("FNWATCH_GCP_ENDPOINT")
	}
	if endpoint != "" {
		cloud = "a custom endpoint that stands in for " + cloud
	}
	commit, _ := exec.Command("git", "describe", "--always", "--dirty").Output() // empty outside a clone
	var text strings.Builder
	fmt.Fprintf(&text, "fnwatch %s against %s, in %s\n%s, %s on %s/%s\n\n", strings.TrimSpace(string(commit)), cloud, target.Region,
		time.Now().UTC().Format(time.RFC3339), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, r := range results {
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
	const mask, shortestSecret = "****", 8
	home, _ := os.UserHomeDir()
	private := []string{target.Role, target.Project}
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
