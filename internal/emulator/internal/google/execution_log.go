package google

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	logging "google.golang.org/api/logging/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google/filter"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// executionLog writes what Cloud Logging would hold about one execution.
type executionLog struct {
	*execution
	config  *Config
	started time.Time

	mu     sync.Mutex
	errors []string // The last lines of standard error.
}

func (s *Server) startLog(e *execution) *executionLog {
	log := &executionLog{execution: e, config: &s.config, started: s.config.Now()}
	if e.gen1() {
		log.text("", "DEBUG", "Function execution started")
	}
	return log
}

func (l *executionLog) finish(request *http.Request, status int) {
	took := l.config.Now().Sub(l.started)
	if l.gen1() {
		l.text("", "DEBUG", fmt.Sprintf("Function execution took %d ms, finished with status code: %d", took.Milliseconds(), status))
		return
	}
	l.count(status)
	severity := "INFO"
	switch {
	case status >= http.StatusInternalServerError:
		severity = "ERROR"
	case status >= http.StatusBadRequest:
		severity = "WARNING"
	}
	l.write("requests", &logging.LogEntry{Severity: severity, HttpRequest: &logging.HttpRequest{
		RequestMethod: request.Method, RequestUrl: request.URL.RequestURI(), Status: int64(status), Latency: fmt.Sprintf("%.3fs", took.Seconds()),
	}})
}

func (l *executionLog) add(line runner.Line) {
	const keptLines = 30
	if line.Text == "" {
		return
	}
	entry := parseLine(line.Text)
	if !line.Stderr {
		l.write("stdout", entry)
		return
	}
	l.write("stderr", entry)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.errors = append(l.errors[max(0, len(l.errors)-keptLines+1):], entry.TextPayload)
}

func (l *executionLog) lastErrors() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.errors, "\n")
}

func (l *executionLog) text(stream, severity, text string) {
	l.write(stream, &logging.LogEntry{Severity: severity, TextPayload: text})
}

// parseLine lifts the special fields out of a line that is a JSON object. If
// only a message is left, the entry is plain text.
func parseLine(line string) *logging.LogEntry {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &fields) != nil || fields == nil {
		return &logging.LogEntry{TextPayload: line}
	}
	entry := &logging.LogEntry{}
	var severity string
	if json.Unmarshal(fields["severity"], &severity) == nil && filter.IsSeverity(strings.ToUpper(severity)) {
		entry.Severity = strings.ToUpper(severity)
	}
	for name := range fields {
		if name == "severity" || strings.HasPrefix(name, "logging.googleapis.com/") {
			delete(fields, name)
		}
	}
	if len(fields) != 1 || json.Unmarshal(fields["message"], &entry.TextPayload) != nil {
		entry.JsonPayload = encode(fields)
	}
	entry.TextPayload = strings.TrimSuffix(entry.TextPayload, "\n")
	return entry
}

// written orders the entries that share a timestamp.
var written atomic.Uint64

func (l *executionLog) write(stream string, entry *logging.LogEntry) {
	now, at := l.config.Now(), l.at
	entry.Timestamp, entry.ReceiveTimestamp = stamp(now), stamp(now)
	entry.InsertId = fmt.Sprintf("%012x%s", written.Add(1), l.id)
	entry.Labels = map[string]string{"execution_id": l.id}
	if l.gen1() {
		entry.LogName = "projects/" + at.Project + "/logs/cloudfunctions.googleapis.com%2Fcloud-functions"
		entry.Resource = &logging.MonitoredResource{Type: "cloud_function", Labels: map[string]string{
			"project_id": at.Project, "region": at.Region, "function_name": at.ID,
		}}
	} else {
		entry.Labels["goog-managed-by"] = "cloudfunctions"
		entry.LogName = "projects/" + at.Project + "/logs/run.googleapis.com%2F" + stream
		entry.Resource = &logging.MonitoredResource{Type: "cloud_run_revision", Labels: map[string]string{
			"project_id": at.Project, "location": at.Region, "service_name": at.serviceID(), "revision_name": l.revision,
		}}
	}
	// As on Google, a log that cannot be written does not fail the function.
	_ = l.config.State.AppendLog(projectLog(at.Project), state.LogEntry{
		Time: now, Text: string(encode(entry)), Labels: map[string]string{insertID: entry.InsertId},
	})
}
