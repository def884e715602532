package lambda

import (
	"cmp"
	"strconv"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const maxLayers = 5

var (
	layers = state.NewTable[layer]("lambda-layers") // by name:version

	layerRef        = lazy.Regexp(`^(?:arn:aws[a-z-]*:lambda:[a-z0-9-]+:\d{12}:layer:)?([\w-]{1,140})$`)
	anyLayerARN     = matching(`(arn:(aws[a-zA-Z-]*)?:lambda:` + regionPattern + `:\d{12}:layer:` + namePattern + `:[0-9]+)|(arn:[a-zA-Z0-9-]+:lambda:::awslayer:` + namePattern + `)`)
	layerVersionARN = lazy.Regexp(`^(arn:aws[a-z-]*:lambda:([a-z0-9-]+):(\d{12}):layer:([\w-]+)):(\d+)$`)
)

// layer is one version of a layer.
type layer struct {
	Info layerInfo
	Code code
}

// Blobs keeps the layer's code.
func (l *layer) Blobs() []string { return []string{l.Code.Hash} }

// layerInfo is a row in a list, which lacks the hash.
type layerInfo struct {
	LayerVersionArn string
	Version         int
	CreatedDate     string
	layerMetadata
}

type layerMetadata struct {
	Description             string
	LicenseInfo             string   `json:",omitempty"`
	CompatibleRuntimes      []string `json:",omitzero"`
	CompatibleArchitectures []string `json:",omitzero"`
}

func (m layerMetadata) check() error {
	return firstFault(
		checkDescription(m.Description),
		checkEach("compatibleRuntimes", m.CompatibleRuntimes, anyRuntime),
		checkEach("compatibleArchitectures", m.CompatibleArchitectures, architecture, present),
	)
}

// attachedLayer is a function's own hold on a layer. One from another account has no code.
type attachedLayer struct {
	ARN  string
	Code code
}

type layerReply struct {
	LayerArn string
	Content  layerContent
	layerInfo
}

type layerContent struct {
	Location, CodeSha256 string
	CodeSize             int64
}

func (c *call) describeLayer(name string, l *layer) *layerReply {
	content := layerContent{Location: c.downloadURL(l.Code), CodeSha256: l.Code.Sha256, CodeSize: l.Code.Size}
	return &layerReply{LayerArn: c.arn("layer", name), Content: content, layerInfo: l.Info}
}

func (c *call) layerName() (string, error) {
	ref := c.r.PathValue("layer")
	if m := layerRef().FindStringSubmatch(ref); m != nil {
		return m[1], nil
	}
	return "", violation("layerName", ref, "be the name or the ARN of a layer")
}

type layerInput struct {
	Content codeSource
	layerMetadata
}

func (in layerInput) source() codeSource {
	in.Content.ImageURI = "" // a layer is always a zip
	return in.Content
}

// publishLayer always makes a version, even of the same bytes.
func (c *call) publishLayer(in layerInput, code code) (*layerReply, error) {
	name, err := c.layerName()
	if err := cmp.Or(err, in.check()); err != nil {
		return nil, err
	}
	number, err := c.nextNumber(c.arn("layer", name))
	if err != nil {
		return nil, err
	}
	key := name + ":" + strconv.Itoa(number)
	l := &layer{Code: code, Info: layerInfo{c.arn("layer", key), number, c.timestamp(), in.layerMetadata}}
	return c.describeLayer(name, l), layers.In(c.region).Put(c.tx, key, l)
}

// layerKey returns the name and the version in the request, joined by a colon.
func (c *call) layerKey() (string, error) {
	name, err := c.layerName()
	number, _ := strconv.Atoi(c.r.PathValue("version"))
	if err == nil && number < 1 {
		err = invalid("Layer Version Cannot be less than 1")
	}
	return name + ":" + strconv.Itoa(number), err
}

func (c *call) getLayer() (*layerReply, error) {
	key, err := c.layerKey()
	if err != nil {
		return nil, err
	}
	return c.findLayer(c.arn("layer", key))
}

func (c *call) getLayerByARN() (*layerReply, error) { return c.findLayer(c.query("Arn")) }

func (c *call) findLayer(arn string) (*layerReply, error) {
	id, err := parseLayerARN(arn)
	if err != nil {
		return nil, err
	}
	l, err := layers.In(id.region).Get(c.tx, id.name+":"+id.version)
	if l == nil || id.account != c.Account {
		return nil, cmp.Or(err, errNoResource)
	}
	return c.describeLayer(id.name, l), nil
}

func (c *call) deleteLayer() error {
	key, err := c.layerKey()
	if err != nil {
		return err
	}
	return layers.In(c.region).Delete(c.tx, key)
}

type layerID struct{ unversioned, region, account, name, version string }

func parseLayerARN(arn string) (layerID, error) {
	m := layerVersionARN().FindStringSubmatch(arn)
	if m == nil {
		return layerID{}, violation("arn", arn, anyLayerARN.words)
	}
	return layerID{m[1], m[2], m[3], m[4], m[5]}, nil
}

// attach looks up the layers for a function. It takes another account's on trust, so that a config
// which names a public layer can be deployed locally.
func (c *call) attach(arns []string) ([]attachedLayer, error) {
	if len(arns) > maxLayers {
		return nil, invalid("Cannot reference more than %d layers.", maxLayers)
	}
	if err := checkEach("layers", arns, atMost(2048), atLeast(1), anyLayerARN, present); err != nil {
		return nil, err
	}
	var attached []attachedLayer
	seen := map[string]string{}
	for _, arn := range arns {
		id, err := parseLayerARN(arn)
		switch {
		case err != nil:
			return nil, err
		case id.region != c.region:
			return nil, invalid("Layers are not in the same region as the function. Layers are expected to be in region %s.", c.region)
		case seen[id.unversioned] != "":
			return nil, invalid("Two different versions of the same layer are not allowed to be referenced in the same function. %s and %s are versions of the same layer.", seen[id.unversioned], arn)
		}
		seen[id.unversioned] = arn
		l := new(layer)
		if id.account == c.Account {
			if l, err = layers.In(c.region).Get(c.tx, id.name+":"+id.version); l == nil {
				return nil, cmp.Or(err, invalid("Layer version %s does not exist.", arn))
			}
		}
		attached = append(attached, attachedLayer{arn, l.Code})
	}
	return attached, nil
}
