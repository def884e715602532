// Package ui shows what fnwatch does: as lines of text or JSON with a [Printer],
// or in a full-screen [Panel]. It calls no cloud and decides nothing.
//
// Whatever it is given to show may come from a file name, a function or a cloud,
// so control characters in it are always spelled out, never sent to the terminal.
package ui
