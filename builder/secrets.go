package builder

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/python"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

const heldBackRule = "held back: looks like a secret"

// SecretLike reports whether a file is a secret or has one inside it, so that
// its content must never be printed. It errs further towards caution than the
// rules that hold files back from a package.
func SecretLike(name string, content []byte) bool {
	return sniff.Sensitive(filepath.Base(name), content)
}

// holdBack reports whether a file is a secret of the project's own, and if so
// notes it in artifact. With no content it goes by the name.
func (p *pass) holdBack(part *part, file *walk.File, content *pack.Content, artifact *Artifact) bool {
	base := p.spec.Workspace
	if disk.Within(part.tree.Root, file.Disk) {
		switch dependency := part.layer != "" || inPackagesFolder(part.to+"/"); {
		case !dependency, part.layer == python.Layer: // whose records tell dependencies from the user's packages
			base = part.tree.Root
		case part.built || part.unpacked || part.included || !disk.Within(base, file.Disk):
			return false
		}
	}
	// Judge by where the file really is: node_modules may link to the project's own code.
	if disk.Within(base, file.Disk) && inPackagesFolder(disk.Below(base, file.Disk)) {
		return false
	}
	if content == nil && !secretName(file) {
		return false
	}
	part.delicate[file] = true
	if part.tree.Filter.BroughtBack(file.Path, false) || installed(base, file.Disk) {
		return false
	}
	artifact.LeftOut = append(artifact.LeftOut, LeftOut{file.Path, heldBackRule})
	artifact.warn(`held back %s, which looks like a secret; list it in %s to confirm, or "!%[1]s" to ship it`, file.Path, ignoreFile)
	return true
}

func secretName(file *walk.File) bool {
	name, onDisk := path.Base(file.Path), filepath.Base(file.Disk)
	return sniff.SecretName(name) || (onDisk != name && sniff.SecretName(onDisk))
}

// passwordWarnings names the lists of dependencies that ship with a password. They
// cannot be held back, as Google installs from them.
func passwordWarnings(members []pack.Member) (warnings []string) {
	for _, m := range members {
		if m.Content.Traits.Password && !inPackagesFolder(m.Name) {
			warnings = append(warnings, m.Name+" ships with a password in a URL; give it to the installer through the environment, or exclude the file")
		}
	}
	return warnings
}

// inPackagesFolder reports whether a slash-separated path is below a folder
// that only package managers write to.
func inPackagesFolder(name string) bool {
	return hasFolder(name, nodeModules+"/") || hasFolder(name, "site-packages/")
}

func hasFolder(name, folder string) bool {
	return strings.HasPrefix(name, folder) || strings.Contains(name, "/"+folder)
}

// installed reports whether a package manager put a file below root, going by
// the records that it left in a folder above.
func installed(root, file string) bool {
	for dir := filepath.Dir(file); disk.Within(root, dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if filepath.Base(dir) == "vendor" && isVendorMarker(e.Name()) {
				return true
			}
			if strings.HasSuffix(e.Name(), ".dist-info") {
				record, _ := os.ReadFile(filepath.Join(dir, e.Name(), "RECORD"))
				if bytes.Contains(append([]byte("\n"), record...), []byte("\n"+disk.Below(dir, file)+",")) {
					return true
				}
			}
		}
	}
	return false
}

// isVendorMarker reports whether Go, Composer or Bundler puts name in "vendor".
func isVendorMarker(name string) bool {
	return name == "modules.txt" || name == "autoload.php" || name == "bundle"
}

// secrets lists the entries that a build would hold back.
func (a *Archive) secrets() []string {
	var names []string
	for i, e := range a.entries {
		if !inPackagesFolder(e.Path) && (a.content.traits(i).Secret || sniff.SecretName(path.Base(e.Path))) {
			names = append(names, e.Path)
		}
	}
	return names
}
