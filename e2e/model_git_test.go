package e2e_test

import (
	"context"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/internal/git"
)

// gitAnswers asks the real git each question once for each state of a checkout. The models'
// checkouts have few states, and to start git costs more than the rest of a command.
type gitAnswers struct{ known sync.Map }

// in returns git for a checkout. The state must differ wherever git's answers might.
func (g *gitAnswers) in(state string) git.Program {
	return func(ctx context.Context, dir string, args ...string) (string, bool) {
		if ctx.Err() != nil {
			return "", false
		}
		ask, _ := g.known.LoadOrStore(state+"\x00"+strings.Join(args, "\x00"), sync.OnceValues(func() (string, bool) {
			return git.Installed(context.WithoutCancel(ctx), dir, args...)
		}))
		return ask.(func() (string, bool))()
	}
}
