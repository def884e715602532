package aws

import (
	"cmp"
	"fmt"
	"strings"
)

// adaptToLocal fills in and leaves out what the local cloud has no service for.
func (f *function) adaptToLocal() {
	f.target.Name = cmp.Or(f.spec.Name, f.spec.LogicalID)
	f.spec.Bucket = cmp.Or(f.spec.Bucket, "fnwatch-local")

	settings := &f.spec.Settings.AWS
	if settings.Layers == nil {
		return
	}
	local := []string{}
	for _, arn := range *settings.Layers {
		if strings.Contains(arn, ":"+f.target.Account+":layer:") {
			local = append(local, arn)
		} else {
			f.warnings = append(f.warnings, fmt.Sprintf("the layer %s is not in the local cloud, so the function runs without it", arn))
		}
	}
	settings.Layers = &local
}

// defaultRole is for creating only: like any undeclared setting, an existing
// function's role is left alone. Only the local cloud has one.
func (f *function) defaultRole() *string {
	if f.provider.opts.Local == nil {
		return nil
	}
	return new(fmt.Sprintf("arn:aws:iam::%s:role/fnwatch-local", f.target.Account))
}
