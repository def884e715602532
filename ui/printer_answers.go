package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// Response prints a function's answer. In text stdout gets the body alone, so
// that it can be piped.
func (p *Printer) Response(r Response) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(r, indented)
		return
	}
	p.print(p.stdout, blockLines(r.Body)...)
	p.remark(r)
}

// RawResponse is Response with the body byte for byte, which no terminal should get.
func (p *Printer) RawResponse(r Response) {
	defer p.finish()()
	p.write(p.stdout, r.Body)
	p.remark(r)
}

func (p *Printer) remark(r Response) {
	if r.Error != "" || p.opts.Verbose {
		p.print(p.stderr, about(r.Function, r.headline()))
	}
}

// Checks prints the findings of doctor.
func (p *Printer) Checks(checks []Check) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(map[string][]Check{"checks": append([]Check{}, checks...)}, indented)
		return
	}
	var rows [][]string
	for _, check := range checks {
		mark := check.Level.style().Paint(string(check.Level))
		if check.Level == Info {
			mark = text.Green.Paint("ok")
		}
		subject := text.Bold.Paint(text.Line(check.Subject))
		for line := range strings.SplitSeq(text.Block(check.Message), "\n") {
			rows = append(rows, []string{mark, subject, line})
			mark, subject = "", ""
		}
	}
	p.print(p.stdout, text.Columns(rows)...)
}

// Fail prints the error that ends a command. Its JSON is one line, as it may end a stream.
func (p *Printer) Fail(err error) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(map[string]string{"error": err.Error()}, oneLine)
		return
	}
	p.print(p.stderr, text.Red.Paint("error:")+" "+text.Block(err.Error()))
}

// Env prints variables for a POSIX shell to evaluate.
func (p *Printer) Env(env map[string]string) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(map[string]map[string]string{"env": env}, oneLine)
		return
	}
	// One write, so that a reader that sees the first line has them all.
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		b.WriteString("export " + name + "='" + strings.ReplaceAll(env[name], "'", `'\''`) + "'\n")
	}
	p.write(p.stdout, b.String())
}

// Terraform prints a package as the flat map that Terraform's external data source reads.
func (p *Printer) Terraform(path, base64sha256, md5, digest, object string) {
	defer p.finish()()
	p.printJSON(map[string]string{
		"path":         path,
		"base64sha256": base64sha256,
		"md5":          md5,
		"digest":       digest,
		"object":       object,
	}, indented)
}

// Initialised prints the files that init wrote, and what it has to add.
func (p *Printer) Initialised(written, notes []string) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(map[string][]string{
			"written": append([]string{}, written...),
			"notes":   append([]string{}, notes...),
		}, indented)
		return
	}
	for _, path := range written {
		p.print(p.stdout, text.Green.Paint("wrote")+" "+text.Line(path))
	}
	for _, note := range notes {
		p.print(p.stderr, blockLines(note)...)
	}
}

// Version prints the version of fnwatch. The commit may be empty.
func (p *Printer) Version(version, commit string) {
	defer p.finish()()
	if p.opts.JSON {
		p.printJSON(map[string]string{"version": version, "commit": commit}, indented)
		return
	}
	p.print(p.stdout, text.Line(text.Join(" ", "fnwatch", version, bracketed(commit))))
}
