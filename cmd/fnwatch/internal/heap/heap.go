// Package heap puts off the first garbage collection, when imported.
//
// Go would otherwise collect at 4 MB, while the SDKs are still initialising, and twice
// more while a build lists its files. Nearly all of that memory is in use, so the
// work is wasted. This is a package of its own so that it is initialised early.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstPercent makes the first collection come at 48 MB, as 100 stands for 4 MB.
const firstPercent = 1200

func init() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new(*byte), func(usual int) { debug.SetGCPercent(usual) }, debug.SetGCPercent(firstPercent))
	}
}
