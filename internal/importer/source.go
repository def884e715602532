package importer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// generated are the folders where tools keep copies that nobody edits.
var generated = []string{".aws-sam", ".fnwatch", ".serverless", ".terraform", "cdk.out"}

// locate returns the absolute form of a source path that another tool's file
// states, starting from the first of bases where it exists. It returns "" if the
// path is not there, or is only some tool's copy.
func locate(stated string, bases ...string) string {
	if stated == "" {
		return ""
	}
	stated = filepath.FromSlash(strings.ReplaceAll(stated, `\`, "/"))
	for _, base := range bases {
		path := filepath.Join(base, stated)
		if filepath.IsAbs(stated) {
			path = filepath.Clean(stated)
		}
		isCopy := slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(part string) bool {
			return slices.Contains(generated, part)
		})
		if !isCopy && exists(path) {
			return path
		}
	}
	return ""
}

func exists(elem ...string) bool {
	_, err := os.Stat(filepath.Join(elem...))
	return err == nil
}

func isArchive(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".zip" || ext == ".jar"
}

// needsCompiling reports whether the folder src cannot run on runtime as it is.
func needsCompiling(runtime, src string) bool {
	switch {
	case isArchive(src):
		return false
	case strings.HasPrefix(runtime, "provided"):
		return !exists(src, "bootstrap")
	}
	return strings.HasPrefix(runtime, "java") || strings.HasPrefix(runtime, "dotnet") || strings.HasPrefix(runtime, "go")
}

// leaveUnbuilt blanks the source of a function that its owner builds in a way that
// fnwatch cannot tell. Pushing the folder as it is would break the function.
func (d *Draft) leaveUnbuilt(f *Function) {
	f.Src, f.Exclude = "", nil
	d.notef(`%s: its code must be built first; fill in "src" with the built .zip or .jar, or with the folder and add a "build" command`, f.Key)
}

func (d *Draft) noteImage(key string) {
	d.notef("%s: left out, since it is deployed from a container image; go on deploying it with the tool that builds the image", key)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
