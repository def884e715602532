// Package cloudtest tells tests which real cloud `make test-cloud` has pointed them at.
// Only tests and the program in ./run import it.
package cloudtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"testing"
)

// Variable holds a [Target] as JSON. The program in ./run sets it once the user has agreed.
const Variable = "FNWATCH_TEST_CLOUD"

// Target is the AWS account or the Google project that the user named.
type Target struct {
	Account, Role string // on AWS
	Project       string // on Google
	Region        string
	// Prefix starts the name of every function that the tests may create. It is random,
	// and whatever has it is deleted afterwards.
	Prefix string
}

// Get returns the target, or skips the test if there is none.
func Get(t testing.TB) Target {
	t.Helper()
	text := os.Getenv(Variable)
	if text == "" {
		t.Skip("`make test-cloud` runs this test")
	}
	var target Target
	if err := json.Unmarshal([]byte(text), &target); err != nil || target.Prefix == "" {
		t.Fatalf("%s is for `make test-cloud` to set (%v)", Variable, err)
	}
	return target
}

// Function returns the name for a test's own function.
func (target Target) Function(t testing.TB) string {
	sum := sha256.Sum256([]byte(t.Name()))
	return fmt.Sprintf("%s%x", target.Prefix, sum[:4])
}
