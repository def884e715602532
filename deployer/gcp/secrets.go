package gcp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
)

// secret refers to a version in Secret Manager. It never holds the value.
type secret struct{ project, name, version string }

// parseSecret reads NAME, NAME:VERSION, or either with projects/P/secrets/ in front.
func parseSecret(text, project string) secret {
	name, version, _ := strings.Cut(strings.Replace(text, "/versions/", ":", 1), ":")
	if owner, short, ok := strings.Cut(name, "/secrets/"); ok {
		project, name = strings.TrimPrefix(owner, "projects/"), short
	}
	return secret{project, name, cmp.Or(version, "latest")}
}

func (s secret) String() string {
	if s == (secret{}) {
		return ""
	}
	return s.name + ":" + s.version
}

// project is the function's own. Its number is empty until it has been built.
type project struct{ id, number string }

// projectOf returns the project in a resource's name.
func projectOf(name string) string {
	project, _, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
	return project
}

func isNumber(project string) bool { return strings.Trim(project, "0123456789") == "" }

// equal allows for Google answering with a project's number when given its ID. Only
// the function's own is known by both.
func (s secret) equal(other secret, own project) bool {
	isOwn := func(project string) bool { return project == own.id || project == own.number }
	mayBeSame := isNumber(s.project) != isNumber(other.project) &&
		(own.number == "" || !isNumber(own.number) || isOwn(s.project) == isOwn(other.project))
	return (s.project == other.project || mayBeSame) && s.name == other.name && s.version == other.version
}

func (c *comparison) applySecrets(want deployer.Env, own project) {
	merged := map[string]secret{}
	maps.Copy(merged, c.merged.secrets)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		have := merged[key]
		var goal secret
		if text := want[key]; text != nil && *text != "" {
			goal = parseSecret(*text, own.id)
		}
		c.diff.Declare(secretsField.key+"."+key, goal.String())
		if have.equal(goal, own) {
			continue
		}
		c.diff.Add(secretsField.key+"."+key, have.String(), goal.String())
		if merged[key] = goal; goal == (secret{}) {
			delete(merged, key)
		}
	}
	if !maps.Equal(merged, c.merged.secrets) {
		c.merged.secrets = merged
		c.fields = append(c.fields, secretsField)
	}
}
