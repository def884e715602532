package config

import (
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
)

// relateCommands tells each command recipe its stage, and what other commands
// write where it builds.
func relateCommands(c *Config) {
	for i := range c.Functions {
		fn := &c.Functions[i]
		command, ok := fn.Build.Recipe.(builder.Command)
		if !ok {
			continue
		}
		command.Stage = c.Stage
		fn.Build.Recipe = command
		if fn.output() == "" || len(fn.Build.Inputs) > 0 {
			continue
		}
		// All of src counts as its input, so two in one folder would set each other off.
		for k := range c.Functions {
			if other := c.Functions[k].output(); other != "" && other != fn.output() && within(fn.Build.Src, other) {
				fn.Build.Omit = append(fn.Build.Omit, other)
			}
		}
	}
}

// output is where fn's command writes, unless that is the source itself.
func (fn *Function) output() string {
	if command, ok := fn.Build.Recipe.(builder.Command); ok && command.Output != "" && !within(command.Output, fn.Build.Src) {
		return command.Output
	}
	return ""
}

// Reads reports whether fn is built from what producer's command writes.
func (fn *Function) Reads(producer *Function) bool {
	output := producer.output()
	if output == "" || output == fn.output() {
		return false
	}
	overlaps := func(path string) bool { return within(path, output) || within(output, path) }
	shipsOutput := fn.output() == "" && overlaps(fn.Build.Src)
	return within(output, fn.Build.Src) || shipsOutput ||
		slices.ContainsFunc(fn.Build.Inputs, overlaps) ||
		slices.ContainsFunc(fn.Build.Include, func(in builder.Include) bool { return overlaps(in.From) })
}

// Feeds reports whether any function reads what fn's command writes.
func (c *Config) Feeds(fn Function) bool {
	return fn.output() != "" && slices.ContainsFunc(c.Functions, func(other Function) bool { return other.Reads(&fn) })
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
