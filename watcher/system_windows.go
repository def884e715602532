package watcher

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// silentMount distrusts every network drive: Windows' own servers send events,
// but WSL's files and many Samba shares do not.
func silentMount(dir string) string {
	volume, err := windows.UTF16PtrFromString(filepath.VolumeName(dir) + `\`)
	if err == nil && windows.GetDriveType(volume) == windows.DRIVE_REMOTE {
		return "a network drive"
	}
	return ""
}

func explain(err error) string { return err.Error() }

func limits() (string, bool) { return "Windows sets no limit on watched folders", true }
