package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Open opens a file for reading.
func Open(path string) (*os.File, error) { return os.Open(path) }

// Lstat describes the file at path.
func Lstat(path string) (Info, error) {
	fi, err := os.Lstat(path)
	if err != nil {
		return Info{}, err
	}
	return describe(path, fi), nil
}

// StampOf returns the stamp of an open file.
func StampOf(f *os.File) (Stamp, error) {
	fi, err := f.Stat()
	if err != nil {
		return Stamp{}, err
	}
	var basic struct { // FILE_BASIC_INFO, the only source of the change time
		Created, Accessed, Written, Changed windows.Filetime
		Attributes                          uint64
	}
	err = windows.GetFileInformationByHandleEx(windows.Handle(f.Fd()), windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	s := Stamp{Size: fi.Size(), Modified: fi.ModTime().UnixNano()}
	if s.Changed = s.Modified; basic.Changed != (windows.Filetime{}) {
		s.Changed = basic.Changed.Nanoseconds()
	}
	return s, nil
}

// List describes what is in dir, in no particular order.
func List(dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, e := range entries {
		if fi, err := e.Info(); err == nil {
			infos = append(infos, describe(filepath.Join(dir, e.Name()), fi))
		}
	}
	return infos, nil
}

func describe(path string, fi fs.FileInfo) Info {
	info := Info{Name: fi.Name(), Stamp: Stamp{Size: fi.Size()}}
	switch {
	case fi.IsDir():
		info.Kind = Dir
	case fi.Mode()&fs.ModeSymlink != 0, fi.Mode()&fs.ModeIrregular != 0 && isJunction(path):
		info.Kind = Link
	case fi.Mode()&(fs.ModeSocket|fs.ModeNamedPipe|fs.ModeDevice) != 0:
		info.Kind = Special
	default:
		// A file that cannot be opened keeps a stamp that matches no record,
		// so it fails by name when it is read, and only if it ships.
		if f, err := Open(path); err == nil {
			info.Stamp, _ = StampOf(f)
			f.Close()
		}
	}
	return info
}

func isJunction(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
