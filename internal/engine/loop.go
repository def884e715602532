package engine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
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

// observe takes in a finished build, and fails it if it is time to pause.
func (l *loopDetector) observe(j *job, artifact *builder.Artifact) error {
	// Only a command can write there; during any other build, it was the user.
	if _, isCommand := j.fn.Build.Recipe.(builder.Command); !isCommand || len(artifact.Rewrote) == 0 {
		*l = loopDetector{}
		return nil
	}
	l.files, l.rounds = artifact.Rewrote, l.rounds+1
	l.contents, l.stillSince = l.read(), time.Now()
	if !l.paused() {
		return nil
	}
	return fmt.Errorf("paused until your next save, since every build changes its own input %s; write that file elsewhere, or list the real inputs under inputs",
		strings.Join(relative(j.cfg.Dir, l.files), ", "))
}

// absorbs reports whether o is only the echo of the build that caused the pause.
func (l *loopDetector) absorbs(o order) bool {
	echo := !o.rescan && !slices.ContainsFunc(o.changed, func(path string) bool { return !slices.Contains(l.files, path) })
	return l.paused() && echo && l.read() == l.contents
}

// wait says how much longer the suspect files must lie still before the next build.
func (l *loopDetector) wait(o order) time.Duration {
	if l.rounds == 0 || l.paused() || o.manual {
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
