package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// part is the files that one mount contributes. The next build starts from it,
// and judges only the files that are new or delicate.
type part struct {
	mount
	tree    *walk.Tree
	members []pack.Member
	pack    *pack.Pack // which holds their data
	size    int64
	// unread are the indexes of the members that have only their file so far.
	unread []int
	// delicate are the files that every build must judge: those that were read too soon
	// after a write, and those that a change to another file could hold back or warn of.
	delicate map[*walk.File]bool
}

// list walks a mount, and notes in artifact what it leaves out.
func (p *pass) list(ctx context.Context, m mount, artifact *Artifact) (*part, error) {
	root := p.names.Resolve(m.from)
	// A small system is within the limit on files. A drive's root on Windows may well be a project.
	if root == "/" {
		return nil, errors.New("/ is the whole disk; name the function's own folder, relative to the config")
	}
	f := p.shipFilter(m, root)
	key := fmt.Sprintf("%d %#v %q %q", len(p.parts), m, root, f.Skip) // a mount may be named twice
	last := p.unit.parts[key]
	if last == nil || m.unpacked {
		last = &part{tree: &walk.Tree{Root: root, Filter: f, Names: p.names, KeepLinks: !p.google}}
		if !m.unpacked {
			last.tree.Bounds = []string{p.spec.Workspace, p.names.Resolve(p.path(workDir))}
		}
	}
	part := &part{mount: m, tree: last.tree, delicate: map[*walk.File]bool{}}
	p.parts[key] = part
	list, err := part.tree.Scan(ctx)
	if !m.built && !m.unpacked {
		p.watch.addTree(m.from, shipped, part.tree, list)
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
	var kept []pack.Member
	if last.pack != nil && last.pack == p.files.Pack() {
		if kept, p.carried = last.members, true; list.Unchanged && len(last.delicate) == 0 {
			part.members, part.size = last.members, last.size
			return part, nil
		}
	}
	part.members = make([]pack.Member, 0, len(list.Files))
	for _, file := range list.Files {
		for len(kept) > 0 && kept[0].File != file && kept[0].File.Path <= file.Path {
			kept = kept[1:]
		}
		switch {
		case len(kept) > 0 && kept[0].File == file && !last.delicate[file]:
			part.members, kept = append(part.members, kept[0]), kept[1:]
		case p.holdBack(part, file, nil, artifact): // what its name gives away is never even read
			continue
		default:
			part.unread = append(part.unread, len(part.members))
			part.members = append(part.members, pack.Member{File: file})
		}
		part.size += file.Stamp.Size
	}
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

// read completes the part's members, and drops those whose content is a secret.
func (p *pass) read(ctx context.Context, part *part, artifact *Artifact) error {
	files := make([]*walk.File, len(part.unread))
	for i, at := range part.unread {
		files[i] = part.members[at].File
	}
	contents, err := p.files.Add(ctx, files)
	if err != nil {
		return err
	}
	dropped := false
	for i, file := range files {
		content := contents[i]
		if content.Traits.Secret && p.holdBack(part, file, content, artifact) {
			dropped = true
			continue
		}
		p.warnIfKeptFromGit(part, file, artifact)
		if file.Link == "" && !content.Settled() {
			part.delicate[file] = true
		}
		part.members[part.unread[i]] = pack.Member{Name: p.nameOf(part, file), Mode: p.modeOf(file, content), File: file, Content: content}
	}
	part.unread, part.pack = nil, p.files.Pack()
	if dropped {
		part.members = slices.DeleteFunc(part.members, func(m pack.Member) bool { return m.Content == nil })
	}
	return nil
}

func (p *pass) nameOf(part *part, file *walk.File) string {
	switch {
	case p.inLayer(part.mount):
		return strings.TrimSuffix(part.layer+"/"+strings.TrimPrefix(file.Path[len(part.to):], "/"), "/")
	case p.prefix != "":
		return p.prefix + "/" + file.Path
	}
	return file.Path
}

func (r *rules) modeOf(file *walk.File, content *pack.Content) fs.FileMode {
	switch {
	case file.Link != "":
		return permLink
	case content.Traits.Program.Executable(), r.mustExecute(file.Path):
		return permExecutable
	}
	return permFile
}

func (r *rules) mustExecute(name string) bool { return name == bootstrap || r.executable.Covers(name) }

// checkParts refuses what is too large before a byte of it is read.
func checkParts(spec Spec, parts []*part) error {
	var total int64
	for _, part := range parts {
		total += part.size
	}
	return checkSize(spec, total, func(yield func(string, int64) bool) {
		for _, part := range parts {
			for _, m := range part.members {
				if !yield(m.File.Path, m.File.Stamp.Size) {
					return
				}
			}
		}
	})
}
