package lambda

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

// configuration is a version, as replies give it.
type configuration struct {
	FunctionName string
	FunctionArn  string
	Version      string
	RevisionID   string `json:"RevisionId"`
	LastModified string
	PackageType  string
	CodeSha256   string
	CodeSize     int64
	Layers       []layerSummary `json:",omitempty"`
	settings
	status

	RuntimeVersionConfig struct{ RuntimeVersionArn string } `json:",omitzero"`
}

type layerSummary struct {
	Arn      string
	CodeSize int64
}

// describe gives v as seen through a qualifier, which may be empty.
func (f *function) describe(v *version, qualifier string) *configuration {
	out := &configuration{
		FunctionName: f.Name, FunctionArn: f.qualified(qualifier), Version: v.Version,
		RevisionID: v.RevisionID, LastModified: v.LastModified,
		PackageType: v.Code.packageType(), CodeSha256: v.Code.Sha256, CodeSize: v.Code.Size,
		settings: v.Settings, status: v.Status,
	}
	if runtime := v.Settings.Runtime; runtime != "" {
		region := strings.Split(f.ARN, ":")[3]
		out.RuntimeVersionConfig.RuntimeVersionArn = fmt.Sprintf("arn:aws:lambda:%s::runtime:%x", region, sha256.Sum256([]byte(runtime)))
	}
	for _, layer := range v.Layers {
		out.Layers = append(out.Layers, layerSummary{layer.ARN, layer.Code.Size})
	}
	return out
}

// row is like describe, for a list. Lists say nothing of state.
func (f *function) row(v *version, qualifier string) *configuration {
	out := f.describe(v, qualifier)
	out.status, out.RuntimeVersionConfig.RuntimeVersionArn = status{}, ""
	return out
}

type createInput struct {
	FunctionName  string
	PackageType   string
	Code          codeSource
	Architectures []string
	TenancyConfig json.RawMessage
	Tags          map[string]string
	publishOptions
	settingsChange
}

func (in createInput) source() codeSource { return in.Code }

func (c *call) createFunction(in createInput, code code) (*configuration, error) {
	name, qualifier, err := c.parseRef(in.FunctionName)
	if err := cmp.Or(checkText("functionName", in.FunctionName, atMost(140), newFunctionRef), err); err != nil {
		return nil, err
	}
	existing, err := functions.In(c.region).Get(c.tx, name)
	switch {
	case err != nil:
		return nil, err
	case qualifier != "":
		return nil, violation("functionName", in.FunctionName, "have no qualifier")
	case len(name) > 64:
		return nil, invalid("1 validation error detected: Value '%s' at 'functionName' failed to satisfy constraint: Member must have length less than or equal to 64", name)
	case existing != nil:
		return nil, conflict("Function already exist: %s", name)
	}
	v := &version{Version: latest, RevisionID: wire.NewID(), LastModified: c.timestamp(), Settings: defaultSettings()}
	v.Settings.TenancyConfig = in.TenancyConfig
	if err := v.setCode(cmp.Or(in.PackageType, "Zip"), code, in.Code, in.Architectures); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.configure(name, v, in.settingsChange), checkTags(in.Tags)); err != nil {
		return nil, err
	}
	c.beginCreation(v, "")
	f := &function{
		Name: name, ARN: c.arn("function", name), Latest: v, Tags: map[string]string{},
		Aliases: map[string]*alias{}, Provisioned: map[string]*provisioned{}, Policies: map[string][]statement{},
	}
	maps.Copy(f.Tags, in.Tags)
	if in.wanted() {
		if v, err = c.publish(f, in.PublishTo, nil); err != nil {
			return nil, err
		}
	}
	return f.describe(v, ""), c.save(f)
}

// setCode keeps the architecture when none is given, but not the key that the code is encrypted with.
func (v *version) setCode(packageType string, code code, source codeSource, architectures []string) error {
	switch {
	case packageType == code.packageType():
	case packageType == "Image":
		return invalid("Please provide ImageUri when updating a function with packageType Image.")
	default:
		return invalid("Please don't provide ImageUri when updating a function with packageType Zip.")
	}
	v.Code = code
	v.Code.SourceKMSKeyArn = source.SourceKMSKeyArn
	if architectures != nil {
		v.Settings.Architectures = architectures
	}
	return nil
}

type updateCodeInput struct {
	Architectures []string
	RevisionID    string
	DryRun        bool
	codeSource
	publishOptions
}

func (in updateCodeInput) source() codeSource { return in.codeSource }

func (c *call) updateCode(in updateCodeInput, code code) (*configuration, error) {
	f, err := c.idleFunction(in.RevisionID)
	if err != nil {
		return nil, err
	}
	next := *f.Latest
	if err := next.setCode(next.Code.packageType(), code, in.codeSource, in.Architectures); err != nil {
		return nil, err
	}
	if err := next.check(); err != nil || in.DryRun {
		return f.describe(&next, ""), err
	}
	c.beginUpdate(f, next)
	if !in.wanted() {
		return f.describe(f.Latest, ""), c.save(f)
	}
	v, err := c.publish(f, in.PublishTo, nil)
	if err != nil {
		return nil, err
	}
	return f.describe(v, v.Version), c.save(f)
}

type updateConfigurationInput struct {
	RevisionID string
	settingsChange
}

func (c *call) updateConfiguration(in updateConfigurationInput) (*configuration, error) {
	if c.r.ContentLength >= maxSettingsRequest {
		return nil, tooLarge("Request must be smaller than %d bytes for the UpdateFunctionConfiguration operation", maxSettingsRequest)
	}
	f, err := c.idleFunction(in.RevisionID)
	if err != nil {
		return nil, err
	}
	next := *f.Latest
	if err := c.configure(f.Name, &next, in.settingsChange); err != nil {
		return nil, err
	}
	c.beginUpdate(f, next)
	return f.describe(f.Latest, ""), c.save(f)
}

type functionReply struct {
	Configuration *configuration
	Code          codeLocation
	Tags          map[string]string `json:",omitempty"`
}

type codeLocation struct {
	RepositoryType  string
	Location        string `json:",omitempty"`
	ImageURI        string `json:"ImageUri,omitempty"`
	ResolvedURI     string `json:"ResolvedImageUri,omitempty"`
	SourceKMSKeyArn string `json:",omitempty"`
}

func (c *call) getFunction() (*functionReply, error) {
	f, v, qualifier, err := c.targetVersion()
	if err != nil {
		return nil, err
	}
	out := &functionReply{Configuration: f.describe(v, qualifier)}
	if v.Code.ImageURI != "" {
		out.Code = codeLocation{RepositoryType: "ECR", ImageURI: v.Code.ImageURI, ResolvedURI: v.Code.resolvedImage()}
	} else {
		out.Code = codeLocation{RepositoryType: "S3", Location: c.downloadURL(v.Code), SourceKMSKeyArn: v.Code.SourceKMSKeyArn}
	}
	if qualifier == "" {
		out.Tags = f.Tags
	}
	return out, nil
}

func (c *call) getConfiguration() (*configuration, error) {
	f, v, qualifier, err := c.targetVersion()
	if err != nil {
		return nil, err
	}
	return f.describe(v, qualifier), nil
}

type functionList struct {
	Functions []*configuration
	paged
}

func (c *call) listFunctions() (*functionList, error) {
	names, err := functions.In(c.region).Keys(c.tx, "")
	if err := cmp.Or(checkText("functionVersion", cmp.Or(c.query("FunctionVersion"), "ALL"), oneOf("ALL")), err); err != nil {
		return nil, err
	}
	out := &functionList{Functions: []*configuration{}}
	if names, out.paged, err = paginate(c, names, pageSize, byKey); err != nil {
		return nil, err
	}
	for _, name := range names {
		f, err := c.load(name, "")
		if err != nil {
			return nil, err
		}
		if c.query("FunctionVersion") == "" {
			out.Functions = append(out.Functions, f.row(f.Latest, ""))
			continue
		}
		for _, v := range f.all() {
			out.Functions = append(out.Functions, f.row(v, v.Version))
		}
	}
	return out, nil
}

// deleteFunction deletes one version or, given no qualifier, the function and all that it has.
func (c *call) deleteFunction() error {
	name, qualifier, err := c.named()
	switch {
	case err != nil:
		return err
	case qualifier == latest:
		return invalid("$LATEST version cannot be deleted without deleting the function.")
	case checkAliasName(qualifier) == nil:
		return invalid("Deletion of aliases is not currently supported.")
	}
	f, err := c.load(name, "")
	switch {
	case err != nil:
		return err
	case qualifier == "":
		return functions.In(c.region).Delete(c.tx, f.Name)
	}
	return c.deleteVersion(f, qualifier)
}

// getCodeSigningConfig says that the function has none. Terraform asks with every read.
func (c *call) getCodeSigningConfig() (none, error) {
	_, err := c.wholeFunction()
	return none{}, err
}
