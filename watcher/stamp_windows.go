package watcher

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// stat returns the stamp of what path leads to.
func stat(path string) (stamp, error) { return stampBy(0, path) }

// lstat returns the stamp of path itself, even if it is a link.
func lstat(path string) (stamp, error) { return stampBy(windows.FILE_FLAG_OPEN_REPARSE_POINT, path) }

// fileBasicInfo is FILE_BASIC_INFO, which holds the change time that os.Stat leaves out.
type fileBasicInfo struct {
	creation, access, write, change windows.Filetime
	attributes, _                   uint32
}

// fileAttributeTagInfo is FILE_ATTRIBUTE_TAG_INFO.
type fileAttributeTagInfo struct{ attributes, reparseTag uint32 }

func stampBy(flags uint32, path string) (stamp, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return stamp{}, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return stamp{}, err
	}
	defer windows.CloseHandle(h)

	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(h, &info); err != nil {
		return stamp{}, err
	}
	basic, err := query[fileBasicInfo](h, windows.FileBasicInfo)
	if err != nil {
		return stamp{}, err
	}
	// FAT has no reparse tags, and fails. Other tags than these two, such as
	// OneDrive's, mark ordinary files and folders.
	tag, _ := query[fileAttributeTagInfo](h, windows.FileAttributeTagInfo)
	isLink := info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 &&
		(tag.reparseTag == windows.IO_REPARSE_TAG_SYMLINK || tag.reparseTag == windows.IO_REPARSE_TAG_MOUNT_POINT)
	return stamp{
		id:     fileID{device: uint64(info.VolumeSerialNumber), inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)},
		size:   int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		mtime:  basic.write.Nanoseconds(),
		ctime:  basic.change.Nanoseconds(),
		isDir:  info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 && !isLink,
		isLink: isLink,
	}, nil
}

func query[T fileBasicInfo | fileAttributeTagInfo](h windows.Handle, class uint32) (T, error) {
	var out struct {
		_    [0]uint64 // Windows wants the buffer aligned to 8 bytes.
		info T
	}
	err := windows.GetFileInformationByHandleEx(h, class, (*byte)(unsafe.Pointer(&out.info)), uint32(unsafe.Sizeof(out.info)))
	return out.info, err
}
