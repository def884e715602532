package watcher

// Limits describes the operating system's limits on watching in a sentence, and
// reports whether they look ample for a large project beside an editor. If not,
// the sentence ends with the fix.
func Limits() (description string, ample bool) { return limits() }
