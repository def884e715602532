package python

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// requirements is a requirements file with those that it includes. Only what
// leads to this disk is interpreted; the rest is passed on to the installer.
type requirements struct {
	// dir is where the installer runs, and so where relative packages lie.
	dir   string
	files []*file // the first includes the others

	// locked says that the list is complete, and needs no resolving.
	locked bool
	// wanted counts the lines that ask for something to be installed.
	wanted int
	// unbuilt says that some of them name source, not a wheel.
	unbuilt bool

	named     []string // the packages asked for by name
	pinned    []string
	variables []string // NAME=value, for each ${NAME}

	stores stores
	// indirect are the paths that local packages depend on by a file: URL.
	indirect []string
}

type file struct {
	constraints bool
	path        string
	lines       []line
}

// line is text, or text around a reference.
type line struct {
	before, after string

	include *file
	// local is a package: a folder or an archive. With links, it is instead a
	// place to look for packages.
	local string
	links bool
}

func (r *requirements) empty() bool { return r.wanted == 0 }

// unpinned returns those among names that may resolve to another version.
func (r *requirements) unpinned(names []string) []string {
	if r.locked {
		return nil
	}
	open := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(r.pinned, name) })
	slices.Sort(open)
	return slices.Compact(open)
}

var (
	comment  = lazy.Regexp(`(^|\s)#.*`)
	variable = lazy.Regexp(`\$\{[A-Z0-9_]+\}`)
	option   = lazy.Regexp(`^(-[a-z]|--[a-z-]+)[\s=]*(.*)$`)
	// named matches a name, extras, and then a version or "@ location".
	named = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(@\s*|[<>=!~(;]|--|$)`)
	// located splits a location from its extras, marker and options.
	located = lazy.Regexp(`^(.*?)(\[[^\]]*\])?(\s*;.*|\s+--.*)?$`)
	exact   = lazy.Regexp(`^[^;]*==\s*[^\s*,;]+([\s,;]|$)`)
	commit  = lazy.Regexp(`@[0-9a-f]{40}\b`)
	archive = lazy.Regexp(`\.(whl|zip|tar\.gz|tgz|tar\.bz2)$`)

	separators = lazy.Regexp(`[-_.]+`)
)

// canonical returns the one spelling of a package's name.
func canonical(name string) string { return separators().ReplaceAllString(strings.ToLower(name), "-") }

func (b *build) readRequirements(path string) (*requirements, error) {
	p := parser{b, &requirements{dir: filepath.Dir(path)}}
	_, err := p.read(path, false)
	return p.requirements, err
}

// parseRequirements reads text as the requirements that path stands for.
func (b *build) parseRequirements(path, dir, text string) (*requirements, error) {
	p := parser{b, &requirements{dir: dir}}
	_, err := p.parse(path, text, false)
	return p.requirements, err
}

type parser struct {
	build *build
	*requirements
}

// read reads a file. One of constraints limits versions, and asks for nothing.
func (p parser) read(path string, constraints bool) (*file, error) {
	p.build.inputs.File(path)
	text, err := recipe.ReadText(path)
	if err != nil {
		return nil, err
	}
	return p.parse(path, string(text), constraints)
}

func (p parser) parse(path, text string, constraints bool) (*file, error) {
	f := &file{constraints: constraints, path: path}
	p.files = append(p.files, f)
	joined := ""
	for raw := range strings.Lines(text + "\n\n") {
		// A continued line leaves a blank one, so the installer's line numbers hold.
		f.lines = append(f.lines, line{})
		raw, continued := strings.CutSuffix(comment().ReplaceAllString(strings.TrimRight(raw, "\r\n"), ""), `\`)
		if joined += raw; continued {
			continue
		}
		parsed, err := p.parseLine(f, strings.TrimSpace(joined), constraints)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", p.build.Show(path), len(f.lines), err)
		}
		f.lines[len(f.lines)-1], joined = parsed, ""
	}
	return f, nil
}

func (p parser) parseLine(in *file, text string, constraints bool) (line, error) {
	// Variables hold credentials, so only the installer may expand those in URLs.
	expanded := variable().ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		p.variables = append(p.variables, name+"="+os.Getenv(name))
		return os.Getenv(name)
	})
	match := option().FindStringSubmatch(expanded)
	if match == nil {
		return p.parsePackage(text, expanded, constraints)
	}

	flag, value := match[1], strings.Trim(match[2], `"'`)
	path, local := localPath(filepath.Dir(in.path), value)
	switch flag {
	case "-e", "--editable": // which would install a pointer to this machine
		return p.parsePackage(strings.Trim(option().ReplaceAllString(text, "$2"), `"'`), value, constraints)
	case "-f", "--find-links":
		if local {
			if !recipe.Exists(path) {
				path, _ = localPath(p.dir, value)
			}
			p.stores = append(p.stores, store{path: path})
			return line{before: flag + " ", local: path, links: true}, nil
		}
	case "-i", "--index-url", "--extra-index-url":
		p.stores.add(p.dir, true, value)
	case "-r", "--requirement", "-c", "--constraint":
		if !local {
			p.wanted++
			break
		}
		constraints := flag == "-c" || flag == "--constraint"
		// A file that has only limited versions so far may yet be asked to install.
		if slices.ContainsFunc(p.files, func(f *file) bool { return f.path == path && (constraints || !f.constraints) }) {
			return line{}, nil
		}
		if p.build.inputs.File(path); !recipe.Exists(path) {
			return line{}, fmt.Errorf("%s does not exist", p.build.Show(path))
		}
		included, err := p.read(path, constraints)
		return line{before: flag + " ", include: included}, err
	}
	return line{before: text}, nil
}

func (p parser) parsePackage(text, expanded string, constraints bool) (line, error) {
	if text == "" {
		return line{}, nil
	}
	if !constraints {
		p.wanted++
	}
	name, extras, location := "", "", expanded
	if match := named().FindStringSubmatch(expanded); match != nil && !archive().MatchString(match[1]) {
		name, extras, location = canonical(match[1]), match[2], expanded[len(match[0]):]
		if !constraints {
			p.named = append(p.named, name)
		}
		if !strings.HasPrefix(match[3], "@") {
			if exact().MatchString(expanded) {
				p.pinned = append(p.pinned, name)
			}
			return line{before: text}, nil
		}
	}

	parts := located().FindStringSubmatch(location)
	location, _, _ = strings.Cut(parts[1], "#")
	p.unbuilt = p.unbuilt || !strings.HasSuffix(location, ".whl")
	path, local := localPath(p.dir, location)
	if local || archive().MatchString(location) || commit().MatchString(location) {
		p.pinned = append(p.pinned, name)
	} else if name == "" {
		// The location is not shown, as it may hold a token.
		p.build.warn("a requirement given by its URL is not pinned, so two machines may install different code; end it with @ and a full commit")
	}
	if !local {
		return line{before: text}, nil
	}
	if p.build.inputs.File(path); !recipe.Exists(path) {
		return line{}, fmt.Errorf("%s does not exist", p.build.Show(path))
	}
	return line{local: path, after: extras + parts[2] + " " + parts[3]}, nil
}

// localPath returns the place on this disk that a path or URL means from dir.
func localPath(dir, location string) (path string, ok bool) {
	if rest, isFile := strings.CutPrefix(location, "file:"); isFile {
		location = strings.TrimPrefix(rest, "//")
		if unescaped, err := url.PathUnescape(location); err == nil {
			location = unescaped
		}
		if drive := strings.TrimPrefix(location, "/"); filepath.VolumeName(drive) != "" {
			location = drive
		}
	} else if strings.Contains(location, "://") || strings.HasPrefix(location, "git+") {
		return "", false
	}
	return recipe.Resolve(dir, location), true
}

// write saves the files in dir, with each local reference spelled by place, and
// returns their names there. The first is requirements.txt.
func (r *requirements) write(dir string, place func(line) (string, error)) ([]string, error) {
	names := []string{"requirements.txt"}
	for i := 1; i < len(r.files); i++ {
		names = append(names, fmt.Sprintf("requirements-included-%d.txt", i))
	}
	for i, f := range r.files {
		var text strings.Builder
		for _, l := range f.lines {
			var reference string
			var err error
			if l.include != nil {
				reference = names[slices.Index(r.files, l.include)]
			} else if l.local != "" {
				if reference, err = place(l); err != nil {
					return nil, err
				}
			}
			text.WriteString(strings.TrimSpace(l.before+reference+l.after) + "\n")
		}
		content := strings.TrimRight(text.String(), "\n") + "\n"
		if err := recipe.WriteFile(filepath.Join(dir, names[i]), []byte(content)); err != nil {
			return nil, err
		}
	}
	return names, nil
}
