package python

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// distribution is an installed package.
type distribution struct {
	name string
	info string // its .dist-info folder
	tags []string
	// direct says that it came from a path or URL rather than an index.
	direct bool
	// own says that it came from a folder on this disk, so is the user's own code.
	own bool
	// built says that its wheel was made on this machine.
	built bool
	// conditional says that what it requires depends on where it is installed.
	conditional bool
}

func (d distribution) runsOn(machine string) bool {
	// The installer chose a ready wheel by its name, which the tags inside may not match.
	return !d.built || slices.ContainsFunc(d.tags, func(tag string) bool {
		forLambda := strings.Contains(tag, "manylinux") && strings.HasSuffix(tag, machine)
		return strings.HasSuffix(tag, "-any") || forLambda
	})
}

var (
	marker   = lazy.Regexp(`;.*\b(python_(full_)?version|sys_platform|platform_\w+|os_name)\b`)
	wheelTag = lazy.Regexp(`(?m)^Tag: *(\S+)`)
	// launcher matches a script that starts the Python that installed it, in
	// the plain form or in the one for long paths.
	launcher = lazy.Regexp(`^#!(.*python|/bin/sh\n'''exec')`)
)

// scrub removes from site all that tells which machine, Python or installer
// filled it, and returns the packages there.
func scrub(site string) ([]distribution, error) {
	entries, err := os.ReadDir(site)
	if err != nil {
		return nil, err
	}
	var installed []distribution
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".dist-info"); ok {
			info := filepath.Join(site, entry.Name())
			name, _, _ = strings.Cut(name, "-")
			installed = append(installed, inspect(canonical(name), info))
		}
	}

	err = fs.WalkDir(os.DirFS(site), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !tellsOfHost(site, rel) {
			return err
		}
		return os.Remove(filepath.Join(site, rel))
	})
	for _, dist := range installed {
		err = errors.Join(err, rewriteRecord(site, dist))
	}
	return installed, err
}

func inspect(name, info string) distribution {
	origin, err := os.ReadFile(filepath.Join(info, "direct_url.json"))
	d := distribution{name: name, info: info, direct: err == nil, own: bytes.Contains(origin, []byte(`"dir_info"`))}
	fromSource := d.direct && !bytes.Contains(origin, []byte(".whl"))
	d.built = fromSource || recipe.Exists(filepath.Join(info, "uv_build.json"))
	// The installer has just read both, and refuses a wheel without them.
	wheel, _ := os.ReadFile(filepath.Join(info, "WHEEL"))
	metadata, _ := os.ReadFile(filepath.Join(info, "METADATA"))
	for _, match := range wheelTag().FindAllSubmatch(wheel, -1) {
		d.tags = append(d.tags, string(match[1]))
	}
	for line := range strings.Lines(string(metadata)) {
		if strings.HasPrefix(line, "Requires-Dist:") && marker().MatchString(line) && !strings.Contains(line, "extra ==") {
			d.conditional = true
		}
	}
	return d
}

func tellsOfHost(site, rel string) bool {
	dir, name := path.Split(rel)
	switch {
	case rel == ".lock", strings.HasSuffix(dir, "__pycache__/"):
		return true
	case strings.HasSuffix(dir, ".dist-info/") && strings.Count(dir, "/") == 1:
		return slices.Contains(filter.Receipts, name)
	case strings.HasPrefix(dir, "include/"): // C headers, in a folder named for the host's Python
		return path.Ext(name) == ".h"
	case dir == "bin/" || dir == "Scripts/":
		content, _ := os.ReadFile(filepath.Join(site, rel)) // packaging reports an unreadable file
		return path.Ext(name) == ".exe" || launcher().Match(content)
	}
	return false
}

// rewriteRecord makes a package's list of files true again, in one order and
// spelling. It stays because importlib.metadata reads it.
//
// The user's own secrets are taken off the list, so that the builder holds them
// back as no dependency's files, and their hashes do not ship either.
func rewriteRecord(site string, dist distribution) error {
	record := filepath.Join(dist.info, "RECORD")
	data, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row []string) bool {
		row[0] = strings.TrimPrefix(row[0], "../../") // pip installs elsewhere, then moves the files
		file := filepath.Join(site, row[0])
		gone := !filepath.IsLocal(row[0]) || !recipe.Exists(file)
		return gone || (dist.own && isSecret(file))
	})
	slices.SortFunc(rows, slices.Compare)
	var out bytes.Buffer
	if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
		return err
	}
	return os.WriteFile(record, out.Bytes(), 0o644)
}

func isSecret(file string) bool {
	name := filepath.Base(file)
	content, _ := os.ReadFile(file) // packaging reports an unreadable file
	return sniff.SecretName(name) || sniff.Of(name, content).Secret
}
