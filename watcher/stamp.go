package watcher

// A stamp is what the file system says about a path without it being read. Any
// edit changes it: mtime can be put back, but ctime cannot.
type stamp struct {
	id           fileID
	size         int64
	mtime, ctime int64 // Unix nanoseconds
	isDir        bool
	isLink       bool
	// racy is set by polling while the times cannot be trusted. Its end makes
	// the stamp differ, so the file is looked at once more.
	racy bool
}

// A fileID stays with a file or folder when it is renamed.
type fileID struct{ device, inode uint64 }
