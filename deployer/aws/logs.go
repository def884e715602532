package aws

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// streamVersion finds the version in a stream's name, which is date/[version]id
// in a function's own group, and date/name[version][id] in any other.
var streamVersion = lazy.Regexp(`\[([^\]]+)\]`)

func defaultLogGroup(function string) string { return "/aws/lambda/" + function }

// Logs implements [deployer.LogReader]. It polls, as Live Tail is billed by the minute.
func (p *Provider) Logs(ctx context.Context, fns []deployer.Function, since time.Time) ([]deployer.LogEntry, error) {
	var entries []deployer.LogEntry
	for _, fn := range fns {
		f, ok := fn.(*function)
		if !ok || f.last == nil {
			return nil, errors.New("logs were asked of a function that this provider has not observed")
		}
		var err error
		if entries, err = f.appendLogs(ctx, entries, since); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (f *function) appendLogs(ctx context.Context, entries []deployer.LogEntry, since time.Time) ([]deployer.LogEntry, error) {
	own := defaultLogGroup(f.target.Name)
	group := own
	if logging := f.last.Configuration.LoggingConfig; logging != nil && logging.LogGroup != nil {
		group = *logging.LogGroup
	}
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(f.clients.logs(), &cloudwatchlogs.FilterLogEventsInput{LogGroupName: &group, StartTime: new(since.UnixMilli())})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if isMissing(err) {
			break // the group appears with the first invocation
		} else if err != nil {
			return nil, f.explain(ctx, "read the logs of "+f.target.Name, err)
		}
		for _, event := range page.Events {
			stream := aws.ToString(event.LogStreamName)
			if group != own && !strings.Contains(stream, "/"+f.target.Name+"[") {
				continue // another function's, in a shared group
			}
			entry := deployer.LogEntry{
				Target:  f.target,
				ID:      aws.ToString(event.EventId),
				Time:    time.UnixMilli(aws.ToInt64(event.Timestamp)),
				Message: strings.TrimRight(aws.ToString(event.Message), "\r\n"),
			}
			if m := streamVersion().FindStringSubmatch(stream); m != nil {
				entry.Version = m[1]
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
