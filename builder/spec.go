package builder

import "time"

// Spec says what goes into one function's package. Paths on disk are absolute.
// Functions whose specs are equal share one build.
type Spec struct {
	// Src is a folder, or a ready .zip or .jar.
	Src string
	// Project is the folder of fnwatch.yaml.
	Project string
	// Config is the config file in use, which is left out whatever its name.
	Config string
	// Workspace bounds where links may lead: the git root, else Project.
	Workspace string

	Include    []Include
	Inputs     []string // watched and rebuilt on, but not shipped
	Exclude    []string // gitignore patterns
	Executable []string // gitignore patterns
	// Omit are paths that are neither shipped nor inputs, as something else keeps writing them.
	Omit []string

	Platform Platform
	// Recipe is nil for a source that ships as it is.
	Recipe Recipe
	// DependencyLayer splits installed dependencies off into [Artifact.Layer].
	DependencyLayer bool
	// Prefix is the folder of the zip that all the files go in, as a layer needs.
	// Patterns and the places of Include start inside it.
	Prefix string
}

// Include ships a file or folder from outside Src.
type Include struct {
	From string // on disk
	To   string // in the zip, slash-separated; "." is the root, and a final slash puts a file in that folder
}

// Cloud names a provider.
type Cloud string

// The clouds, as the config and JSON spell them.
const (
	AWS Cloud = "aws"
	GCP Cloud = "gcp"
)

// Platform is where a package will run. A field is empty if the config omits it.
type Platform struct {
	Cloud        Cloud
	Runtime      string
	Handler      string
	Architecture string // x86_64 or arm64
	// Wrapped is what [WrappedHandler] finds in the variables. [Node] bundles it if Handler is a tracer's.
	Wrapped string
	// SourceFile is GOOGLE_FUNCTION_SOURCE from the build environment: the
	// file that Google's buildpack loads in place of the usual one, for Python, Ruby and PHP.
	SourceFile string
	// Vendored is GOOGLE_VENDOR_NPM_DEPENDENCIES: the buildpack installs nothing.
	Vendored bool
	// RunScripts is GOOGLE_NODE_RUN_SCRIPTS: the scripts that the buildpack runs, with
	// commas between them. A lone comma stands for none, and "" for the usual ones.
	RunScripts string
	// Native compiles Go for this machine instead, so that the local cloud can run it.
	// On Google it warns of what only the real cloud's build would make.
	Native bool
}

// Recipe turns source into the files that ship: [Node], [Python], [Go] or [Command].
type Recipe interface{ recipe() }

// Node bundles JavaScript or TypeScript with esbuild.
type Node struct {
	Entry     string // absolute; by default it follows from the handler
	Format    string // cjs or esm
	Target    string // such as node22; by default it follows from the runtime
	Minify    bool
	Sourcemap bool
	External  []string // packages shipped beside the bundle

	// MoreEntries are bundled too, each into its own file, as a worker needs. They are absolute.
	MoreEntries []string
	Loader      map[string]string // esbuild's loader for each extension, such as ".sql": "text"
	Define      map[string]string // the JavaScript value that replaces each name
	Conditions  []string          // more conditions to match in a package's "exports"
	Alias       map[string]string // the package, or the path from Src, that replaces each package
	Banner      string            // code for the top of each bundle
	TSConfig    string            // absolute; by default the nearest tsconfig.json to each file
}

// Python ships the source with its dependencies installed for the platform.
type Python struct {
	Requirements string // absolute; by default requirements.txt or pyproject.toml in Src
}

// Go compiles a static binary for Lambda, and ships source for Google.
type Go struct {
	Main    []string // a package or files, relative to Src; by default "."
	Binary  string   // by default bootstrap
	Tags    []string
	LDFlags string
	// Debug builds for a debugger: with symbols and this machine's paths, and not optimised.
	Debug bool
}

// Command runs a shell command in Src and ships what it writes.
type Command struct {
	Command string
	Output  string        // absolute: a folder, zip or jar
	Prefix  string        // Output's place in the zip
	Timeout time.Duration // zero means the default
	Stage   string        // which the command sees, and may build differently for
}

func (Node) recipe()    {}
func (Python) recipe()  {}
func (Go) recipe()      {}
func (Command) recipe() {}
