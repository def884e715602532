package builder

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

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
	if !ok || platform.Native || platform.Runtime != "" && !strings.HasPrefix(platform.Runtime, "provided") {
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

// checkNativeCode looks for extension modules of which none can load. Packages
// often carry them for several platforms, so one that fits clears the rest. They
// may also never be imported, so it is an error only if fnwatch itself chose
// wheels for the wrong platform.
func checkNativeCode(a *Artifact, spec Spec, platform Platform) error {
	var problem string
	for _, archive := range a.archives() {
		for i := range archive.entries {
			name := archive.entries[i].Path
			if !strings.HasSuffix(name, ".so") && !strings.HasSuffix(name, ".node") {
				continue
			}
			builtFor := architectureOf(archive.content.traits(i).Program)
			if builtFor == "" {
				continue
			}
			if problem = misfit(name, builtFor, platform); problem == "" {
				return nil
			}
		}
	}
	_, installed := spec.Recipe.(Python)
	misled := spec.Platform.Runtime != platform.Runtime || cmp.Or(spec.Platform.Architecture, "x86_64") != cmp.Or(platform.Architecture, "x86_64")
	if installed && misled && problem != "" {
		return fmt.Errorf(`%s; set "architecture:" and "runtime:" to the function's own`, problem)
	} else if problem != "" {
		a.warn("%s; if the function loads it, install it for the function's platform", problem)
	}
	return nil
}

// misfit says why a module cannot load on platform, or returns "".
func misfit(name, builtFor string, platform Platform) string {
	if want := platform.Architecture; want != "" && want != builtFor {
		return fmt.Sprintf("%s is built for %s, but the function's architecture is %s", name, builtFor, want)
	}
	_, tag, tagged := strings.Cut(path.Base(name), ".cpython-3")
	minor, _, _ := strings.Cut(tag, "-")
	if want, python := strings.CutPrefix(platform.Runtime, "python3."); tagged && python && want != minor {
		return fmt.Sprintf("%s is built for Python 3.%s, but the function runs %s", name, minor, platform.Runtime)
	}
	return ""
}
