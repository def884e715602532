package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

func (p *project) version(ctx context.Context) (execution, error) {
	return execute(p.command(ctx, p.binary, "version"))
}

// setting describes what is measured, and on what.
func (b *bench) setting(ctx context.Context) (string, error) {
	p, err := b.newProject("empty", debounce)
	if err != nil {
		return "", err
	}
	version, err := p.version(ctx)
	if err != nil {
		return "", err
	}
	files, total, err := diskUse(b.npmTree)
	if err != nil {
		return "", err
	}
	hardware := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := procField("cpuinfo", "model name"); model != "" {
		hardware += " of " + model
	}
	if kB, err := strconv.ParseFloat(strings.TrimSuffix(procField("meminfo", "MemTotal"), " kB"), 64); err == nil {
		hardware += fmt.Sprintf(", %.0f GiB", kB/(1<<20))
	}
	return fmt.Sprintf("- Binary: %s\n- Hardware: %s\n- Tree: %d files, %v, in the page cache\n- Times are medians of %d runs (%d for peak memory, ten trees and the CPU of a save), taken in turns with what they are compared against\n",
		strings.Join(strings.Fields(string(version.stdout)), " "), hardware, files, total, b.runs, b.slowRuns()), nil
}

// procField returns the value of a "name: value" line in one of Linux's /proc files, or "".
func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if m := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

// A usage is what a running process has used so far, and holds now.
type usage struct {
	cpu      time.Duration
	resident size
}

func usageOf(process *os.Process) (usage, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	if err != nil {
		return usage{}, fmt.Errorf("this measure needs Linux's /proc: %w", err)
	}
	// proc_pid_stat(5) numbers the fields from 1. The second is a name, which may hold spaces.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	const userTicks, systemTicks, residentPages, tick = 14, 15, 24, 10 * time.Millisecond
	return usage{
		cpu:      time.Duration(field(userTicks)+field(systemTicks)) * tick,
		resident: size(field(residentPages) * int64(os.Getpagesize())),
	}, nil
}
