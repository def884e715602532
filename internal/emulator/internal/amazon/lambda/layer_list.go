package lambda

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// matchingLayers returns the layer versions whose keys start with prefix and that pass the request's
// filters, newest first.
func (c *call) matchingLayers(prefix string) ([]layerInfo, error) {
	runtimes, architectures := c.r.URL.Query()["CompatibleRuntime"], c.r.URL.Query()["CompatibleArchitecture"]
	all, err := layers.In(c.region).All(c.tx, prefix)
	for _, runtime := range runtimes {
		err = firstFault(err, checkText("compatibleRuntime", runtime, anyRuntime))
	}
	for _, name := range architectures {
		err = firstFault(err, checkText("compatibleArchitecture", name, architecture))
	}
	if err != nil {
		return nil, err
	}
	passes := func(filter, have []string) bool { return len(filter) == 0 || slices.Contains(have, filter[0]) }
	var rows []layerInfo
	for _, l := range all {
		if passes(runtimes, l.Info.CompatibleRuntimes) && passes(architectures, l.Info.CompatibleArchitectures) {
			rows = append(rows, l.Info)
		}
	}
	slices.SortFunc(rows, func(a, b layerInfo) int { return cmp.Compare(b.Version, a.Version) })
	return rows, nil
}

type layerVersionList struct {
	LayerVersions []layerInfo
	paged
}

func (c *call) listLayerVersions() (*layerVersionList, error) {
	name, err := c.layerName()
	if err != nil {
		return nil, err
	}
	rows, err := c.matchingLayers(name + ":")
	if err != nil {
		return nil, err
	}
	page, next, err := paginate(c, rows, pageSize, func(l layerInfo) string { return fmt.Sprintf("%010d", math.MaxInt32-l.Version) })
	return &layerVersionList{page, next}, err
}

type layerRow struct {
	LayerName, LayerArn   string
	LatestMatchingVersion layerInfo
}

type layerList struct {
	Layers []layerRow
	paged
}

func (c *call) listLayers() (*layerList, error) {
	versions, err := c.matchingLayers("")
	if err != nil {
		return nil, err
	}
	var rows []layerRow
	for _, v := range versions {
		id, err := parseLayerARN(v.LayerVersionArn)
		if err != nil {
			return nil, err
		}
		rows = append(rows, layerRow{id.name, id.unversioned, v})
	}
	slices.SortStableFunc(rows, func(a, b layerRow) int { return strings.Compare(a.LayerName, b.LayerName) })
	rows = slices.CompactFunc(rows, func(a, b layerRow) bool { return a.LayerName == b.LayerName })
	page, next, err := paginate(c, rows, pageSize, func(l layerRow) string { return l.LayerName })
	return &layerList{page, next}, err
}
