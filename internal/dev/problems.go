package dev

import (
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// A problem is a standing fault that is no one function's.
type problem int

const (
	configProblem problem = iota
	gitProblem
	problemKinds
)

// problems shows the standing problems in the session.
type problems struct {
	out   *report.Stream
	mu    sync.Mutex
	texts [problemKinds]string
}

// set replaces one kind of problem. An empty text ends it.
func (p *problems) set(kind problem, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.texts[kind] = text
	standing := slices.DeleteFunc(slices.Clone(p.texts[:]), func(text string) bool { return text == "" })
	p.out.Announce(func(s *ui.Session) { s.Problem = strings.Join(standing, "\n") })
}

func (p *problems) get(kind problem) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.texts[kind]
}
