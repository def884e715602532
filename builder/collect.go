package builder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// part is the files that one mount contributes.
type part struct {
	mount
	root    string // resolved
	filter  *filter.Filter
	files   []*walk.File
	members []pack.Member
}

// outputError marks a failure to read what a recipe wrote.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

func (m mount) blame(err error) error {
	if m.built {
		return outputError{err}
	}
	return err
}

// collect packages mounts and the spec's includes. It also returns a
// fingerprint of the files among them that a recipe built.
func (p *pass) collect(ctx context.Context, mounts []mount) (artifact *Artifact, built string, err error) {
	mounts = slices.Concat(mounts, includeMounts(p.spec))
	if m := mounts[0]; len(mounts) == 1 && m.zip && m.to == "" && shipsZip(p.spec) && place(p.spec.Prefix) == "" {
		archive, err := p.openReady(m)
		if err != nil {
			return nil, "", m.blame(err)
		}
		if !m.built || !p.dropsAny(archive) {
			artifact := readyArtifact(archive)
			if !m.built && len(p.spec.Exclude) > 0 {
				artifact.warn("exclude does not apply to %s, which is uploaded as it is", filepath.Base(m.from))
			}
			return artifact, archive.digest, nil
		}
	}

	artifact = &Artifact{Warnings: p.patternWarnings()}
	var parts []*part
	for i, m := range mounts {
		if m.zip {
			if m, err = p.unpack(ctx, m, i); err != nil {
				return nil, "", m.blame(err)
			}
		}
		for _, m := range p.splitDependencies(m) {
			part, err := p.list(ctx, m, artifact)
			if err != nil {
				return nil, "", m.blame(err)
			}
			parts = append(parts, part)
		}
	}
	if err := checkSize(p.spec, partSizes(parts)); err != nil { // before a byte is read
		return nil, "", err
	}

	var code, layer []*part
	for _, part := range parts {
		if err := p.read(ctx, part, artifact); err != nil {
			return nil, "", part.blame(p.readFailure(err))
		}
		if p.inLayer(part.mount) {
			layer = append(layer, part)
		} else {
			code = append(code, part)
		}
	}
	var last Artifact
	if p.last != nil {
		last = *p.last
	}
	if artifact.Code, err = p.archive(code, last.Code, artifact); err != nil {
		return nil, "", err
	}
	if slices.ContainsFunc(layer, func(part *part) bool { return len(part.members) > 0 }) {
		if artifact.Layer, err = p.archive(layer, last.Layer, artifact); err != nil {
			return nil, "", err
		}
	}
	slices.SortFunc(artifact.LeftOut, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	artifact.LeftOut = slices.Compact(artifact.LeftOut)
	return artifact, builtFingerprint(parts), nil
}

func (p *pass) inLayer(m mount) bool { return p.spec.DependencyLayer && m.layer != "" }

// splitDependencies gives node_modules at the package's root a mount of its
// own, so that it can be a layer and no link is left to cross into it.
func (p *pass) splitDependencies(m mount) []mount {
	const layer = "nodejs/" + nodeModules
	if !p.spec.DependencyLayer || m.layer != "" {
		return []mount{m}
	}
	if m.to == nodeModules {
		m.layer = layer
	}
	if m.to != "" {
		return []mount{m}
	}
	root := p.names.Resolve(m.from)
	modules := filepath.Join(root, nodeModules)
	target := p.names.Resolve(modules)
	if info, err := disk.Lstat(target); err != nil || info.Kind != disk.Dir || !disk.WithinAny([]string{root, p.spec.Workspace}, target) {
		return []mount{m}
	}
	deps := m
	deps.from, deps.to, deps.layer = filepath.Join(m.from, nodeModules), nodeModules, layer
	m.skip = []string{modules}
	return []mount{m, deps}
}

// list walks a mount, and notes in artifact what it leaves out.
func (p *pass) list(ctx context.Context, m mount, artifact *Artifact) (*part, error) {
	root := p.names.Resolve(m.from)
	// A small system is within the limit on files. A drive's root on Windows may well be a project.
	if root == "/" {
		return nil, errors.New("/ is the whole disk; name the function's own folder, relative to the config")
	}
	f := p.shipFilter(m, root)
	key := fmt.Sprintf("%q %q %q", root, m.to, f.Skip)
	tree := p.unit.trees[key]
	if tree == nil || m.unpacked {
		tree = &walk.Tree{Root: root, Filter: f, Names: p.names, KeepLinks: !p.google}
		if !m.unpacked {
			tree.Bounds = []string{p.spec.Workspace, p.names.Resolve(p.path(workDir))}
		}
	}
	p.trees[key] = tree
	list, err := tree.Scan(ctx)
	if !m.built && !m.unpacked {
		p.watch.addTree(m.from, shipped, tree, list)
	}
	if disk.Absent(err) {
		if _, rootErr := disk.Lstat(root); rootErr != nil {
			return nil, missing(m)
		}
	}
	if err != nil {
		return nil, p.readFailure(err)
	}

	for _, o := range list.LeftOut {
		artifact.LeftOut = append(artifact.LeftOut, LeftOut(o))
		if o.Rule == walk.Special {
			artifact.warn("skipped %s, which is a socket, FIFO or device", o.Path)
		}
	}
	part := &part{mount: m, root: root, filter: tree.Filter}
	// What its name gives away is never even read.
	part.files = slices.DeleteFunc(list.Files, func(file *walk.File) bool {
		return p.holdBack(part, file, nil, artifact)
	})
	return part, nil
}

func missing(m mount) error {
	switch {
	case m.built:
		return fmt.Errorf("the build did not write %s; check its output", m.from)
	case m.included:
		return fmt.Errorf(`%s does not exist; create it, or correct "include"`, m.from)
	}
	return fmt.Errorf(`%s does not exist; create it, or correct "src"`, m.from)
}

func (p *pass) read(ctx context.Context, part *part, artifact *Artifact) error {
	contents, err := p.files.Add(ctx, part.files)
	if err != nil {
		return err
	}
	inLayer, prefix := p.inLayer(part.mount), place(p.spec.Prefix)
	part.members = make([]pack.Member, 0, len(contents))
	for i, file := range part.files {
		content := contents[i]
		if content.Traits.Secret && p.holdBack(part, file, content, artifact) {
			continue
		}
		p.warnIfKeptFromGit(part, file, artifact)
		m := pack.Member{Name: file.Path, Mode: permFile, File: file, Content: content}
		switch {
		case file.Link != "":
			m.Mode = permLink
		case content.Traits.Program.Executable() || p.mustExecute(file.Path):
			m.Mode = permExecutable
		}
		if inLayer {
			m.Name = part.layer + "/" + strings.TrimPrefix(file.Path[len(part.to):], "/")
			m.Name = strings.TrimSuffix(m.Name, "/")
		} else if prefix != "" {
			m.Name = prefix + "/" + m.Name
		}
		part.members = append(part.members, m)
	}
	return nil
}

func (r *rules) mustExecute(name string) bool { return name == bootstrap || r.executable.Covers(name) }

// archive merges parts, and returns last if that has the same files.
func (p *pass) archive(parts []*part, last *Archive, artifact *Artifact) (*Archive, error) {
	var members []pack.Member
	for _, part := range parts {
		members = overlay(members, part.members, func(name string) {
			if part.included {
				p.replaced = append(p.replaced, name)
				artifact.warn("%s from %s replaces a different file of that name", name, part.from)
			}
		})
	}
	if len(parts) > 1 {
		if file, inside := clash(members); file != "" {
			return nil, fmt.Errorf("%s would be both a file and the folder of %s; ship one of them elsewhere", file, inside)
		}
	}
	members, dangling := pack.CutDangling(members)
	for _, name := range dangling {
		artifact.LeftOut = append(artifact.LeftOut, LeftOut{name, "a link to something that does not ship"})
	}
	warnOfPasswords(members, artifact)
	warnOfSpellings(members, artifact)
	source := builtContent{p.files.Pack(), members, p.shelf()}
	archive := newBuiltArchive(source)
	if last != nil && last.digest == archive.digest {
		if was, ok := last.content.(builtContent); ok && was.pack == source.pack {
			return last, nil // which may have its zip already
		}
	}
	return archive, nil
}

// overlay merges two sorted lists. Where both have a name, top wins.
func overlay(base, top []pack.Member, replaced func(name string)) []pack.Member {
	if len(base) == 0 {
		return top
	}
	merged := make([]pack.Member, 0, len(base)+len(top))
	for _, m := range top {
		for len(base) > 0 && base[0].Name <= m.Name {
			if base[0].Name < m.Name {
				merged = append(merged, base[0])
			} else if base[0].Content.SHA256 != m.Content.SHA256 {
				replaced(m.Name)
			}
			base = base[1:]
		}
		merged = append(merged, m)
	}
	return append(merged, base...)
}

// clash finds a name in a sorted list that is also another's folder.
func clash(members []pack.Member) (file, inside string) {
	var prefixes []string // the names so far that the current one starts with
	for _, m := range members {
		prefixes = slices.DeleteFunc(prefixes, func(p string) bool { return !strings.HasPrefix(m.Name, p) })
		for _, p := range prefixes {
			if m.Name[len(p)] == '/' {
				return p, m.Name
			}
		}
		prefixes = append(prefixes, m.Name)
	}
	return "", ""
}

func builtFingerprint(parts []*part) string {
	sum := sha256.New()
	var line []byte
	for _, part := range parts {
		if !part.built {
			continue
		}
		for _, m := range part.members {
			line = append(append(append(line[:0], m.Content.SHA256[:]...), m.Name...), 0)
			sum.Write(line)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
