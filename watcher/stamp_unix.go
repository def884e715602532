//go:build unix

package watcher

import (
	"errors"

	"golang.org/x/sys/unix"
)

// stat returns the stamp of what path leads to.
func stat(path string) (stamp, error) { return stampBy(unix.Stat, path) }

// lstat returns the stamp of path itself, even if it is a link.
func lstat(path string) (stamp, error) { return stampBy(unix.Lstat, path) }

func stampBy(call func(string, *unix.Stat_t) error, path string) (stamp, error) {
	var st unix.Stat_t
	err := call(path, &st)
	for errors.Is(err, unix.EINTR) { // Network and FUSE mounts let signals interrupt.
		err = call(path, &st)
	}
	if err != nil {
		return stamp{}, err
	}
	return stamp{
		id:     fileID{device: uint64(st.Dev), inode: st.Ino}, //nolint:unconvert // Dev is an int32 on macOS.
		size:   st.Size,
		mtime:  st.Mtim.Nano(),
		ctime:  st.Ctim.Nano(),
		isDir:  st.Mode&unix.S_IFMT == unix.S_IFDIR,
		isLink: st.Mode&unix.S_IFMT == unix.S_IFLNK,
	}, nil
}
