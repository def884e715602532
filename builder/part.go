package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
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
	// unread are the indexes of the members that have only their file so far.
	unread []int
	// delicate are the files, in order, that a change to another could hold back or warn of.
	delicate []*walk.File
}

// list walks a mount, and notes in artifact what it leaves out.
func (p *pass) list(ctx context.Context, m mount, artifact *Artifact) (*part, error) {
	root := p.names.Resolve(m.from)
	// A small system is within the limit on files. A drive's root on Windows may well be a project.
	if root == "/" {
		return nil, errors.New("/ is the whole disk; name the function's own folder, relative to the config")
	}
	f := p.shipFilter(m, root)
	key := fmt.Sprintf("%#v %q %q", m, root, f.Skip)
	last := p.unit.parts[key]
	if last == nil || m.unpacked {
		last = &part{tree: &walk.Tree{Root: root, Filter: f, Names: p.names, KeepLinks: !p.google}}
		if !m.unpacked {
			last.tree.Bounds = []string{p.spec.Workspace, p.names.Resolve(p.path(workDir))}
		}
	}
	part := &part{mount: m, tree: last.tree}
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
	part.members = make([]pack.Member, 0, len(list.Files))
	kept := carryOver{last.members, last.delicate}
	for _, file := range list.Files {
		if member, ok := kept.find(file); ok && p.files.Keep(member) {
			part.members = append(part.members, member)
		} else if !p.holdBack(part, file, nil, artifact) { // what its name gives away is never even read
			part.unread = append(part.unread, len(part.members))
			part.members = append(part.members, pack.Member{File: file})
		}
	}
	return part, nil
}

// carryOver is what is left of a part's last build, as a new listing goes through it in order.
type carryOver struct {
	members  []pack.Member
	delicate []*walk.File
}

// find returns the member that file became, if that still holds.
func (c *carryOver) find(file *walk.File) (pack.Member, bool) {
	for len(c.members) > 0 && (c.members[0].File == file || c.members[0].File.Path <= file.Path) {
		member := c.members[0]
		c.members = c.members[1:]
		if len(c.delicate) > 0 && c.delicate[0] == member.File {
			c.delicate = c.delicate[1:]
		} else if member.File == file {
			return member, true
		}
	}
	return pack.Member{}, false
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
		if mayHoldSecret(file, content) {
			part.delicate = append(part.delicate, file)
			p.warnIfKeptFromGit(part, file, artifact)
		}
		part.members[part.unread[i]] = pack.Member{Name: p.nameOf(part, file), Mode: p.modeOf(file, content), File: file, Content: content}
	}
	if part.unread = nil; dropped {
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

func partSizes(parts []*part) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, part := range parts {
			for _, m := range part.members {
				if !yield(m.File.Path, m.File.Stamp.Size) {
					return
				}
			}
		}
	}
}
