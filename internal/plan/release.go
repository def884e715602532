package plan

import "github.com/fnwatch/fnwatch/deployer"

// release plans the version, and the moves of the aliases to it.
func (d *decision) release(want deployer.Want, steps deployer.Steps) {
	version := d.Releases.Current
	switch {
	case steps.Publish:
		d.add(MakeVersion{})
		version = NewVersion
	case steps.Deploys():
		version = NewVersion
	case version == "":
		d.add(Retry{"the cloud lists no version that holds the deployed code"})
		version = NewVersion
	}
	names := steps.Move
	if steps.Tag {
		names = append(names, want.Tag)
	}
	for _, name := range names {
		alias, history := d.Alias(name)
		history.Tag = name == want.Tag
		d.add(Move{From: alias, Move: d.Releases.Point(alias, history, version)})
	}
}
