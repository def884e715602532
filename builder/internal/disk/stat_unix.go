//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Open opens a file for reading, and does not hang if it has become a FIFO.
func Open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// Lstat describes the file at path.
func Lstat(path string) (Info, error) {
	info, err := lstatAt(unix.AT_FDCWD, path)
	if err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	info.Name = filepath.Base(path)
	return info, nil
}

// StampOf returns the stamp of an open file.
func StampOf(f *os.File) (Stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	return stamp(&st), nil
}

// List describes what is in dir, in no particular order. It asks relative to
// the open folder, which spares the kernel a walk of each file's whole path.
func List(dir string) ([]Info, error) {
	f, err := Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	fd := int(f.Fd())
	infos := make([]Info, 0, len(names))
	for _, name := range names {
		info, err := lstatAt(fd, name)
		if err == nil {
			infos = append(infos, info)
		} else if !Absent(err) {
			return nil, &fs.PathError{Op: "stat", Path: filepath.Join(dir, name), Err: err}
		}
	}
	return infos, nil
}

func lstatAt(dir int, name string) (Info, error) {
	var st unix.Stat_t
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	info := Info{Name: name, Kind: Special, Stamp: stamp(&st)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Kind = File
	case unix.S_IFDIR:
		info.Kind = Dir
	case unix.S_IFLNK:
		info.Kind = Link
	}
	return info, err
}

func stamp(st *unix.Stat_t) Stamp {
	return Stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino}
}
