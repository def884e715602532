package main

import (
	"errors"
	"os"
)

func flushDisks() {}

func peakResident(*os.ProcessState) (size, error) {
	return 0, errors.New("peak memory is measured on Linux and macOS only")
}
