package builder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/ignore"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// warnIfKeptFromGit names a list of settings that git ignores and that seems to
// hold a secret. It still ships, since a function may well read it.
func (p *pass) warnIfKeptFromGit(part *part, file *walk.File, artifact *Artifact) {
	chosen := part.built || part.unpacked || (part.included && part.tree.Root == file.Disk)
	if chosen || !sniff.IsSettings(file.Path) || inPackagesFolder(file.Path) || file.Stamp.Size > sniff.HeadSize {
		return
	}
	part.delicate[file] = true
	ignored := p.gitIgnored(file.Disk)
	// A whole folder that git ignores is build output, unless its name says otherwise.
	private := func(word string) bool { return strings.Contains(strings.ToLower(filepath.Base(ignored)), word) }
	if ignored == "" || (ignored != file.Disk && !slices.ContainsFunc([]string{"secret", "credential", "private", "key", "env", "local", "config"}, private)) {
		return
	}
	content, _ := os.ReadFile(file.Disk) // it has just been read
	if sniff.SetsSecret(filepath.Base(file.Disk), content) && !part.tree.Filter.BroughtBack(file.Path, false) && !installed(part.tree.Root, file.Disk) {
		artifact.warn(`%s ships, though git ignores it and it seems to hold a secret; list it in %s to leave it out, or "!%[1]s" to confirm`, file.Path, ignoreFile)
	}
}

// gitIgnored returns the file itself or the folder above it that git ignores, or "".
func (p *pass) gitIgnored(file string) string {
	root := p.names.Resolve(p.spec.Workspace)
	if !disk.Within(root, file) {
		return ""
	}
	steps := strings.Split(disk.Below(root, file), "/")
	for end := 1; end <= len(steps); end++ {
		// The nearest ignore file that has a matching rule decides.
		for start := end - 1; start >= 0; start-- {
			rule := p.gitignore(root, steps[:start]).Match(strings.Join(steps[start:end], "/"), end < len(steps))
			if rule != nil && !rule.Negated {
				return filepath.Join(root, filepath.Join(steps[:end]...))
			} else if rule != nil {
				break
			}
		}
	}
	return ""
}

// gitignore returns the rules in a folder of the workspace. One that cannot be read has none.
func (p *pass) gitignore(root string, steps []string) ignore.List {
	dir := filepath.Join(root, filepath.Join(steps...))
	rules, read := p.gitignores[dir]
	if !read {
		rules, _ = ignore.Read(filepath.Join(dir, ".gitignore"))
		if dir == root {
			own, _ := ignore.Read(filepath.Join(dir, ".git", "info", "exclude"))
			rules = append(own, rules...)
		}
		p.gitignores[dir] = rules
	}
	return rules
}
