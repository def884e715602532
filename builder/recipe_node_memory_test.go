package builder_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// This test is not parallel, as it weighs the whole process's heap.
func TestMemoryDoesNotGrowWithTheNumberOfBundledFunctions(t *testing.T) {
	const sourceSize, functions = 2 << 20, 6
	r := newRepo(t, texts{"big.js": `exports.text = "` + strings.Repeat("x", sourceSize) + `";`})
	build := func(from, to int) {
		for i := from; i < to; i++ {
			src := fmt.Sprint("fn", i)
			r.save(src+"/index.js", `exports.handler = () => require("../big.js");`)
			r.build(r.spec(src, builder.Node{}, nodeLambda))
		}
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties sync.Pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	build(0, 1)
	early := heap()
	build(1, functions)
	// esbuild holds on to each result for a moment, even once its bundler is gone.
	for patience := time.After(20 * time.Second); heap()-early > (functions-1)*sourceSize; {
		select {
		case <-patience:
			t.Fatalf("%d more functions hold %d MB more, so each keeps its source", functions-1, (heap()-early)>>20)
		case <-time.Tick(50 * time.Millisecond):
		}
	}
	first := r.spec("fn0", builder.Node{}, nodeLambda)
	r.holds(r.text(r.edit(first, "fn0/index.js", `exports.handler = () => "edited";`), "index.js"), "edited")
}
