package gcp

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/api/monitoring/v3"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	requestMetric = "run.googleapis.com/request_count"
	// usualDelay is the metric's documented sampling period and ingestion delay.
	usualDelay = 3 * time.Minute
)

// Health counts a revision's requests, whichever alias they came through: the
// metric does not tell them apart. A status of 500 or more is an error.
func (f *function) Health(ctx context.Context, q deployer.HealthQuery) (h deployer.Health, err error) {
	defer f.conceal(ctx, &err)
	if f.generation() == 1 {
		return h, f.CheckAlias(q.Alias)
	}
	if h.Delay, err = f.metricDelay(ctx); err == nil {
		err = f.countRequests(ctx, q, &h)
	}
	if err != nil {
		return deployer.Health{}, fmt.Errorf("cannot read the metrics of %s: %w", f.target.Name, err)
	}
	h.Firing, err = f.firing(ctx, q.Alarms)
	return h, err
}

func (f *function) project() string { return "projects/" + f.target.Account }

func (f *function) metricDelay(ctx context.Context) (time.Duration, error) {
	descriptor, err := fetch(ctx, f.pace, f.clients.monitoring.MetricDescriptors.Get(f.project()+"/metricDescriptors/"+requestMetric))
	if err != nil {
		return 0, err
	}
	period, err1 := time.ParseDuration(orZero(descriptor.Metadata).SamplePeriod)
	ingestion, err2 := time.ParseDuration(orZero(descriptor.Metadata).IngestDelay)
	if err1 != nil || err2 != nil {
		return usualDelay, nil
	}
	return period + ingestion, nil
}

func (f *function) countRequests(ctx context.Context, q deployer.HealthQuery, h *deployer.Health) error {
	filter := fmt.Sprintf("metric.type=%q AND resource.labels.location=%q AND resource.labels.service_name=%q AND resource.labels.revision_name=%q",
		requestMetric, f.target.Region, shortName(f.service()), q.Version)
	// The points are summed here, since Google's own sums reach back before the start
	// to fill whole periods. The end is late enough for a clock that is behind Google's.
	query := f.clients.monitoring.TimeSeries.List(f.project()).Filter(filter).
		IntervalStartTime(q.Since.UTC().Format(time.RFC3339Nano)).IntervalEndTime(time.Now().Add(time.Hour).UTC().Format(time.RFC3339Nano))
	return eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, query.PageToken(token))
		for _, series := range orZero(page).TimeSeries {
			for _, point := range series.Points {
				count := *orZero(orZero(point.Value).Int64Value)
				h.Calls += count
				if orZero(series.Metric).Labels["response_code_class"] == "5xx" {
					h.Errors += count
				}
			}
		}
		return orZero(page).NextPageToken, err
	})
}

// firing returns those of alarms that have an open alert. An alarm is an alerting
// policy, given by its display name, its ID or its resource name.
func (f *function) firing(ctx context.Context, alarms []string) (firing []string, err error) {
	if len(alarms) == 0 {
		return nil, nil
	}
	var policies []*monitoring.AlertPolicy
	err = eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, f.clients.monitoring.AlertPolicies.List(f.project()).PageToken(token))
		policies = append(policies, orZero(page).AlertPolicies...)
		return orZero(page).NextPageToken, err
	})
	open := map[string]bool{} // by ID, since a name may have the project's ID or its number
	if err == nil {
		err = eachPage(func(token string) (string, error) {
			page, err := fetch(ctx, f.pace, f.clients.monitoring.Alerts.List(f.project()).Filter(`state="OPEN"`).PageToken(token))
			for _, alert := range orZero(page).Alerts {
				if alert.State == "OPEN" {
					open[shortName(orZero(alert.Policy).Name)] = true
				}
			}
			return orZero(page).NextPageToken, err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the alerts of %s: %w", f.target.Account, err)
	}
	for _, alarm := range alarms {
		named := slices.DeleteFunc(slices.Clone(policies), func(p *monitoring.AlertPolicy) bool {
			return p.DisplayName != alarm && shortName(p.Name) != shortName(alarm)
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("%s has no alerting policy %q; correct it under release.canary.alarms, with a name that `gcloud monitoring policies list` shows", f.target.Account, alarm)
		}
		if slices.ContainsFunc(named, func(p *monitoring.AlertPolicy) bool { return open[shortName(p.Name)] }) {
			firing = append(firing, alarm)
		}
	}
	return firing, nil
}
