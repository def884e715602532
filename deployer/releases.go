package deployer

import (
	"fmt"
	"slices"
	"strings"
)

// Alias finds an alias by name.
func (r Releases) Alias(name string) (Alias, bool) {
	if i := slices.IndexFunc(r.Aliases, func(a Alias) bool { return a.Name == name }); i >= 0 {
		return r.Aliases[i], true
	}
	return Alias{Name: name}, false
}

// Version finds a version by its ID or, as users type it, by its number.
func (r Releases) Version(id string) (Version, bool) {
	for _, v := range r.Versions {
		if v.ID == id || fmt.Sprint(v.Number) == id {
			return v, true
		}
	}
	return Version{}, false
}

// Newest is the highest version number, or zero if there is none.
func (r Releases) Newest() int {
	if len(r.Versions) == 0 {
		return 0
	}
	return r.Versions[0].Number
}

// Behind reports whether none of a's traffic reaches the function's present code
// and settings.
func (r Releases) Behind(a Alias) bool {
	return !slices.ContainsFunc(a.Routes, func(route Route) bool {
		return route.Version == Latest || route.Version == r.Current
	})
}

// Resolve turns what a user typed for a version into a [Route.Version]: a
// version, the name of an alias for its primary target, or "latest".
func (r Releases) Resolve(name string) (string, error) {
	if v, ok := r.Version(name); ok {
		if v.Failed {
			return "", fmt.Errorf("version %s failed and cannot serve; choose another", v.ID)
		}
		return v.ID, nil
	}
	if a, ok := r.Alias(name); ok {
		return a.Routes[0].Version, nil
	}
	if strings.EqualFold(strings.TrimPrefix(name, "$"), "latest") {
		return Latest, nil
	}
	return "", fmt.Errorf("there is no version or alias %q; `fnwatch status` lists them", name)
}

// hasCanary reports whether a splits its traffic. The route that Lambda leaves to a
// version that failed to warm carries none, and nobody chose it.
func (r Releases) hasCanary(a Alias) bool {
	return slices.ContainsFunc(a.Routes[1:], func(route Route) bool {
		v, _ := r.Version(route.Version)
		return route.Percent > 0 || !v.Failed
	})
}

// routesOnlyTo reports whether all of a's traffic goes to version.
func (a Alias) routesOnlyTo(version string) bool {
	return len(a.Routes) == 1 && a.Routes[0].Version == version
}

// String gives a's targets, such as "7" or "7 at 90%, 8 at 10%".
func (a Alias) String() string {
	if len(a.Routes) == 1 {
		return a.Routes[0].Version
	}
	parts := make([]string, len(a.Routes))
	for i, route := range a.Routes {
		parts[i] = fmt.Sprintf("%s at %g%%", route.Version, route.Percent)
	}
	return strings.Join(parts, ", ")
}
