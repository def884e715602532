// Package lazy keeps what few commands use from slowing the start of all.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles expr at its first use. Every package-level pattern is declared with it.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
