package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
)

// These two tags are a sandbox's mark. They live in the cloud, so every later
// release must recognise them.
const (
	sandboxTag = "fnwatch-sandbox"
	ownerTag   = "fnwatch-sandbox-of"
)

const maxFunctionName = 64

// sandboxPrefix starts the name of each of a function's sandboxes. A name that
// CloudFormation generated may leave no room, so a long one is cut and hashed.
func sandboxPrefix(owner string) string {
	const longest = 44
	if len(owner) > longest {
		sum := sha256.Sum256([]byte(owner))
		owner = fmt.Sprintf("%s-%x", owner[:longest-9], sum[:4])
	}
	return owner + "-sbx-"
}

// sandbox returns the sandbox of that name of the function that f is, or belongs to.
func (f *function) sandbox(name string) (*function, error) {
	prefix := sandboxPrefix(f.owner)
	if room := maxFunctionName - len(prefix); !plainName().MatchString(name) || len(name) > room {
		return nil, fmt.Errorf("%q cannot name a sandbox of %s; use up to %d letters, digits, - and _", name, f.owner, room)
	}
	s := *f
	s.spec.Sandbox, s.target.Name, s.last, s.original = name, prefix+name, nil, nil
	return &s, nil
}

// mark returns the tags that make f a sandbox, if it is one.
func (f *function) mark() map[string]string {
	if f.spec.Sandbox == "" {
		return nil
	}
	return map[string]string{sandboxTag: f.spec.Sandbox, ownerTag: f.owner}
}

func (f *function) isMarked(out *lambda.GetFunctionOutput) bool {
	return out.Tags[sandboxTag] == f.spec.Sandbox && out.Tags[ownerTag] == f.owner
}

// checkMark keeps a sandbox's commands away from any function that only has its name.
func (f *function) checkMark(out *lambda.GetFunctionOutput) error {
	switch {
	case f.spec.Sandbox == "", out == nil, f.isMarked(out):
		return nil
	case out.TagsError != nil:
		return f.unreadableMark()
	}
	return fmt.Errorf("%s exists and is not a sandbox that fnwatch made, so it is left alone; choose another name for the sandbox", f.target.Name)
}

func (f *function) unreadableMark() error {
	return fmt.Errorf("cannot tell whether %s is a sandbox, as its tags cannot be read; get the right lambda:ListTags", f.target.Name)
}

// readOriginal reads the settings that a sandbox which is yet to be created starts from.
func (f *function) readOriginal(ctx context.Context) error {
	owner := *f
	owner.target.Name = f.owner
	out, err := owner.get(ctx, "")
	if out == nil {
		return err
	}
	c := out.Configuration
	if c.PackageType == types.PackageTypeImage {
		return errImage
	}
	// The sandbox gets a dependency layer and a default log group of its own.
	dependencies, _ := owner.splitLayers(c)
	c.Layers = slices.DeleteFunc(c.Layers, func(l types.Layer) bool { return aws.ToString(l.Arn) == dependencies })
	if c.LoggingConfig != nil && aws.ToString(c.LoggingConfig.LogGroup) == defaultLogGroup(f.owner) {
		c.LoggingConfig.LogGroup = nil
	}
	f.original = c
	return nil
}

func (f *function) Sandboxes(ctx context.Context) ([]deployer.Sandbox, error) {
	var sandboxes []deployer.Sandbox
	pages := lambda.NewListFunctionsPaginator(f.clients.lambda, &lambda.ListFunctionsInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, f.explain(ctx, "list the functions", err)
		}
		for _, c := range page.Functions {
			name, prefixed := strings.CutPrefix(aws.ToString(c.FunctionName), sandboxPrefix(f.owner))
			s, err := f.sandbox(name)
			if !prefixed || err != nil {
				continue
			}
			// A list carries no tags.
			switch out, err := s.get(ctx, ""); {
			case err != nil:
				return nil, err
			case out == nil:
			case out.TagsError != nil:
				return nil, s.unreadableMark()
			case s.isMarked(out):
				sandboxes = append(sandboxes, deployer.Sandbox{Name: name, Function: s.target.Name, Modified: parseTime(c.LastModified), Record: recordIn(out.Tags)})
			}
		}
	}
	slices.SortFunc(sandboxes, func(a, b deployer.Sandbox) int { return strings.Compare(a.Name, b.Name) })
	return sandboxes, nil
}

// DeleteSandbox holds fnwatch's only call that deletes a whole function. The
// sandbox's layers and zips go first, since nothing leads to them afterwards.
func (f *function) DeleteSandbox(ctx context.Context, name string) error {
	s, err := f.sandbox(name)
	if err != nil {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	if s.last == nil {
		return fmt.Errorf("%s has no sandbox %s; `fnwatch sandbox list` shows those that exist", f.owner, name)
	}
	archives, err := s.Archives(ctx)
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := s.DeleteArchive(ctx, archive); err != nil {
			return err
		}
	}
	_, err = s.clients.lambda.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: &s.target.Name})
	if isMissing(err) {
		return nil // an earlier attempt, whose reply was lost, has deleted it
	}
	return s.explain(ctx, "delete "+s.target.Name, err)
}
