package watcher

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// ampleFiles is room for a few functions with their node_modules: kqueue needs
// an open file for each watched one.
const ampleFiles = 49152

const raiseFiles = `raise the limit with "sudo sysctl kern.maxfiles=524288 kern.maxfilesperproc=262144" and "ulimit -n 262144"`

func silentMount(dir string) string {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return ""
	}
	name := unix.ByteSliceToString(fs.Fstypename[:])
	if fs.Flags&unix.MNT_LOCAL == 0 || strings.Contains(name, "fuse") || strings.Contains(name, "virtio") {
		return name
	}
	return ""
}

// explain names the limit behind err.
func explain(err error) string {
	switch {
	case errors.Is(err, unix.EMFILE):
		return "this process is out of open files, and macOS needs one for each watched file; " + raiseFiles
	case errors.Is(err, unix.ENFILE):
		return "the system is out of open files, and macOS needs one for each watched file; " + raiseFiles
	}
	return err.Error()
}

func limits() (string, bool) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Sprintf("the limit on open files is unknown (%v); if saves go unseen, use --poll", err), false
	}
	text := fmt.Sprintf("macOS needs an open file for each watched file, and allows %d", limit.Cur)
	if limit.Cur < ampleFiles {
		return text + "; " + raiseFiles, false
	}
	return text, true
}
