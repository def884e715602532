// Package lazy keeps the emulator from slowing the start of commands that never use it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles expr at its first use. It is for long counted repeats and
// Unicode classes, which are slow to compile.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
