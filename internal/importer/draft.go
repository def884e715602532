// Package importer writes a first fnwatch.yaml: from a folder of code, a deployed
// function, or the files of Terraform, SAM, CloudFormation, the CDK, Serverless or
// Firebase.
//
// It writes down only what its input states. Where that names no source folder,
// src is left blank for the user to fill in, and the config does not load until
// they have. Environment values are copied only for local runs, and never one that
// may be a secret.
package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Draft is a config that has not been written yet.
type Draft struct {
	AWSRegion, AWSProfile, AWSAccount string
	GCPProject, GCPRegion             string
	Functions                         []Function
	// Notes say what could not be resolved and what fnwatch will not update, in
	// one printable line each.
	Notes []string

	// served maps each local route, without the names of its parameters, to a function's key.
	served map[string]string
	// layers holds those that have been looked for, by their key.
	layers map[string]Layer
	// withheld are the environment variables whose values were not copied.
	withheld []string
}

// Function is one function of a [Draft].
type Function struct {
	// Key is made valid and unique on writing.
	Key   string
	Cloud builder.Cloud
	// Name is empty if it is unknown, or if Stack and LogicalID stand for it.
	Name, Stack Template
	LogicalID   string
	Region      Template
	// Src is absolute or relative to the config, and empty if it is unknown.
	Src string
	// Include has absolute sources.
	Include                        []builder.Include
	Exclude                        []string
	Runtime, Handler, Architecture string
	// Timeout is in seconds and Memory in megabytes. Zero leaves them out.
	Timeout, Memory int
	Layers          []Layer
	Local           Local
	// Recipe is nil, or a Node, Python or Go recipe with paths relative to Src.
	Recipe   builder.Recipe
	CodeOnly bool
	// NeedsTrigger marks a handler of events, which must not be created as HTTP.
	NeedsTrigger bool
}

// Template is text in the config's own syntax, where ${NAME} is a variable.
type Template string

// literal returns the template that stands for exactly text.
func literal(text string) Template { return Template(strings.ReplaceAll(text, "$", "$$")) }

// constant returns the text that t stands for, or "" if that depends on a variable.
func (t Template) constant() string {
	if strings.Contains(strings.ReplaceAll(string(t), "$$", ""), "${") {
		return ""
	}
	return strings.ReplaceAll(string(t), "$$", "$")
}

func (d Draft) has(cloud builder.Cloud) bool {
	return slices.ContainsFunc(d.Functions, func(f Function) bool { return f.Cloud == cloud })
}

func (d *Draft) notef(format string, args ...any) {
	d.Notes = append(d.Notes, printable(fmt.Sprintf(format, args...)))
}

// few lists the first of names, and counts the rest.
func few(names []string) string {
	const most = 8
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// printable keeps imported text from steering a terminal or ending a comment.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

var notInName = lazy.Regexp(`[^\w-]+`)

// keySet hands out keys, and counts how often each was asked for.
type keySet map[string]int

// claim returns a form of text that is valid as a key and as a Lambda's name, and
// that no earlier call returned.
func (s keySet) claim(text string) string {
	text = strings.Trim(notInName().ReplaceAllString(text, "-"), "-")
	base := cmp.Or(text[:min(len(text), 64)], "function")
	key := base
	for s[key] > 0 {
		s[base]++
		key = fmt.Sprintf("%.56s-%d", base, s[base])
	}
	s[key]++
	return key
}
