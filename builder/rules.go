package builder

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/builder/internal/ignore"
)

const (
	ignoreFile       = ".fnwatchignore"
	gcloudIgnoreFile = ".gcloudignore"
	nodeModules      = "node_modules"
)

// rules is a spec with its ignore files read and its paths resolved.
type rules struct {
	names                disk.Resolver
	src, project, config string
	source               string // the spec's Src, as spelled
	cachePath            string
	prefix               string // the folder in the package that holds everything, or ""
	google               bool

	own, projectRules, gcloud, executable ignore.List
	hasGcloudIgnore                       bool

	// generated holds what the recipe writes outside the cache.
	generated []string
	// omitted holds the spec's Omit, resolved.
	omitted []string
	// read lists the ignore files that were looked for.
	read []string
	// ignoreKey changes when the ignore files do.
	ignoreKey string
}

// loadRules returns what it could read even when it fails.
func loadRules(spec Spec, cachePath string) (*rules, error) {
	names := disk.NewResolver(spec.Workspace)
	r := &rules{
		names: names, source: spec.Src, google: spec.Platform.Cloud == GCP,
		src: names.Resolve(spec.Src), cachePath: names.Resolve(cachePath),
		prefix:     place(spec.Prefix),
		omitted:    spellings(names, spec.Omit),
		executable: ignore.Compile("executable", spec.Executable...),
	}
	var errs []error
	found := func(file string, err error) bool {
		r.read = append(r.read, file)
		if err != nil && !disk.Absent(err) {
			errs = append(errs, err)
		}
		return !disk.Absent(err)
	}
	var err error
	if spec.Config != "" {
		r.config = names.Resolve(spec.Config)
	}
	if spec.Project != "" {
		if r.project = names.Resolve(spec.Project); r.project != r.src {
			file := filepath.Join(spec.Project, ignoreFile)
			r.projectRules, err = ignore.Read(file)
			found(file, err)
		}
	}
	if !isZip(spec.Src) {
		file := filepath.Join(spec.Src, ignoreFile)
		r.own, err = ignore.Read(file)
		found(file, err)
		if r.google {
			var included []string
			file = filepath.Join(spec.Src, gcloudIgnoreFile)
			r.gcloud, included, err = ignore.ReadGcloud(file)
			r.hasGcloudIgnore = found(file, err)
			r.read = append(r.read, included...)
		}
	}
	r.own = append(r.own, ignore.Compile("exclude", spec.Exclude...)...)
	r.ignoreKey = fmt.Sprint(r.own, r.projectRules, r.gcloud, r.hasGcloudIgnore)
	return r, errors.Join(errs...)
}

func (r *rules) patternWarnings() []string {
	var warnings []string
	for _, p := range slices.Concat(r.projectRules, r.own, r.gcloud, r.executable) {
		if p.WindowsPath() {
			warnings = append(warnings, fmt.Sprintf(`%s has a backslash, which escapes the next character; separate folders with "/"`, p))
		}
	}
	return warnings
}

// isZip reports whether path names a zip or jar, and not a folder called like one.
func isZip(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	if ext != ".zip" && ext != ".jar" {
		return false
	}
	info, err := disk.Lstat(path)
	return err != nil || info.Kind != disk.Dir
}

// checkNamed refuses a path in the spec that would otherwise be taken in silence
// for something that it is not.
func checkNamed(spec Spec) error {
	for _, input := range spec.Inputs {
		if _, err := os.Stat(input); disk.Absent(err) {
			return fmt.Errorf(`%s does not exist, so no edit would rebuild the function; "inputs" takes files and folders, not globs, relative to the config`, input)
		}
	}
	if info, err := os.Stat(spec.Src); err == nil && !info.IsDir() && !isZip(spec.Src) {
		return fmt.Errorf(`%s is a file; "src" takes a folder, a .zip or a .jar`, spec.Src)
	}
	return nil
}

// mount is something on disk with its place in the package.
type mount struct {
	from string // as spelled
	to   string // "" is the root
	// layer marks dependencies, and replaces to if they ship as a layer.
	layer string

	built    bool // by the recipe, so not watched
	zip      bool
	unpacked bool // from a zip, for this build only
	included bool
	skip     []string // what another mount ships
}

func (r *rules) sourceMount() mount { return mount{from: r.source, zip: isZip(r.source)} }

func includeMounts(spec Spec) []mount {
	var mounts []mount
	for _, in := range spec.Include {
		if info, err := os.Stat(in.From); err == nil && !info.IsDir() && strings.HasSuffix(in.To, "/") {
			in.To += filepath.Base(in.From)
		}
		mounts = append(mounts, mount{from: in.From, to: place(in.To), included: true})
	}
	return mounts
}

// place cleans a path in the package, in which the root is "".
func place(to string) string { return path.Clean("/" + to)[1:] }

// shipFilter returns the filter for a mount whose resolved path is root.
func (r *rules) shipFilter(m mount, root string) *filter.Filter {
	f := &filter.Filter{
		To: m.to, InProject: m.to, Rules: r.own, Project: r.projectRules,
		Google: r.google, Config: r.config, Skip: slices.Clone(m.skip),
	}
	if m.built || m.unpacked {
		return f
	}
	f.Skip = append(f.Skip, r.notInputs(root)...)
	if disk.Within(r.project, root) {
		f.InProject = disk.Below(r.project, root)
	}
	keepsItsPlace := disk.Within(r.src, root) && m.to == disk.Below(r.src, root)
	if root == r.src || keepsItsPlace {
		f.Gcloud = r.gcloud
	}
	f.NoNodeModules = r.google && !r.hasGcloudIgnore && !strings.Contains(m.to, nodeModules)
	return f
}

// inputFilter returns the filter for a folder that a build reads, but does not ship.
func (r *rules) inputFilter(root string, shallow bool, patterns []string) *filter.Filter {
	return &filter.Filter{Rules: ignore.Compile("recipe", patterns...), Shallow: shallow, Config: r.config, Skip: r.notInputs(root)}
}

// notInputs lists what builds write, which must never feed back into root.
func (r *rules) notInputs(root string) []string {
	return slices.DeleteFunc(slices.Concat(r.generated, r.omitted, []string{r.cachePath}), func(p string) bool { return disk.Within(p, root) })
}
