package config

import (
	"path/filepath"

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

// Feeds reports whether fn's command writes where another function ships from.
func (c *Config) Feeds(fn Function) bool {
	output := fn.output()
	for i := 0; output != "" && i < len(c.Functions); i++ {
		other := &c.Functions[i]
		if other.Key == fn.Key {
			continue
		}
		if other.output() == "" && (within(other.Build.Src, output) || within(output, other.Build.Src)) {
			return true
		}
		for _, include := range other.Build.Include {
			if within(include.From, output) || within(output, include.From) {
				return true
			}
		}
	}
	return false
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
