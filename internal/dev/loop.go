package dev

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

const (
	// maxRewrites is how many builds in a row may change their inputs.
	maxRewrites = 3
	// loopQuiet is the pause before a suspected build. Someone who saves as they
	// type does so then too, and so is not taken for a loop.
	loopQuiet = time.Second
)

// loopDetector stops a command that changes its own inputs, such as by writing a
// timestamp, from being built and deployed for ever.
type loopDetector struct {
	files  []string // the inputs that changed during the last build
	rounds int
	// contents is what those files held when the last build ended, at stillSince.
	stillSince time.Time
	contents   [sha256.Size]byte
}

func (l *loopDetector) paused() bool { return l.rounds >= maxRewrites }

// rewrittenBy lists the inputs that fn's build wrote to. Only a command can; during
// any other build, it was the user.
func rewrittenBy(fn config.Function, artifact *builder.Artifact) []string {
	if _, isCommand := fn.Build.Recipe.(builder.Command); isCommand {
		return artifact.Rewrote
	}
	return nil
}

// observe takes in the inputs that a build rewrote, and fails it if it is time to pause.
func (l *loopDetector) observe(dir string, rewrote []string) error {
	if len(rewrote) == 0 {
		*l = loopDetector{}
		return nil
	}
	l.files, l.rounds = rewrote, l.rounds+1
	l.contents, l.stillSince = l.read(), time.Now()
	if !l.paused() {
		return nil
	}
	return fmt.Errorf("paused until your next save, since every build changes its own input %s; write that file elsewhere, or list the real inputs under inputs",
		strings.Join(relative(dir, l.files), ", "))
}

// absorbs reports whether the function is paused, and w is no save of the user's.
func (l *loopDetector) absorbs(w work) bool {
	if !l.paused() {
		return false
	}
	echo := !w.rescan && !slices.ContainsFunc(w.changed, func(path string) bool { return !slices.Contains(l.files, path) })
	return !w.pushes() || (echo && l.read() == l.contents)
}

// wait says how much longer the suspect files must lie still before the next build.
func (l *loopDetector) wait() time.Duration {
	if l.rounds == 0 || l.paused() {
		return 0
	}
	if now := l.read(); now != l.contents {
		// They changed with no build running, so it is the user who writes them.
		*l = loopDetector{}
		return 0
	}
	return max(0, loopQuiet-time.Since(l.stillSince))
}

func (l *loopDetector) read() [sha256.Size]byte {
	sum := sha256.New()
	for _, path := range l.files {
		content, _ := os.ReadFile(path) // a missing file reads as empty
		sum.Write(content)
	}
	return [sha256.Size]byte(sum.Sum(nil))
}
