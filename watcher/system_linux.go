package watcher

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// ampleWatches is room for a large monorepo, one watch a folder, and for an
	// editor that watches it too. Kernels before 5.11 give 8,192.
	ampleWatches = 32768
	// ampleInstances is the kernel's default.
	ampleInstances = 128
)

// silentMounts are the file systems whose files can change on another machine,
// or on the host of a virtual one, where inotify does not see it.
var silentMounts = map[uint32]string{
	unix.AFS_FS_MAGIC:      "AFS",
	unix.AFS_SUPER_MAGIC:   "AFS",
	unix.CEPH_SUPER_MAGIC:  "Ceph",
	unix.CIFS_SUPER_MAGIC:  "CIFS",
	unix.CODA_SUPER_MAGIC:  "Coda",
	unix.FUSE_SUPER_MAGIC:  "FUSE or virtiofs",
	unix.NFS_SUPER_MAGIC:   "NFS",
	unix.OCFS2_SUPER_MAGIC: "OCFS2",
	unix.SMB_SUPER_MAGIC:   "SMB",
	unix.SMB2_SUPER_MAGIC:  "SMB",
	unix.V9FS_MAGIC:        "9p",
	0x0bd00bd0:             "Lustre",
	0x786f4256:             "vboxsf",
	0x7c7c6673:             "prl_fs",
	0xbacbacbc:             "vmhgfs",
}

func silentMount(dir string) string {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return ""
	}
	return silentMounts[uint32(fs.Type)]
}

// explain names the limit behind err, since the errors' own texts mislead:
// ENOSPC is not about disk space here, and EMFILE seldom about open files.
func explain(err error) string {
	switch {
	case errors.Is(err, unix.ENOSPC):
		return "the system is out of inotify watches; " + raise("max_user_watches", 524288)
	case errors.Is(err, unix.EMFILE):
		if _, err := inotifyLimit("max_user_instances"); errors.Is(err, unix.EMFILE) {
			return `this process is out of open files; raise the limit with "ulimit -n"`
		}
		return "the system is out of inotify instances; " + raise("max_user_instances", 1024)
	}
	return err.Error()
}

// raise says how to raise an inotify limit to at least the given value.
func raise(name string, to int) string {
	now, _ := inotifyLimit(name)
	return fmt.Sprintf(`raise the limit with "sudo sysctl fs.inotify.%s=%d"`, name, max(to, 2*now))
}

func inotifyLimit(name string) (int, error) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/" + name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func limits() (string, bool) {
	watches, err := inotifyLimit("max_user_watches")
	if err != nil {
		return fmt.Sprintf("inotify's limits are unknown (%v); if saves go unseen, use --poll", err), false
	}
	instances, _ := inotifyLimit("max_user_instances")
	return describeLimits(watches, instances)
}

func describeLimits(watches, instances int) (string, bool) {
	text := fmt.Sprintf("inotify allows each user %d watched folders and %d instances", watches, instances)
	switch {
	case watches < ampleWatches:
		return text + "; " + raise("max_user_watches", 524288), false
	case instances < ampleInstances:
		return text + "; " + raise("max_user_instances", 1024), false
	}
	return text, true
}
