package node

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// shownErrors is as many as fit on a screen; one cause often makes hundreds.
const shownErrors = 10

// failure reports esbuild's errors as compilers do, one a line.
func (b *build) failure(messages []api.Message) error {
	lines := []string{"bundling failed:"}
	for _, message := range messages[:min(len(messages), shownErrors)] {
		lines = append(lines, b.describe(message)+advice(message.Text))
	}
	if more := len(messages) - shownErrors; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (b *build) describe(message api.Message) string {
	at := message.Location
	if at == nil {
		return message.Text
	}
	return fmt.Sprintf("%s:%d:%d: %s", b.Show(recipe.Resolve(b.src, at.File)), at.Line, at.Column+1, message.Text)
}

// advice gives the fix in fnwatch's terms, where esbuild's notes name its flags.
func advice(text string) string {
	quoted, unresolved := strings.CutPrefix(text, "Could not resolve ")
	specifier, _ := strconv.Unquote(quoted)
	switch {
	case unresolved && script.PackageName(specifier) != "":
		return `; install the project's dependencies, or list it under "external" if the runtime or a layer has it`
	case strings.HasPrefix(text, `No loader is configured for ".node"`):
		return `; a native addon cannot be bundled, so put it in a package and list that under "external"`
	case strings.HasPrefix(text, "No loader is configured"):
		return `; say how to import it under "loader", as text for its content or as file for its path`
	case strings.HasPrefix(text, `Top-level await is currently not supported with the "cjs"`):
		return `; set "format: esm"`
	}
	return ""
}
