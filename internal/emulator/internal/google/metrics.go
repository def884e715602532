package google

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/monitoring/v3"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// This file is Cloud Monitoring, for the one metric that counts a revision's requests.
// A request can be read as soon as it has ended.

const requestMetric = "run.googleapis.com/request_count"

var policyTable = state.NewTable[monitoring.AlertPolicy]("google-alert-policies")

// requestLog is apart from the project's log, where a talkative function would push requests out.
func requestLog(project string) string { return "google-requests/" + project }

// count notes the end of a request to a revision.
func (l *executionLog) count(status int) {
	_ = l.config.State.AppendLog(requestLog(l.at.Project), state.LogEntry{ // As with a log, the function does not fail for it.
		Time: l.config.Now(), Text: fmt.Sprint(l.at.Region, " ", l.at.serviceID(), " ", l.revision, " ", status),
	})
}

// requestSeries returns the series that match filter, each with one point: the
// requests that ended after start, and no later than end.
func (s *Server) requestSeries(project, filter string, start, end time.Time) ([]*monitoring.TimeSeries, error) {
	entries, err := s.config.State.ReadLog(requestLog(project))
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, e := range entries {
		if e.Time.After(start) && !e.Time.After(end) {
			counts[e.Text]++
		}
	}
	var all []*monitoring.TimeSeries
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		var region, service, revision string
		var status int
		if _, err := fmt.Sscan(key, &region, &service, &revision, &status); err != nil {
			return nil, err
		}
		all = append(all, &monitoring.TimeSeries{
			MetricKind: "DELTA", ValueType: "INT64",
			Metric: &monitoring.Metric{Type: requestMetric, Labels: map[string]string{
				"response_code": fmt.Sprint(status), "response_code_class": fmt.Sprintf("%dxx", status/100),
			}},
			Resource: &monitoring.MonitoredResource{Type: "cloud_run_revision", Labels: map[string]string{
				"project_id": project, "location": region, "service_name": service, "revision_name": revision,
			}},
			Points: []*monitoring.Point{{
				Interval: &monitoring.TimeInterval{StartTime: stamp(start), EndTime: stamp(end)},
				Value:    &monitoring.TypedValue{Int64Value: new(counts[key])},
			}},
		})
	}
	return matching(filter, all)
}

func (s *Server) listTimeSeries(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	start, err1 := time.Parse(time.RFC3339Nano, query.Get("interval.startTime"))
	end, err2 := time.Parse(time.RFC3339Nano, query.Get("interval.endTime"))
	if err := cmp.Or(
		require(err1 == nil && err2 == nil && start.Before(end), "The interval needs a start, and an end after it"),
		require(strings.Contains(query.Get("filter"), "metric.type"), "The filter must name a metric.type"),
	); err != nil {
		return err
	}
	series, err := s.requestSeries(r.PathValue("project"), query.Get("filter"), start, end)
	if err == nil {
		writeJSON(w, http.StatusOK, &monitoring.ListTimeSeriesResponse{TimeSeries: series})
	}
	return err
}

func (c *call) getMetricDescriptor(r *http.Request) (*monitoring.MetricDescriptor, error) {
	return &monitoring.MetricDescriptor{
		Name: strings.TrimPrefix(r.URL.Path, "/v3/"), Type: requestMetric, MetricKind: "DELTA", ValueType: "INT64",
		Metadata: &monitoring.MetricDescriptorMetadata{SamplePeriod: "0s", IngestDelay: "0s"},
	}, nil
}

// createAlertPolicy takes the one kind of condition that can be judged here.
func (c *call) createAlertPolicy(r *http.Request) (*monitoring.AlertPolicy, error) {
	policy, err := decode[monitoring.AlertPolicy](r.Body)
	if err != nil {
		return nil, err
	}
	for _, condition := range policy.Conditions {
		if t := condition.ConditionThreshold; t == nil || t.Comparison != "COMPARISON_GT" || !strings.Contains(t.Filter, requestMetric) {
			return nil, unimplemented.errorf("The emulator judges only a conditionThreshold with COMPARISON_GT on %s", requestMetric)
		}
	}
	project := r.PathValue("project")
	policy.Name, policy.Enabled = "projects/"+project+"/alertPolicies/"+uuid(), true
	return policy, policyTable.In(project).Put(c.tx, policy.Name, policy)
}

func (c *call) listAlertPolicies(r *http.Request) (*monitoring.ListAlertPoliciesResponse, error) {
	policies, err := policyTable.In(r.PathValue("project")).All(c.tx, "")
	return &monitoring.ListAlertPoliciesResponse{AlertPolicies: policies}, err
}

// listAlerts has an open alert for each condition whose requests in the last minute are over its threshold.
func (s *Server) listAlerts(w http.ResponseWriter, r *http.Request) error {
	policies, err := transact(s, func(c *call) (*monitoring.ListAlertPoliciesResponse, error) { return c.listAlertPolicies(r) })
	if err != nil {
		return err
	}
	project, now := r.PathValue("project"), s.config.Now()
	var alerts []*monitoring.Alert
	for _, policy := range policies.AlertPolicies {
		for _, condition := range policy.Conditions {
			series, err := s.requestSeries(project, condition.ConditionThreshold.Filter, now.Add(-time.Minute), now)
			if err != nil {
				return err
			}
			var requests int64
			for _, one := range series {
				requests += *one.Points[0].Value.Int64Value
			}
			if float64(requests) > condition.ConditionThreshold.ThresholdValue {
				alerts = append(alerts, &monitoring.Alert{
					Name: "projects/" + project + "/alerts/" + uuid(), State: "OPEN", OpenTime: stamp(now),
					Policy: &monitoring.PolicySnapshot{Name: policy.Name, DisplayName: policy.DisplayName},
				})
			}
		}
	}
	if alerts, err = matching(r.URL.Query().Get("filter"), alerts); err == nil {
		writeJSON(w, http.StatusOK, &monitoring.ListAlertsResponse{Alerts: alerts})
	}
	return err
}
