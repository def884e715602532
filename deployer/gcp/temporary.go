package gcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

// A revision that gets no traffic has an address only through a tag, so a call gives
// it one for as long as the call lasts.

// temporaryNote marks such a tag. It is not shown as an alias, and the next move of
// any alias removes one that a killed run left behind.
const temporaryNote = "fnwatch:1 temporary"

// lasting returns aliases without the temporary tags.
func lasting(aliases []deployer.Alias) []deployer.Alias {
	return slices.DeleteFunc(aliases, func(a deployer.Alias) bool { return a.Note == temporaryNote })
}

// tagForCall tags a revision. The alias has a name whenever the tag may exist, even with an error.
func (f *function) tagForCall(ctx context.Context, version string) (deployer.Alias, error) {
	const shortest, longest = 3, 8
	room := maxTagAndService - len(shortName(f.service()))
	if room < shortest {
		return deployer.Alias{}, fmt.Errorf("its name leaves no room for the Cloud Run tag that reaches a revision without traffic; use at most %d characters", maxTagAndService-shortest)
	}
	tag := deployer.Alias{Name: "t" + strings.ToLower(rand.Text()[:min(room, longest)-1]), Note: temporaryNote, Routes: []deployer.Route{{Version: version, Percent: 100}}}
	if err := f.checkReady(ctx, tag.Routes); err != nil {
		return deployer.Alias{}, err
	}
	aliases, err := f.editAliases(ctx, func(aliases []deployer.Alias) ([]deployer.Alias, error) { return append(aliases, tag), nil })
	if err != nil {
		return tag, err
	}
	return aliases[indexAlias(aliases, tag.Name)], nil
}

// untag removes a temporary tag, even after Ctrl-C. A failure does not spoil the call's answer.
func (f *function) untag(ctx context.Context, name string) {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_, _ = f.editAliases(ctx, func(aliases []deployer.Alias) ([]deployer.Alias, error) {
		return slices.DeleteFunc(aliases, func(a deployer.Alias) bool { return a.Name == name && a.Note == temporaryNote }), nil
	})
}
