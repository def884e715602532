package deployer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Want is what a push asks for.
type Want struct {
	Content  Content
	CodeOnly bool
	// Publish, Aliases and Tag are the release to make, if any.
	Publish bool
	Aliases []string
	Tag     string
	// Force goes on over drift.
	Force bool
}

// State is what is known of the cloud.
type State struct {
	Observed
	// Deployed is unknown if the package could not be read.
	Deployed Content
	// Losses lists what replacing the deployed package would drop that a first
	// push should not.
	Losses []string

	// Releases are needed only if a release is wanted.
	Releases Releases
	// Publishes is whether the function is a [Publisher].
	Publishes bool
	// NewVersion is set once this push has made a version.
	NewVersion bool
}

// Steps are the writes that bring a function to what is wanted, in the order of
// the fields. The zero value is "nothing to do".
type Steps struct {
	// The first four make up one [Deployment].
	Create   bool
	Code     bool
	Settings []Difference
	Finish   bool

	Publish bool
	Move    []string // aliases to create or move
	Tag     bool

	// Drift, if not empty, is why none of the steps may be taken.
	Drift string
	// NewCode is set when Code replaces other content, rather than sends the same again.
	NewCode bool
	// Foreign is set when Code replaces a package that this checkout cannot
	// account for.
	Foreign  bool
	Warnings []string
}

// Deploys reports whether s needs a [Deployment].
func (s Steps) Deploys() bool { return s.Create || s.Code || len(s.Settings) > 0 || s.Finish }

// Empty reports whether s writes nothing.
func (s Steps) Empty() bool { return !s.Deploys() && !s.Publish && len(s.Move) == 0 && !s.Tag }

// Plan decides what a push does. An error means that no push can succeed until
// the user changes something.
func Plan(want Want, state State, memory Memory) (Steps, error) {
	var s Steps
	if state.Exists {
		if err := s.planSettings(want, state); err != nil {
			return Steps{}, err
		}
		s.planCode(want, state, memory)
	} else {
		if want.CodeOnly {
			return Steps{}, errors.New("the function does not exist, and code_only forbids creating it; check the name, region and account, or create it with the tool that owns it")
		}
		s.Create, s.Code = true, true
	}
	if err := s.planRelease(want, state, memory); err != nil {
		return Steps{}, err
	}
	if want.Force {
		s.Drift = ""
	}
	return s, nil
}

// PlanRelease decides what is left of a push once the function itself holds what
// is wanted.
func PlanRelease(want Want, state State, memory Memory) (Steps, error) {
	var s Steps
	err := s.planRelease(want, state, memory)
	if want.Force {
		s.Drift = ""
	}
	return s, err
}

func (s *Steps) planSettings(want Want, state State) error {
	for _, d := range state.Differences {
		switch {
		case !want.CodeOnly:
			s.Settings = append(s.Settings, d)
			s.Code = s.Code || d.NeedsCode
		case d.NeedsCode:
			return fmt.Errorf("%s is %s in the cloud and %s in the config, and code_only forbids changing it; make the two agree", d.Key, d.From, d.To)
		default:
			s.warn("%s differs from the config, and is left alone under code_only", d.Key)
		}
	}
	return nil
}

func (s *Steps) planCode(want Want, state State, memory Memory) {
	s.Finish = state.Unfinished != ""
	if state.Deployed == want.Content {
		s.Code = s.Code || state.Failure != ""
		return
	}
	s.Code, s.NewCode = true, true
	s.Foreign = !memory.Explains(state.Deployed)
	switch {
	case s.Foreign && memory.Baseline.Known():
		s.Drift = "someone else deployed since this checkout's last push"
	case slices.Contains(memory.Displaced, want.Content.Digest()):
		s.Drift = "this is the code that a rollback or restore took out of service"
	case s.Foreign && len(state.Losses) > 0:
		s.Drift = "a first push would remove " + strings.Join(state.Losses, ", ")
	case s.Foreign:
		s.warn("adopting the function: this checkout has not pushed to it before")
	}
}

func (s *Steps) planRelease(want Want, state State, memory Memory) error {
	if !want.Publish {
		return nil
	}
	r := state.Releases
	// Whether the release will end on a version that is not there yet.
	coming := s.Deploys() || r.Current == ""
	s.Publish = coming && state.Publishes
	current, _ := r.Version(r.Current)
	if !coming && current.Failed {
		return fmt.Errorf("version %s holds this code and failed to start; `fnwatch logs` may say why, and an edit publishes a new one", current.ID)
	}

	for _, name := range want.Aliases {
		alias, exists := r.Alias(name)
		if !exists {
			s.Move = append(s.Move, name)
			continue
		}
		history := r.History(alias, memory.Aliases[name])
		switch {
		case history.Tag:
			return fmt.Errorf("%s is a tag, which never moves; take it out of release.aliases, or remove it with `fnwatch alias rm`", name)
		case !coming && alias.routesOnlyTo(r.Current), !state.Publishes && alias.routesOnlyTo(Latest):
			// Already there, or gets there by itself.
		case coming || state.NewVersion || history.cutOff(current, want.Content.Digest()):
			s.Move = append(s.Move, name)
			if r.hasCanary(alias) && s.Drift == "" {
				s.Drift = fmt.Sprintf("%s has a canary (%s), which moving it would end", name, alias)
			}
			if left, ok := history.turnedFrom(r, alias); ok && left.Digest == want.Content.Digest() && s.Drift == "" {
				s.Drift = fmt.Sprintf("%s was moved back to version %s, and this is the code of version %s again", name, alias, left.ID)
			}
		case r.Behind(alias):
			s.warn("%s is behind: it stays on version %s, while the newest is %s; `fnwatch alias set` moves it", name, alias, r.Current)
		}
	}
	return s.planTag(want, r, coming)
}

func (s *Steps) planTag(want Want, r Releases, coming bool) error {
	if want.Tag == "" {
		return nil
	}
	tag, exists := r.Alias(want.Tag)
	if !exists {
		s.Tag = true
		return nil
	}
	if !coming && tag.routesOnlyTo(r.Current) {
		return nil
	}
	if v, _ := r.Version(tag.Routes[0].Version); len(tag.Routes) > 1 || v.Digest != want.Content.Digest() {
		return fmt.Errorf("the tag %s already names other content (version %s), and tags never move; choose another name", want.Tag, tag)
	}
	s.warn("the tag %s stays on version %s, which has the same code", want.Tag, tag)
	return nil
}

func (s *Steps) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}
