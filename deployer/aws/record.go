package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/fnwatch/fnwatch/deployer"
)

// recordIn returns the record among a function's tags, or nil if there is none.
func recordIn(tags map[string]string) deployer.Record {
	var record deployer.Record
	for name, value := range tags {
		if key, ok := strings.CutPrefix(name, deployer.RecordPrefix); ok && value != "" {
			if record == nil {
				record = deployer.Record{}
			}
			record[key] = value
		}
	}
	return record
}

// recordTags returns the tags that turn one record into another. An entry is
// emptied rather than removed, so that one call changes the whole record.
func recordTags(from, to deployer.Record) map[string]string {
	tags := map[string]string{}
	for _, record := range []deployer.Record{from, to} {
		for key := range record {
			if from[key] != to[key] {
				tags[deployer.RecordPrefix+key] = to[key]
			}
		}
	}
	return tags
}

func (f *function) SetRecord(ctx context.Context, base deployer.Observed, record deployer.Record) (deployer.Observed, error) {
	before := f.last
	if tags := recordTags(base.Record, record); len(tags) > 0 {
		_, err := f.clients.lambda.TagResource(ctx, &lambda.TagResourceInput{Resource: &base.ID, Tags: tags})
		switch {
		case isMissing(err):
			return deployer.Observed{}, deployer.ErrChanged
		case isDenied(err), refusesTags(err):
			return deployer.Observed{}, deployer.Errorf(deployer.ErrNoRecord, "%v", f.explain(ctx, "tag "+f.target.Name, err))
		case err != nil:
			return deployer.Observed{}, f.explain(ctx, "tag "+f.target.Name, err)
		}
	}
	// No revision guards a tag, so only a second reading shows whether someone came between.
	seen, err := f.Observe(ctx)
	if err != nil {
		return seen, err
	}
	sameDeploy := seen.Exists && seen.Code == base.Code && seen.Modified.Equal(base.Modified)
	if !sameDeploy || before == nil || !sameSnapshot(before.Configuration, f.last.Configuration) {
		return seen, deployer.ErrChanged
	}
	return seen, nil
}

// refusesTags reports whether err blames the tags of a call: the credentials may
// not write them, there are too many, or the organisation's tag policy forbids them.
func refusesTags(err error) bool {
	return err != nil && containsAny(strings.ToLower(err.Error()), []string{"lambda:tagresource", "tag limit", "tag policy"})
}
