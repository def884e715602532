// Package logs emulates the reading side of CloudWatch Logs, over what functions have printed.
package logs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// The most that one page of FilterLogEvents holds.
const (
	pageEvents = 10_000
	pageBytes  = 1 << 20
)

type filter struct {
	LogGroupName, LogGroupIdentifier string
	LogStreamNames                   []string
	LogStreamNamePrefix              string
	StartTime, EndTime               *int64 // milliseconds, both inclusive
	FilterPattern                    string
	StartFromHead                    *bool
	Limit                            int
	NextToken                        string
}

type event struct {
	EventID       string `json:"eventId"`
	LogStreamName string `json:"logStreamName"`
	Message       string `json:"message"`
	Timestamp     int64  `json:"timestamp"`
	IngestionTime int64  `json:"ingestionTime"`
}

type page struct {
	Events    []event `json:"events"`
	NextToken string  `json:"nextToken,omitempty"`
}

// Operation returns the name of the call that r makes.
func Operation(r *http.Request) string {
	_, name, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return name
}

// Serve answers FilterLogEvents, or returns the error to send.
func Serve(cloud *wire.Cloud, w http.ResponseWriter, r *http.Request) error {
	if Operation(r) != "FilterLogEvents" {
		return wire.Unsupported(r, Operation(r))
	}
	var f filter
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, pageBytes)).Decode(&f); err != nil {
		return invalid("The request is not valid: %v", err)
	}
	if err := f.validate(); err != nil {
		return err
	}
	entries, err := cloud.State.ReadLog(logName(wire.ScopeOf(r).Region, f.group()))
	if err != nil {
		return err
	}
	if entries == nil {
		return wire.Errorf(http.StatusBadRequest, "ResourceNotFoundException", "The specified log group does not exist.")
	}
	wire.WriteJSON(w, http.StatusOK, f.page(entries))
	return nil
}

func (f filter) validate() error {
	switch {
	case (f.LogGroupName == "") == (f.LogGroupIdentifier == ""):
		return invalid("Exactly one of logGroupName and logGroupIdentifier is required.")
	case f.LogStreamNamePrefix != "" && len(f.LogStreamNames) > 0:
		return invalid("logStreamNames and logStreamNamePrefix cannot both be specified.")
	case f.Limit < 0 || f.Limit > pageEvents:
		return invalid("limit must be between 1 and %d.", pageEvents)
	case f.FilterPattern != "":
		return invalid("The local cloud does not evaluate filter patterns.")
	}
	return nil
}

func (f filter) group() string {
	if _, name, ok := strings.Cut(f.LogGroupIdentifier, ":log-group:"); ok {
		return name
	}
	return cmp.Or(f.LogGroupName, f.LogGroupIdentifier)
}

func (f filter) admits(e event) bool {
	return (f.StartTime == nil || e.Timestamp >= *f.StartTime) &&
		(f.EndTime == nil || e.Timestamp <= *f.EndTime) &&
		strings.HasPrefix(e.LogStreamName, f.LogStreamNamePrefix) &&
		(len(f.LogStreamNames) == 0 || slices.Contains(f.LogStreamNames, e.LogStreamName))
}

// page returns the events that follow the token, which is the id of the last one sent.
func (f filter) page(entries []state.LogEntry) page {
	direction := 1
	if f.StartFromHead != nil && !*f.StartFromHead {
		direction = -1
	}
	var events []event
	for _, entry := range entries {
		e := toEvent(entry)
		if f.admits(e) && (f.NextToken == "" || cmp.Compare(e.EventID, f.NextToken) == direction) {
			events = append(events, e)
		}
	}
	slices.SortFunc(events, func(a, b event) int { return direction * cmp.Compare(a.EventID, b.EventID) })

	size := 0
	for i, e := range events {
		if size += len(e.Message); i > 0 && (size > pageBytes || i == cmp.Or(f.Limit, pageEvents)) {
			return page{Events: events[:i], NextToken: events[i-1].EventID}
		}
	}
	return page{Events: append([]event{}, events...)}
}

// toEvent gives an entry an id that sorts, as text, by time and then by order of writing.
func toEvent(entry state.LogEntry) event {
	at := entry.Time.UnixMilli()
	return event{
		EventID:       fmt.Sprintf("%015d%020d", at, entry.ID),
		LogStreamName: entry.Labels[streamLabel],
		Message:       entry.Text + "\n",
		Timestamp:     at,
		IngestionTime: at,
	}
}

func invalid(format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidParameterException", format, args...)
}
