//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// flushDisks keeps the writing back of a copied tree out of the timings.
func flushDisks() { syscall.Sync() }

// peakResident returns the most memory that a finished process held.
func peakResident(process *os.ProcessState) (size, error) {
	peak := size(process.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // The others count in KiB.
		peak *= 1024
	}
	return peak, nil
}
