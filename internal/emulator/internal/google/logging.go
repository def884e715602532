package google

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	logging "google.golang.org/api/logging/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const (
	maxFilter = 20_000
	insertID  = "insertId"
)

// projectLog names the log that holds a project's entries, each as its JSON.
func projectLog(project string) string { return "google/" + project }

type storedEntry struct{ state.LogEntry }

// MarshalJSON returns the entry as it was written.
func (e storedEntry) MarshalJSON() ([]byte, error) { return []byte(e.Text), nil }

// key sorts by timestamp and then by insertId.
func (e storedEntry) key() string {
	return fmt.Sprintf("%020d %s", e.Time.UnixNano(), e.Labels[insertID])
}

func (s *Server) listEntries(w http.ResponseWriter, r *http.Request) error {
	request, err := decode[logging.ListLogEntriesRequest](r.Body)
	if err != nil {
		return err
	}
	order := strings.ToLower(request.OrderBy)
	if err := cmp.Or(
		require(len(request.ResourceNames) > 0, "resourceNames is required"),
		require(len(request.Filter) <= maxFilter, "The filter is over %d characters long", maxFilter),
		require(slices.Contains([]string{"", "timestamp", "timestamp asc", "timestamp desc"}, order), "Invalid orderBy %q", request.OrderBy),
	); err != nil {
		return err
	}
	var all []storedEntry
	for _, name := range request.ResourceNames {
		project, ok := strings.CutPrefix(name, "projects/")
		if !ok {
			return invalidArgument.errorf("Invalid resource name %q", name)
		}
		entries, err := s.config.State.ReadLog(projectLog(project))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			all = append(all, storedEntry{entry})
		}
	}
	if all, err = matching(request.Filter, all); err != nil {
		return err
	}
	entries, next, err := page(pager{request.PageSize, request.PageToken, order == "timestamp desc"}, all, storedEntry.key)
	if err == nil {
		writeJSON(w, http.StatusOK, struct {
			Entries       []storedEntry `json:"entries,omitempty"`
			NextPageToken string        `json:"nextPageToken,omitempty"`
		}{entries, next})
	}
	return err
}
