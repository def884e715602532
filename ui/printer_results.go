package ui

import (
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/size"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// Results prints the end of a command that changes functions.
func (p *Printer) Results(results []Result) {
	p.report(results, func(r Result) []string {
		details := p.pushDetails(r)
		if p.opts.Verbose {
			details = append(details, facts(fact("digest", text.Line(r.Digest)), fact("id", text.Line(r.ID)))...)
		}
		return entry(r, r.pushHeadline(), details)
	})
}

// Diff prints what a push would do. A patch is not indented, so that it can be applied.
func (p *Printer) Diff(results []Result) {
	p.report(results, func(r Result) []string {
		details := slices.Concat(blockLines(r.Reason), r.differences(wholeList), r.stepLines())
		return append(entry(r, r.verdict(string(r.Outcome)), details), r.patchLines()...)
	})
}

// Status prints each function's code, versions and aliases.
func (p *Printer) Status(results []Result) {
	p.report(results, func(r Result) []string {
		lastPush := ""
		if r.LastPush != nil {
			lastPush = r.LastPush.Time.Local().Format(dateAndTime) + ", took " + milliseconds(r.LastPush.Milliseconds)
		}
		moving := 0 // the aliases that are no tags, all of which are shown
		for _, alias := range r.Aliases {
			if !alias.Tag {
				moving++
			}
		}
		return entry(r, r.verdict(r.Outcome.state()), slices.Concat(
			blockLines(r.Reason),
			r.differences(p.limit()),
			facts(
				fact("function", text.Line(text.Join(" ", r.Provider, r.Name))),
				fact("local", shortDigest(r.Digest)),
				fact(r.deployedLabel(), shortDigest(r.DeployedDigest)),
				fact("deployed by", r.Record.words()),
				fact("versions", cut(r.versionLines(), p.limit())...),
				fact("aliases", cut(r.aliasLines(), max(p.limit(), moving))...),
				fact("url", text.Line(r.URL)),
				fact("last push", lastPush),
			),
		))
	})
}

// Builds prints the packages that were built, with their files if those are listed.
func (p *Printer) Builds(results []Result) {
	p.report(results, func(r Result) []string {
		zipped := ""
		if r.Zip != "" {
			zipped = bracketed(size.Format(r.ZipSize))
		}
		shipped := make([]string, len(r.Shipped))
		for i, path := range r.Shipped {
			shipped[i] = text.Line(path)
		}
		leftOut := make([]string, len(r.LeftOut))
		for i, left := range r.LeftOut {
			leftOut[i] = text.Line(left.Path) + " " + text.Faint.Paint(bracketed(text.Line(left.Rule)))
		}
		return entry(r, text.Join(" ", r.verdict(string(r.Outcome)), text.Line(r.Zip), zipped), slices.Concat(
			blockLines(r.Reason),
			r.differences(wholeList),
			facts(
				fact("digest", text.Line(r.Digest)),
				fact("layer", text.Line(r.LayerZip)),
				fact("shipped", shipped...),
				fact("left out", leftOut...),
			),
		))
	})
}

// report prints results in the order of their keys: as JSON, or as describe has it.
func (p *Printer) report(results []Result, describe func(Result) []string) {
	defer p.finish()()
	sorted := append([]Result{}, results...)
	slices.SortStableFunc(sorted, func(a, b Result) int { return strings.Compare(a.Function, b.Function) })
	if p.opts.JSON {
		p.printJSON(map[string][]Result{"functions": sorted}, indented)
		return
	}
	for _, r := range sorted {
		p.print(p.stdout, describe(r)...)
		p.complain(r, r.Warnings)
	}
}

func (r Result) pushHeadline() string {
	headline := r.headline(string(r.Outcome))
	// Otherwise the last push is an earlier one.
	if newCode := r.Outcome == Updated && slices.Contains(r.Changes, ChangeCode); r.LastPush != nil && (r.Outcome == Created || newCode) {
		headline += dot + milliseconds(r.LastPush.Milliseconds)
	}
	return headline
}

func (p *Printer) pushDetails(r Result) []string {
	details := slices.Concat(blockLines(r.Reason), r.differences(p.limit()), r.gateLines(), r.prunedLines(p.limit()))
	if r.Outcome == Created {
		details = append(details, blockLines(r.URL)...)
	}
	return details
}

func entry(r Result, headline string, details []string) []string {
	return append([]string{about(r.Function, headline)}, text.Indent("  ", details)...)
}

// fact is the rows of a label and its values. Without values it has none.
func fact(label string, values ...string) [][]string {
	var rows [][]string
	for _, value := range values {
		if value != "" {
			rows = append(rows, []string{text.Faint.Paint(label), value})
			label = ""
		}
	}
	return rows
}

func facts(rows ...[][]string) []string {
	return text.Columns(slices.Concat(rows...))
}
