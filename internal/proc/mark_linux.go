package proc

import (
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

// A mark finds the descendants of a group's programs after they have left the group. It is a
// random number, kept in a resource limit that Linux no longer enforces. Every child inherits
// it, even with a new session and an empty environment. Zero marks nothing.
type mark uint64

func newMark(daemons Daemons) mark {
	if daemons == SpareDaemons {
		return 0
	}
	return mark(1<<40 + rand.Uint64N(1<<60))
}

// put fails only for a process that has already ended, or where the limit has been lowered.
func (m mark) put(pid int) {
	if m != 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}, nil)
	}
}

// killScript returns shell commands that kill every marked process.
func (m mark) killScript() string {
	if m == 0 {
		return ""
	}
	return fmt.Sprintf(`for f in $(grep -ls '^Max file locks  *%d ' /proc/[0-9]*/limits); do f=${f#/proc/}; kill -s KILL "${f%%/*}"; done; `, m)
}
