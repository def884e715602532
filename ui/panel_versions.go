package ui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// releaseLines is the Versions view. It ends with a line for each alias, and then
// one for each version.
func (f *function) releaseLines() []string {
	r := f.last
	return facts(
		fact("id", text.Line(r.ID)),
		fact("url", text.Line(r.URL)),
		fact("local", shortDigest(r.Digest)),
		fact(r.deployedLabel(), shortDigest(r.DeployedDigest)),
		fact("by", r.Record.words()),
		fact("aliases", r.aliasLines()...),
		fact("versions", r.versionLines()...),
	)
}

// browseVersions zooms the Versions view, with the cursor on the newest version.
func (m *model) browseVersions(f *function) tea.Cmd {
	m.show(versionsView)
	m.zoomed = true
	m.scrollDetail(len(f.releaseLines()) - len(f.last.Versions))
	return nil
}

// selectedVersion is the version that the keys act on, or empty for the function
// itself. On an alias's line it is the version that gets most of its traffic.
func (m *model) selectedVersion() string {
	if !m.inside(versionsView) {
		return ""
	}
	f := m.list.selected
	aliases, versions := f.last.aliasNames(), f.last.Versions
	switch i := m.versions.Cursor() - (len(f.releaseLines()) - len(versions)); {
	case i >= len(versions):
	case i >= 0:
		return versions[i].Version
	case i >= -len(aliases):
		if targets := f.last.Aliases[aliases[len(aliases)+i]].Targets; len(targets) > 0 {
			return targets[0].Version
		}
	}
	return ""
}

// chooseForVersion offers what can be done with the selected version.
func (m *model) chooseForVersion(f *function, version string) {
	m.dialog = &dialog{
		question: text.Line("Version " + version + " of " + f.key),
		choices: []choice{
			{"i", "i  invoke it"}, {"e", "e  invoke it with another event"}, {"d", "d  compare it with your source"},
			{"a", "a  point an alias at it"}, {"c", "c  copy its ARN or name"},
		},
		shortcuts: true,
		accept: func(key string) tea.Cmd {
			m.dialog = nil
			return m.act(key)
		},
	}
}

// compare shows what has changed since the selected version or, with none, what a push would change.
func (m *model) compare(f *function) tea.Cmd {
	version := m.selectedVersion()
	if version == "" {
		m.show(diffView)
		return nil
	}
	return m.withExtra(func() tea.Cmd {
		return m.fetchPage(text.Line(f.key+": from version "+version+" to your source"), func(ctx context.Context) []string {
			r, err := m.extra.Compare(ctx, f.key, version)
			if err != nil {
				return failureLines(err)
			}
			if lines := comparisonLines(r); len(lines) > 0 {
				return lines
			}
			return []string{"The files are the same."}
		})
	})
}
