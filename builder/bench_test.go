//go:build unix

package builder_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fnwatch/fnwatch/builder"
)

var benchTree = flag.String("tree", "", "benchmark a copy of this folder, and not a generated one")

// benchSite has 14,000 files and 42 MB, like a handler with the AWS SDK.
func benchSite(b *testing.B) *site {
	s := newSite(b, nil)
	if *benchTree != "" {
		s.ok(os.CopyFS(s.spec.Src, os.DirFS(*benchTree)))
	} else {
		for i := range 14_000 {
			s.put(tree{fmt.Sprintf("fn/node_modules/p%d/d%d/f%d.js", i/200, i/20, i): prose(uint64(i), 200+i%29*200)})
		}
	}
	s.put(tree{"fn/index.js": "0"})
	s.settle("fn/index.js")
	return s
}

func BenchmarkBuild(b *testing.B) {
	s := benchSite(b)
	edits := 0
	edit := func() tree { edits++; return tree{"fn/index.js": fmt.Sprint(edits)} }
	run := func(name string, step func() *builder.Artifact) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			start := cpuTime()
			var z builder.Zip
			for b.Loop() {
				var err error
				if z, err = step().Code.Zip(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64((cpuTime()-start).Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(z.Size), "zip-bytes")
		})
	}
	run("cold", func() *builder.Artifact { s.restart(); s.ok(os.RemoveAll(s.at(".fnwatch"))); return s.built() })
	run("unchanged", func() *builder.Artifact { s.restart(); return s.built() })
	run("edited", func() *builder.Artifact { s.restart(); s.put(edit()); return s.built() })
	run("saved", func() *builder.Artifact { return s.saved(edit()) })
}

// cpuTime is steadier than the clock on a busy machine.
func cpuTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
