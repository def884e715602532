package cloudwatch

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// Call is one invocation of a Lambda function, once it has ended.
type Call struct {
	Region, Function string
	Qualifier        string // the alias or version that the caller named, if any
	Version          string // that ran
	Began            time.Time
	Failed           bool
}

// failedCall is the text of a failed call's entry in the log of a function's calls.
const failedCall = "failed"

func callLog(region, function string) string { return "aws-calls " + region + " " + function }

// Count adds a call to the function's metrics, where it shows at once.
func Count(cloud *wire.Cloud, c Call) error {
	entry := state.LogEntry{Time: c.Began, Labels: map[string]string{"Resource": c.Function}}
	if c.Qualifier != "" {
		entry.Labels["Resource"] += ":" + c.Qualifier
		if c.Qualifier != c.Version { // only a call through an alias has this dimension
			entry.Labels["ExecutedVersion"] = c.Version
		}
	}
	if c.Failed {
		entry.Text = failedCall
	}
	return cloud.State.AppendLog(callLog(c.Region, c.Function), entry)
}

type metricRequest struct {
	MetricDataQueries []struct {
		ID         string `json:"Id"`
		MetricStat metricStat
	}
	StartTime, EndTime epoch
	ScanBy             string
}

type metricStat struct {
	Metric struct {
		Namespace, MetricName string
		Dimensions            []struct{ Name, Value string }
	}
	Period int
	Stat   string
}

type metricReply struct{ MetricDataResults []metricResult }

type metricResult struct {
	ID                string `json:"Id"`
	Label, StatusCode string
	Timestamps        []epoch
	Values            []float64
}

func (r region) getMetricData(in metricRequest) (metricReply, error) {
	out := metricReply{[]metricResult{}}
	if in.StartTime >= in.EndTime {
		return out, invalid("The parameter StartTime must be less than parameter EndTime.")
	}
	for _, q := range in.MetricDataQueries {
		sums, err := r.sums(q.MetricStat, in.StartTime, in.EndTime)
		if err != nil {
			return out, err
		}
		result := metricResult{ID: q.ID, Label: q.MetricStat.Metric.MetricName, StatusCode: "Complete", Values: []float64{}}
		result.Timestamps = slices.AppendSeq([]epoch{}, maps.Keys(sums))
		slices.Sort(result.Timestamps)
		if in.ScanBy != "TimestampAscending" {
			slices.Reverse(result.Timestamps)
		}
		for _, at := range result.Timestamps {
			result.Values = append(result.Values, sums[at])
		}
		out.MetricDataResults = append(out.MetricDataResults, result)
	}
	return out, nil
}

// sums returns a metric's value for each period that had calls. Unlike CloudWatch, it does not round
// start down to the minute, so that a canary can be rehearsed in seconds.
func (r region) sums(stat metricStat, start, end epoch) (map[epoch]float64, error) {
	metric := stat.Metric
	counted := metric.Namespace == "AWS/Lambda" && slices.Contains([]string{"Invocations", "Errors"}, metric.MetricName)
	if !counted || stat.Stat != "Sum" || stat.Period < 1 {
		return nil, invalid("The local cloud serves only the Sum of AWS/Lambda's Invocations and Errors, over a Period.")
	}
	dimensions := map[string]string{}
	for _, d := range metric.Dimensions {
		dimensions[d.Name] = d.Value
	}
	calls, err := r.State.ReadLog(callLog(r.name, dimensions["FunctionName"]))
	delete(dimensions, "FunctionName")
	// Each set of dimensions is a metric of its own, and none has ExecutedVersion without Resource.
	matches := func(labels map[string]string) bool {
		byResource := len(dimensions) == 1 && dimensions["Resource"] == labels["Resource"]
		return len(dimensions) == 0 || byResource || maps.Equal(dimensions, labels)
	}
	sums, period := map[epoch]float64{}, float64(stat.Period)
	for _, call := range calls {
		at := epochOf(call.Time)
		if at < start || at >= end || !matches(call.Labels) {
			continue
		}
		value := 1.0
		if metric.MetricName == "Errors" && call.Text != failedCall {
			value = 0
		}
		sums[epoch(math.Floor(float64(at)/period)*period)] += value
	}
	return sums, err
}
