//go:build unix && !linux

package proc

// mark does nothing here: only Linux can find a process that has left its group.
type mark struct{}

func newMark(Daemons) mark { return mark{} }

func (mark) put(int) {}

func (mark) killScript() string { return "" }
