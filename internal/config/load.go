package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	// MaxFunctions is the most that one config may hold.
	MaxFunctions = 5000
	maxFileSize  = 2 << 20

	// defaultDebounce outlasts an editor's save by rename, and is too short to feel.
	defaultDebounce = 100 * time.Millisecond
	// LocalDebounce is the default in the local cloud, where a push too many costs nothing.
	// It outlasts a save by rename too.
	LocalDebounce = 50 * time.Millisecond
	stageVariable = "STAGE"
)

// Options are what a config depends on besides its file.
type Options struct {
	// Stage picks an overlay under "stages" and sets ${STAGE}. It may be empty.
	Stage string
	// LookupEnv reads a variable. If nil, it is [os.LookupEnv].
	LookupEnv func(string) (string, bool)
	// WithoutEnv skips the functions' env, for work that sends no setting. A rollback
	// then does not wait for someone who has production's secrets.
	WithoutEnv bool
	// WithoutStack lets a stack's name hold a variable that is not set, for work that
	// never asks CloudFormation: a build, or anything in the local cloud.
	WithoutStack bool
	// Local says that saves go to the local cloud, which shortens the default debounce.
	Local bool
}

// Load reads the config at path. Its error lists every mistake, one a line, as
// "file:line: message". It does not look at the files that the config names.
func Load(path string, opts Options) (*Config, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	root, err := read(path)
	if err != nil {
		return nil, err
	}
	if !root.Is(yamlfile.Map) {
		return nil, fmt.Errorf(`%s: there is no "functions:" section; add one, or run `+"`fnwatch init`"+` in a folder without a config`, path)
	}
	if opts.LookupEnv == nil {
		opts.LookupEnv = os.LookupEnv
	}
	// As the system does for "..", go by where the folder really is.
	dir, err := filepath.EvalSymlinks(filepath.Dir(abs))
	if err != nil {
		return nil, err
	}
	abs = filepath.Join(dir, filepath.Base(abs))
	l := loader{
		withoutEnv:   opts.WithoutEnv,
		withoutStack: opts.WithoutStack,
		localCloud:   opts.Local,
		problems:     &problems{file: path, blamed: map[*yamlfile.Node]bool{}},
		config:       &Config{Path: abs, Dir: dir, Workspace: workspace(dir), Stage: opts.Stage},
	}
	// Top-level x- keys are free, as a place for anchors.
	l.load(root.Without(func(key string) bool { return strings.HasPrefix(key, "x-") }), opts)
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.config, nil
}

// Keys returns the sorted function keys and stage names in the file at path, for
// shell completion. It reads no variable, and returns what it can of a bad file.
func Keys(path string) (functions, stages []string) {
	root, _ := read(path)
	functions = keysOf(root.Get("functions"))
	for _, p := range root.Get("stages").Entries() {
		functions = append(functions, keysOf(p.Value.Get("functions"))...)
	}
	tidy := func(keys []string) []string {
		keys = slices.DeleteFunc(keys, func(key string) bool { return !validKey(key) })
		slices.Sort(keys)
		return slices.Compact(keys)
	}
	return tidy(functions), tidy(keysOf(root.Get("stages")))
}

func keysOf(n *yamlfile.Node) []string {
	var keys []string
	for _, p := range n.Entries() {
		keys = append(keys, p.Key.Text)
	}
	return keys
}

func read(path string) (*yamlfile.Node, error) {
	data, err := yamlfile.ReadText(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; check the path, or run `fnwatch init` to write a config", path, fs.ErrNotExist)
	} else if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s is a folder; name the config in it, such as %s", path, filepath.Join(path, "fnwatch.yaml"))
	} else if err != nil {
		return nil, err
	}
	return yamlfile.Parse(path, data)
}

// loader turns one file into a [Config].
type loader struct {
	*problems
	withoutEnv   bool
	withoutStack bool
	localCloud   bool
	config       *Config
	decoder      decoder
	sections     sections
}

func (l *loader) load(root *yamlfile.Node, opts Options) {
	declared := decodeAs[file](decoder{problems: l.problems}, root, "the file")
	stages := root.Entry("stages")
	chosen := stages.Value.Entry(opts.Stage)
	if names := keysOf(stages.Value); opts.Stage != "" && len(names) > 0 && chosen.Key == nil {
		l.add(stages.Key, "there is no stage %q; the nearest is %q, and --sandbox makes a copy of your own", opts.Stage, nearest(opts.Stage, names))
		return
	}
	l.config.StageDeclared = chosen.Key != nil
	for _, name := range slices.Sorted(maps.Keys(declared.Stages)) {
		if declared.Stages[name].Protected && name != opts.Stage {
			l.config.OtherProtected = append(l.config.OtherProtected, name)
		}
	}
	if root = overlayStage(root, chosen.Value); !root.Is(yamlfile.Map) {
		return
	}
	l.decoder = decoder{l.problems, func(name string) (string, bool) {
		if name == stageVariable && opts.Stage != "" {
			return opts.Stage, true
		}
		value, ok := opts.LookupEnv(name)
		if name == stageVariable && declared.Stages[value].Protected {
			// Its functions would be reached by name, without its protection.
			l.add(stages.Value.Entry(value).Key, "STAGE in the environment names this protected stage, but does not choose it; pass --stage, or unset STAGE")
		}
		return value, ok
	}}
	l.loadSections(root)
	l.loadFunctions(root)
}

func (l *loader) loadSections(root *yamlfile.Node) {
	s := decodeAs[sections](l.decoder, root.Without(func(key string) bool { return !layoutOf[sections]().has(key) }), "the file")
	l.sections = s
	l.config.Protected = s.Protected
	l.config.OverwriteDrift = s.OnDrift == overwriteDrift
	l.config.AWS = AWS{Region: string(s.AWS.Region), Profile: s.AWS.Profile, Account: string(s.AWS.Account)}
	l.config.GCP = GCP{Project: s.GCP.Project, Region: string(s.GCP.Region)}
	l.config.Local = Local{Listen: string(s.Local.Listen), CORS: spell(s.Local.CORS...)}
	l.config.Watch = Watch{Debounce: defaultDebounce, Poll: s.Watch.Poll}
	if s.Watch.Debounce != nil {
		l.config.Watch.Debounce = time.Duration(*s.Watch.Debounce)
	} else if l.localCloud {
		l.config.Watch.Debounce = LocalDebounce
	}
}

func (l *loader) loadFunctions(root *yamlfile.Node) {
	section, defaults := root.Entry("functions"), root.Entry("defaults")
	entries := section.Value.Entries()
	switch {
	case len(entries) == 0:
		l.add(cmp.Or(section.Value, root), `there are no functions; add one under "functions:", with its "src:"`)
		return
	case len(entries) > MaxFunctions:
		l.add(section.Key, "%d functions are over the limit of %d; split them between configs", len(entries), MaxFunctions)
		return
	case defaults.Value.Weight() > yamlfile.MaxWeight/len(entries):
		l.add(defaults.Key, "repeated for %d functions, the defaults come to more than %s; shorten them", len(entries), size.Format(yamlfile.MaxWeight))
		return
	}

	usual := builder.AWS
	if root.Get("gcp") != nil && root.Get("aws") == nil {
		usual = builder.GCP
	}
	inherited := map[builder.Cloud]*yamlfile.Node{}
	for cloud, keys := range foreignKeys {
		inherited[cloud] = defaults.Value.Without(keys.has)
	}
	type target struct {
		cloud                          builder.Cloud
		region, name, stack, logicalID string
	}
	owners := make(map[target]*yamlfile.Node, len(entries))
	routeOwners := map[string]string{}
	for _, p := range entries {
		provider := cmp.Or(p.Value.Get("provider"), defaults.Value.Get("provider"))
		cloud := cmp.Or(decodeAs[builder.Cloud](l.decoder, provider, "provider"), usual)
		if l.blamed[provider] || l.blamed[p.Value] {
			continue // whatever else seemed wrong would follow from this
		}
		f := l.function(p, cloud, inherited[cloud])
		l.config.Functions = append(l.config.Functions, f)
		l.checkRoutes(f, p.Key, routeOwners)

		t := target{cloud, f.Deploy.Region, f.Deploy.Name, f.Deploy.Stack, f.Deploy.LogicalID}
		if owner, taken := owners[t]; taken && t.name+t.logicalID != "" {
			l.add(p.Key, "%s deploys to the same function as %s on line %d; give one another name or region", yamlfile.Quote(f.Key), yamlfile.Quote(owner.Text), owner.Line)
		}
		owners[t] = p.Key
	}
	slices.SortFunc(l.config.Functions, func(a, b Function) int { return cmp.Compare(a.Key, b.Key) })
	l.loadLayers(root)
	relateCommands(l.config)
	holdBackEnvFiles(l.config)
}
