package python

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// localProject is a folder in the requirements that has a pyproject.toml.
type localProject struct {
	project
	dir string
}

// sourceCheck follows the dependencies of the local packages in requirements.
type sourceCheck struct {
	*build
	reqs     *requirements
	paths    []string                // of all the local packages
	projects map[string]localProject // by name
	archives []string                // the names of those that are files
	followed map[string]bool
}

// checkSources refuses a local package that takes a dependency from
// tool.uv.sources, unless reqs lists that too. Neither pip nor the copy that uv
// is given follows the table, so a stranger's package of that name would ship.
func (b *build) checkSources(reqs *requirements) error {
	c := sourceCheck{build: b, reqs: reqs, projects: map[string]localProject{}, followed: map[string]bool{}}
	var wanted []string
	for _, f := range reqs.files {
		for _, l := range f.lines {
			if l.local == "" || l.links {
				continue
			}
			c.paths = append(c.paths, l.local)
			if archive().MatchString(l.local) {
				name, _, _ := strings.Cut(filepath.Base(l.local), "-")
				c.archives = append(c.archives, canonical(name))
			} else if path := filepath.Join(l.local, "pyproject.toml"); b.inputs.Probe(path) {
				p, err := b.parseProject(path)
				if err != nil {
					return err
				}
				c.projects[canonical(p.Project.Name)] = localProject{p, l.local}
				wanted = append(wanted, p.Project.Name+l.after)
			}
		}
	}
	for _, requirement := range wanted {
		if err := c.follow(requirement); err != nil {
			return err
		}
	}
	return nil
}

// follow checks what a requirement pulls in, if it is for a local project.
func (c sourceCheck) follow(requirement string) error {
	name, extras, _ := splitRequirement(requirement)
	p, local := c.projects[name]
	if !local || c.followed[requirement] {
		return nil
	}
	c.followed[requirement] = true
	sources := c.sourcesOf(p)
	for _, dependency := range p.dependencies(extras) {
		name, _, location := splitRequirement(dependency)
		if source, ok := sources[name]; ok && !c.listed(name, source) {
			return c.refuse(p, name, source)
		}
		if strings.HasPrefix(location, "file:") {
			path, _ := localPath(p.dir, location)
			c.reqs.indirect = append(c.reqs.indirect, path)
		}
		if err := c.follow(dependency); err != nil {
			return err
		}
	}
	return nil
}

// sourcesOf returns the names in the tool.uv.sources of a project and of its
// workspace, each with its path, or "" for a source of another kind.
func (c sourceCheck) sourcesOf(p localProject) map[string]string {
	sources := map[string]string{}
	for dir := range recipe.Upward(filepath.Dir(p.dir)) {
		if path := filepath.Join(dir, "pyproject.toml"); c.inputs.Probe(path) {
			if root, err := c.parseProject(path); err == nil && root.Tool.UV.Workspace != nil {
				sources = root.sourcePaths(dir)
			}
			break
		}
	}
	maps.Copy(sources, p.sourcePaths(p.dir))
	return sources
}

func (c sourceCheck) listed(name, path string) bool {
	_, isProject := c.projects[name]
	return isProject || slices.Contains(c.paths, path) || slices.Contains(c.archives, name) || slices.Contains(c.reqs.named, name)
}

func (c sourceCheck) refuse(p localProject, name, path string) error {
	line := "its folder, its URL, or its name and index"
	if rel, err := filepath.Rel(c.reqs.dir, path); path != "" && err == nil {
		if line = filepath.ToSlash(rel); filepath.IsLocal(rel) {
			line = "./" + line
		}
	}
	return fmt.Errorf("%s takes %s from tool.uv.sources, which applies only through a uv.lock, so it would be sought on the index; add %s to %s",
		c.Show(p.dir), name, line, c.Show(c.reqs.files[0].path))
}

// splitRequirement returns the parts of "name[extras] @ location", or of one with a version.
func splitRequirement(text string) (name string, extras []string, location string) {
	match := named().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return "", nil, ""
	}
	for extra := range strings.SplitSeq(strings.Trim(match[2], "[]"), ",") {
		extras = append(extras, canonical(strings.TrimSpace(extra)))
	}
	if strings.HasPrefix(match[3], "@") {
		location = located().FindStringSubmatch(strings.TrimSpace(text)[len(match[0]):])[1]
	}
	return canonical(match[1]), extras, location
}
