package dev

import (
	"context"
	"fmt"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	// layerRepeats is how many uploads in a row must repeat the dependencies of the one before.
	layerRepeats = 2
	// layerWorth is the least saving that is worth a layer.
	layerWorth = 1 << 20
)

// layerAdvice notices a function that uploads the same dependencies on save after save.
type layerAdvice struct {
	last    *builder.Artifact
	repeats int
}

// after takes in an upload. Once, it returns what dependency_layer would save.
func (l *layerAdvice) after(ctx context.Context, uploaded *builder.Artifact) string {
	if l.repeats == layerRepeats {
		return ""
	}
	previous := l.last
	l.last = uploaded
	if previous == nil {
		return ""
	}
	saving := uploaded.LayerSaving(previous)
	zip, err := uploaded.Code.Zip(ctx)
	if err != nil || saving < max(layerWorth, zip.Size/2) {
		l.repeats = 0
		return ""
	}
	if l.repeats++; l.repeats < layerRepeats {
		return ""
	}
	l.last = nil
	return fmt.Sprintf(`each save uploads the same dependencies again; with "dependency_layer: true" it would upload %s instead of %s`,
		size.Format(zip.Size-saving), size.Format(zip.Size))
}
