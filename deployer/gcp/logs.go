package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/logging/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	// functionsPerFilter keeps a filter under its limit of 20,000 characters.
	functionsPerFilter = 200
	logPageSize        = 1000
)

// logKind is how Cloud Logging files one generation's entries.
type logKind struct{ resourceType, regionLabel, nameLabel, logName string }

var logKinds = map[int]logKind{
	1: {"cloud_function", "region", "function_name", "cloud-functions"},
	2: {"cloud_run_revision", "location", "service_name", "run.googleapis.com"},
}

// logStream identifies one function's entries.
type logStream struct {
	kind         logKind
	region, name string
}

func (f *function) logStream() logStream {
	if f.generation() == 1 {
		return logStream{logKinds[1], f.target.Region, f.target.Name}
	}
	return logStream{logKinds[2], f.target.Region, shortName(f.service())}
}

// Logs implements [deployer.LogReader], with one query for up to 200 functions.
func (p *Provider) Logs(ctx context.Context, fns []deployer.Function, since time.Time) ([]deployer.LogEntry, error) {
	var entries []deployer.LogEntry
	for batch := range slices.Chunk(fns, functionsPerFilter) {
		streams := map[logStream]deployer.Target{}
		for _, fn := range batch {
			f, ok := fn.(*function)
			if !ok || f.provider != p {
				return nil, fmt.Errorf("%s belongs to another provider", fn.Target().Name)
			}
			streams[f.logStream()] = f.target
		}
		found, err := p.readLogs(ctx, batch[0].Target().Account, streams, since)
		if err != nil {
			return nil, conceal(ctx, fmt.Errorf("cannot read logs: %w", err), nil)
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

func (p *Provider) readLogs(ctx context.Context, project string, streams map[logStream]deployer.Target, since time.Time) ([]deployer.LogEntry, error) {
	clients, err := p.clients()
	if err != nil {
		return nil, err
	}
	query := &logging.ListLogEntriesRequest{
		ResourceNames: []string{"projects/" + project},
		Filter:        logFilter(slices.Collect(maps.Keys(streams)), since),
		OrderBy:       "timestamp asc",
		PageSize:      logPageSize,
	}
	var entries []deployer.LogEntry
	for {
		page, err := fetchWithin(ctx, p.pace, p.pace.logs, clients.logging.Entries.List(query))
		if err != nil {
			return nil, err
		}
		for _, e := range page.Entries {
			resource := orZero(e.Resource)
			for _, kind := range logKinds {
				target, ok := streams[logStream{kind, resource.Labels[kind.regionLabel], resource.Labels[kind.nameLabel]}]
				if ok && resource.Type == kind.resourceType {
					entries = append(entries, readEntry(target, e))
				}
			}
		}
		if query.PageToken = page.NextPageToken; query.PageToken == "" { // an empty page need not be the last
			return entries, nil
		}
	}
}

func logFilter(streams []logStream, since time.Time) string {
	names := map[logStream][]string{}
	for _, s := range streams {
		group := logStream{kind: s.kind, region: s.region}
		names[group] = append(names[group], strconv.Quote(s.name))
	}
	var clauses []string
	for g, quoted := range names {
		slices.Sort(quoted)
		clauses = append(clauses, fmt.Sprintf("(resource.type=%q AND logName:%q AND resource.labels.%s=%q AND resource.labels.%s=(%s))",
			g.kind.resourceType, g.kind.logName, g.kind.regionLabel, g.region, g.kind.nameLabel, strings.Join(quoted, " OR ")))
	}
	slices.Sort(clauses)
	return fmt.Sprintf("timestamp>=%q AND (%s)", since.UTC().Format(time.RFC3339Nano), strings.Join(clauses, " OR "))
}

func readEntry(target deployer.Target, e *logging.LogEntry) deployer.LogEntry {
	entry := deployer.LogEntry{
		Target: target, ID: e.Timestamp + " " + e.InsertId, Time: parseTime(e.Timestamp),
		Version: e.Resource.Labels["revision_name"], Message: cmp.Or(e.TextPayload, string(e.JsonPayload)),
	}
	if e.Severity != "DEFAULT" {
		entry.Severity = e.Severity
	}
	// A structured entry that has no message is shown whole.
	var fields map[string]json.RawMessage
	var message string
	if json.Unmarshal(e.JsonPayload, &fields) == nil && json.Unmarshal(fields["message"], &message) == nil && message != "" {
		entry.Message = message
		if delete(fields, "message"); len(fields) > 0 {
			rest, _ := json.Marshal(fields) // they were JSON a moment ago
			entry.Fields = string(rest)
		}
	}
	if r := e.HttpRequest; entry.Message == "" && r != nil {
		entry.Message = fmt.Sprintf("%s %d %s", r.RequestMethod, r.Status, r.Latency)
	}
	entry.Message = strings.TrimRight(entry.Message, "\r\n")
	return entry
}
