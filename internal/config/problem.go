package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// maxProblems is how many are spelled out. More than this is the wrong file.
const maxProblems = 100

// problems collects what is wrong with one file.
type problems struct {
	file string
	list []problem
	// blamed holds each node to one problem, so that a mistake in the defaults is
	// not repeated for every function, nor followed by its consequences.
	blamed map[*yamlfile.Node]bool
}

type problem struct {
	line    int
	message string
}

func (p *problems) add(at *yamlfile.Node, format string, args ...any) {
	if p.blamed[at] {
		return
	}
	p.blamed[at] = true
	if !p.full() {
		p.list = append(p.list, problem{at.Line, fmt.Sprintf(format, args...)})
	}
}

func (p *problems) full() bool { return len(p.list) == maxProblems }

// err returns the problems in the order of the file, one a line, or nil.
func (p *problems) err() error {
	slices.SortStableFunc(p.list, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, problem := range p.list {
		errs = append(errs, fmt.Errorf("%s:%d: %s", p.file, problem.line, problem.message))
	}
	if more := len(p.blamed) - len(p.list); more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more", p.file, more))
	}
	return errors.Join(errs...)
}

// spelledOutBonus, on a scale of 0 to 1, makes "environment" nearest to "env".
const spelledOutBonus = 0.25

// nearest returns the candidate that is most like word.
func nearest(word string, candidates []string) string {
	word = strings.ToLower(fmt.Sprintf("%.64s", word))
	costs := levenshtein.NewParams().SubCost(2) // keeps swapped letters close
	best, bestScore := "", math.Inf(-1)
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		score := levenshtein.Match(word, lower, costs)
		if strings.HasPrefix(word, lower) {
			score += spelledOutBonus
		}
		if score > bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}
