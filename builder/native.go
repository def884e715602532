package builder

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe/python"
	"github.com/fnwatch/fnwatch/builder/internal/script"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
)

// The checks here hold compiled code to the machine and the interpreter that Lambda gives it.

// architectureOf returns Lambda's name for a program's processor, or "".
func architectureOf(program sniff.Program) string {
	switch program {
	case sniff.LinuxAMD64:
		return "x86_64"
	case sniff.LinuxARM64:
		return "arm64"
	default:
		return ""
	}
}

func checkBootstrap(code *Archive, platform Platform) error {
	i, ok := code.find(bootstrap)
	managed := platform.Runtime != "" && !strings.HasPrefix(platform.Runtime, "provided")
	if !ok || platform.Native || managed {
		return nil
	}
	program := code.content.traits(i).Program
	switch builtFor, want := architectureOf(program), platform.Architecture; {
	case program == sniff.ScriptCRLF:
		return errors.New(`bootstrap has CRLF line endings, so Lambda cannot find its interpreter; save it with LF, and add "bootstrap eol=lf" to .gitattributes`)
	case program == sniff.LinuxOther:
		return errors.New("bootstrap is built for a processor that Lambda does not have; build it for x86_64 or arm64")
	case program == sniff.MacOS:
		return errors.New("bootstrap is built for macOS; build it for Linux")
	case program == sniff.Windows:
		return errors.New("bootstrap is built for Windows; build it for Linux")
	case builtFor != "" && want != "" && builtFor != want:
		return fmt.Errorf(`bootstrap is built for %s, but the function's architecture is %s; build it for %[2]s, or set "architecture:" to the one that you want`, builtFor, want)
	}
	return nil
}

func isExtensionModule(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.HasSuffix(name, ".node") || strings.HasSuffix(name, ".pyd")
}

// checkNativeCode looks for packages of whose extension modules none can load.
// Packages often carry them for several platforms, so one that fits clears its
// package. They may also never be imported, so it is an error only if fnwatch
// itself chose wheels for the wrong platform.
func checkNativeCode(a *Artifact, spec Spec, platform Platform) error {
	var misfits []string
	problems, cleared := map[string]string{}, map[string]bool{}
	for _, archive := range a.archives() {
		for _, i := range archive.modules {
			name := archive.entries[i].Path
			if !archive.content.traits(i).Program.Compiled() {
				continue
			}
			if problem := misfit(name, archive.content.traits(i).Program, platform); problem != "" {
				misfits, problems[name] = append(misfits, name), problem
			} else {
				family, module := familyOf(name)
				cleared[family], cleared[module] = true, true
			}
		}
	}
	cleared["fsevents"] = true // which every Mac installs, and only a Mac loads
	var found []string
	for _, name := range misfits {
		if family, module := familyOf(name); !cleared[family] && !cleared[module] {
			found, cleared[family] = append(found, problems[name]), true
		}
	}
	_, installed := spec.Recipe.(Python)
	misled := spec.Platform.Runtime != platform.Runtime || cmp.Or(spec.Platform.Architecture, "x86_64") != cmp.Or(platform.Architecture, "x86_64")
	switch {
	case len(found) == 0:
	case installed && misled:
		return fmt.Errorf(`%s; set "architecture:" and "runtime:" to the function's own`, found[0])
	default:
		const shown = 5
		for _, problem := range found[:min(len(found), shown)] {
			a.warn("%s; if the function loads it, install it for the function's platform", problem)
		}
	}
	return nil
}

// familyOf returns two names that a module shares with its builds for other
// platforms: its package's, and outside node_modules its own. npm packages such
// as img-linux-x64 and img-darwin-arm64 count as one.
func familyOf(name string) (family, module string) {
	const marker = nodeModules + "/"
	i := strings.LastIndex(name, marker)
	if i < 0 {
		module, _, _ = strings.Cut(path.Base(name), ".")
		top, _, inFolder := strings.Cut(strings.TrimPrefix(name, python.Layer+"/"), "/")
		if !inFolder {
			top = "."
		}
		return top, "/" + module
	}
	family = script.PackageName(name[i+len(marker):])
	for _, system := range []string{"linux", "darwin", "win32", "windows"} {
		family, _, _ = strings.Cut(family, system)
	}
	return family, family
}

// misfit says why a module cannot load on platform, or returns "".
func misfit(name string, program sniff.Program, platform Platform) string {
	switch builtFor, want := architectureOf(program), platform.Architecture; {
	case program == sniff.MacOS:
		return name + " is built for macOS"
	case program == sniff.Windows:
		return name + " is built for Windows"
	case program == sniff.LinuxOther:
		return name + " is built for a processor that the cloud does not have"
	case builtFor != "" && want != "" && builtFor != want:
		return fmt.Sprintf("%s is built for %s, but the function's architecture is %s", name, builtFor, want)
	}
	_, tag, tagged := strings.Cut(path.Base(name), ".cpython-3")
	minor, _, _ := strings.Cut(tag, "-")
	if want, isPython := strings.CutPrefix(platform.Runtime, "python3."); tagged && isPython && want != minor {
		return fmt.Sprintf("%s is built for Python 3.%s, but the function runs %s", name, minor, platform.Runtime)
	}
	return ""
}
