// Package disk reads what the file system knows about files, quickly.
package disk

import (
	"errors"
	"io/fs"
	"syscall"
	"time"
)

// Stamp changes whenever a file's content does, unless both writes fall in one
// tick of the file system's clock. Programs can put Modified back, but not Changed.
type Stamp struct {
	Size              int64
	Modified, Changed int64 // Unix nanoseconds
	Inode             uint64
}

// Kind is a type of file.
type Kind uint8

// The kinds of file.
const (
	File Kind = iota
	Dir
	Link
	Special // a socket, FIFO or device
)

// Info describes a file, without following a link.
type Info struct {
	Name  string
	Kind  Kind
	Stamp Stamp
}

const (
	fineTick   = 50 * time.Millisecond // kernels stamp files from a clock that ticks every 1 to 16 ms
	coarseTick = 2 * time.Second       // FAT's resolution, the worst in use
)

// Settled reports whether any write after now would change the stamp.
func (s Stamp) Settled(now time.Time) bool {
	if wholeSecond(s.Modified) && now.Sub(time.Unix(0, s.Modified)).Abs() <= coarseTick {
		return false
	}
	tick := fineTick
	if wholeSecond(s.Changed) {
		tick = coarseTick
	}
	return now.Sub(time.Unix(0, s.Changed)) > tick
}

// Between reports whether the file may have been written from start to end.
func (s Stamp) Between(start, end time.Time) bool {
	if wholeSecond(s.Changed) {
		start = start.Add(-coarseTick)
	}
	return s.Changed > start.UnixNano() && s.Changed <= end.Add(coarseTick).UnixNano()
}

func wholeSecond(nanos int64) bool { return nanos%int64(time.Second) == 0 }

// Absent reports whether err means that nothing is at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
