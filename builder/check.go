package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	bootstrap = "bootstrap"

	// lambdaLimit is shared by a function's code and its layers, unzipped.
	lambdaLimit = 250 << 20
	// maxPackageSize is fnwatch's own bound, as Google documents none for generation 2.
	maxPackageSize = 2 << 30
	// zip64Entries is the count from which a zip needs the zip64 format.
	zip64Entries = 1<<16 - 1
)

// check refuses a package that cannot work for spec, and returns a copy of a
// shared artifact with the warnings that are the spec's own.
func check(ctx context.Context, shared *Artifact, spec Spec) (*Artifact, error) {
	if err := cmp.Or(checkEmpty(shared), checkSize(spec, shared.size(), shared.sizes)); err != nil {
		return nil, err
	}
	warnings, err := Check(ctx, shared, spec, spec.Platform)
	if err != nil {
		return nil, err
	}
	a := *shared
	a.Warnings = slices.Concat(a.Warnings, warnings)
	return &a, nil
}

// Check refuses spec's package if it cannot work on platform, and warns of what
// may not. A build has checked it against what the config declares; this is for
// a caller that has learned the rest from the cloud.
func Check(ctx context.Context, artifact *Artifact, spec Spec, platform Platform) (warnings []string, err error) {
	a := *artifact
	a.Warnings = nil
	if platform.Cloud == GCP {
		err = checkBuildpack(ctx, &a, spec, platform)
	} else {
		err = cmp.Or(checkBootstrap(a.Code, platform), checkNativeCode(&a, spec, platform))
		checkLambda(&a, platform)
	}
	return a.Warnings, err
}

func checkEmpty(a *Artifact) error {
	if slices.ContainsFunc(a.Code.entries, func(e Entry) bool { return e.Size > 0 }) {
		return nil
	}
	if len(a.Code.entries) > 0 {
		return errors.New("the package is empty: every file in it has no content; check the source and the build")
	}
	if len(a.LeftOut) == 0 {
		return errors.New(`the package is empty: there is no file to ship; check "src" and the build's output`)
	}
	var rules []string
	for _, l := range a.LeftOut {
		rules = append(rules, l.Rule)
	}
	slices.Sort(rules)
	return fmt.Errorf("the package is empty: every file is left out (%s); loosen the rules", recipe.Several(slices.Compact(rules)))
}

func (a *Artifact) size() (total int64) {
	for _, archive := range a.archives() {
		total += archive.size
	}
	return total
}

func (a *Artifact) sizes(yield func(string, int64) bool) {
	for _, archive := range a.archives() {
		for i := range archive.entries {
			if !yield(archive.entries[i].Path, archive.entries[i].Size) {
				return
			}
		}
	}
}

// checkSize refuses a total over the limit, and names the largest of files.
func checkSize(spec Spec, total int64, files iter.Seq2[string, int64]) error {
	limit, whose := int64(lambdaLimit), "Lambda's"
	if spec.Platform.Cloud == GCP {
		limit, whose = maxPackageSize, "fnwatch's"
	}
	if total < limit {
		return nil
	}
	sizes := map[string]int64{}
	for name, bytes := range files {
		sizes[folderOf(name)] += bytes
	}
	largest := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b))
	})
	largest = largest[:min(len(largest), 5)]
	for i, name := range largest {
		largest[i] = fmt.Sprintf("%s (%s)", name, size.Format(sizes[name]))
	}
	return fmt.Errorf("the package is %s unzipped, and %s limit is %s; exclude some of it, starting with the largest: %s",
		size.Format(total), whose, size.Format(limit), strings.Join(largest, ", "))
}

// folderOf returns a path's top folder, or its npm package.
func folderOf(name string) string {
	steps := strings.SplitAfter(name, "/")
	n := 1
	for n < len(steps) && slices.ContainsFunc([]string{nodeModules + "/", "nodejs/", ".pnpm/", "@"}, func(prefix string) bool {
		return strings.HasPrefix(steps[n-1], prefix)
	}) {
		n++
	}
	return strings.Join(steps[:n], "")
}

func checkLambda(a *Artifact, platform Platform) {
	if h := handlerOf(platform.Runtime, platform.Handler); len(h.files) > 0 && h.in(a) == "" {
		if a.Code.has(h.typed) {
			a.warn(`Lambda does not run TypeScript, so %s cannot be the handler's file; set "build: node"`, h.typed)
		} else {
			a.warn("the package has no %s, which %s needs; it will fail unless a layer holds it", h.files[0], h.neededBy)
		}
	}
	// Only a ready zip can have these modes.
	var unusable []string
	for i := range a.Code.entries {
		if e := &a.Code.entries[i]; e.Mode == ModeUnreadable || (e.Path == bootstrap && e.Mode == ModeFile) {
			unusable = append(unusable, e.Path)
		}
	}
	if len(unusable) > 0 {
		a.warn("the zip's permissions keep Lambda from using %s; zip files with mode 644, and programs with 755", recipe.Several(unusable))
	}
	for _, archive := range a.archives() {
		if n := len(archive.entries); n >= zip64Entries {
			a.warn("the zip has %d files, so it uses the zip64 format, which Lambda may refuse; bundle or exclude some", n)
		}
	}
}
