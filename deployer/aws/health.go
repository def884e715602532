package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	// metricLag is our allowance for CloudWatch to show a call that has ended. AWS
	// promises no figure.
	metricLag = 2 * time.Minute
	// alarmsPerCall is the most names that DescribeAlarms takes.
	alarmsPerCall = 100
)

func (f *function) Health(ctx context.Context, q deployer.HealthQuery) (deployer.Health, error) {
	var h deployer.Health
	var err error
	if h.Calls, h.Errors, err = f.countCalls(ctx, q); err != nil {
		return h, err
	}
	if !isLoopback(f.clients.endpoint) {
		// A call is counted when it ends, under the minute in which it began.
		h.Delay = metricLag
		if f.last != nil {
			h.Delay += time.Duration(aws.ToInt32(f.last.Configuration.Timeout)) * time.Second
		}
	}
	h.Firing, err = f.firing(ctx, q.Alarms)
	return h, err
}

func (f *function) countCalls(ctx context.Context, q deployer.HealthQuery) (calls, failed int64, err error) {
	sum := func(id, metric string) types.MetricDataQuery {
		return types.MetricDataQuery{Id: &id, MetricStat: &types.MetricStat{
			Stat: new("Sum"), Period: new(int32(60)),
			Metric: &types.Metric{Namespace: new("AWS/Lambda"), MetricName: &metric, Dimensions: []types.Dimension{
				{Name: new("FunctionName"), Value: &f.target.Name},
				{Name: new("Resource"), Value: new(f.target.Name + ":" + q.Alias)},
				{Name: new("ExecutedVersion"), Value: &q.Version},
			}},
		}}
	}
	pages := cloudwatch.NewGetMetricDataPaginator(f.clients.metrics(), &cloudwatch.GetMetricDataInput{
		MetricDataQueries: []types.MetricDataQuery{sum("calls", "Invocations"), sum("errors", "Errors")},
		StartTime:         &q.Since,
		EndTime:           new(time.Now().Add(time.Hour)), // this machine's clock may be behind
	})
	totals := map[string]float64{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, 0, f.explain(ctx, "read the metrics of "+f.target.Name, err)
		}
		for _, result := range page.MetricDataResults {
			// Each result has a status of its own, even when the call succeeds.
			switch result.StatusCode {
			case types.StatusCodeForbidden:
				return 0, 0, fmt.Errorf("CloudWatch refuses to show the metrics of %s; %s", f.target.Name, seePolicy)
			case types.StatusCodeInternalError:
				return 0, 0, deployer.Errorf(deployer.ErrTransient, "CloudWatch failed to read the metrics of %s", f.target.Name)
			}
			for _, value := range result.Values {
				totals[aws.ToString(result.Id)] += value
			}
		}
	}
	return int64(totals["calls"]), int64(totals["errors"]), nil
}

// firing returns those of the alarms that have gone off.
func (f *function) firing(ctx context.Context, alarms []string) ([]string, error) {
	states := map[string]types.StateValue{}
	for names := range slices.Chunk(alarms, alarmsPerCall) {
		pages := cloudwatch.NewDescribeAlarmsPaginator(f.clients.metrics(), &cloudwatch.DescribeAlarmsInput{
			AlarmNames: names, AlarmTypes: types.AlarmType("").Values(), // the default is metric alarms only
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, f.explain(ctx, "read the alarms", err)
			}
			for _, a := range page.MetricAlarms {
				states[aws.ToString(a.AlarmName)] = a.StateValue
			}
			for _, a := range page.CompositeAlarms {
				states[aws.ToString(a.AlarmName)] = a.StateValue
			}
			for _, a := range page.LogAlarms {
				states[aws.ToString(a.AlarmName)] = a.StateValue
			}
		}
	}
	var firing []string
	for _, name := range alarms {
		state, exists := states[name]
		// The config names the real account's alarms. Under --local they are quiet until set.
		if !exists && f.provider.opts.Local == nil {
			return nil, fmt.Errorf("there is no CloudWatch alarm %q in %s; check release.canary.alarms", name, f.target.Region)
		}
		if state == types.StateValueAlarm {
			firing = append(firing, name)
		}
	}
	return firing, nil
}
