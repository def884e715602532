package importer

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles expr when it is first used. Only init needs these, and every
// command would otherwise pay for them as it starts.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
