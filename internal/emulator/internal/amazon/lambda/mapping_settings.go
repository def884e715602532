package lambda

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

// mappingSettings are what a mapping is asked to be. Which of them it has depends on its source.
type mappingSettings struct {
	EventSourceArn, StartingPosition string `json:",omitempty"`

	BatchSize             int
	FunctionResponseTypes []string      `json:",omitzero"`
	DestinationConfig     *destinations `json:",omitempty"`
	FilterCriteria        *filters      `json:",omitempty"`

	BisectBatchOnFunctionError *bool `json:",omitempty"`

	MaximumBatchingWindowInSeconds, MaximumRecordAgeInSeconds, MaximumRetryAttempts *int `json:",omitempty"`
	ParallelizationFactor, TumblingWindowInSeconds                                  *int `json:",omitempty"`

	// These are for a Kafka cluster of the caller's own.
	SelfManagedEventSource            *struct{ Endpoints map[string][]string } `json:",omitempty"`
	SelfManagedKafkaEventSourceConfig *consumerGroup                           `json:",omitempty"`
	SourceAccessConfigurations        []struct{ Type, URI string }             `json:",omitempty"`
	Topics                            []string                                 `json:",omitempty"`
}

type (
	destinations struct {
		OnSuccess *destination `json:",omitempty"`
		OnFailure destination
	}
	destination struct {
		Destination string `json:",omitempty"`
	}
	filters       struct{ Filters []struct{ Pattern string } }
	consumerGroup struct {
		ID string `json:"ConsumerGroupId"`
	}
)

func (s *mappingSettings) from(service string) bool {
	return strings.Contains(s.EventSourceArn, ":"+service+":")
}

func (s *mappingSettings) isStream() bool { return s.from("dynamodb") || s.from("kinesis") }

func (s *mappingSettings) check() error {
	switch {
	case s.EventSourceArn == "" && s.SelfManagedEventSource == nil:
		return invalid("Unrecognized event source.")
	case s.SelfManagedEventSource != nil && len(s.SourceAccessConfigurations) == 0:
		return invalid("Required 'sourceAccessConfigurations' parameter is missing.")
	case s.DestinationConfig != nil && (s.DestinationConfig.OnSuccess != nil || s.from("sqs")):
		return invalid("Unsupported DestinationConfig parameter for given event source mapping type.")
	case s.isStream() && s.StartingPosition == "":
		return invalid("1 validation error detected: Value null at 'startingPosition' failed to satisfy constraint: Member must not be null.")
	case s.from("dynamodb") && s.StartingPosition == "AT_TIMESTAMP":
		return invalid("Unsupported starting position for arn type: %s", s.EventSourceArn)
	}
	return checkText("startingPosition", cmp.Or(s.StartingPosition, "LATEST"), oneOf("LATEST", "AT_TIMESTAMP", "TRIM_HORIZON"))
}

func (m *mapping) fillDefaults() {
	if m.FilterCriteria != nil && len(m.FilterCriteria.Filters) == 0 {
		m.FilterCriteria = nil
	}
	m.StateTransitionReason = "USER_INITIATED"
	if m.from("sqs") {
		m.BatchSize = cmp.Or(m.BatchSize, 10)
	} else {
		m.BatchSize, m.LastProcessingResult = cmp.Or(m.BatchSize, 100), "No records processed"
	}
	if m.SelfManagedEventSource != nil {
		m.StartingPosition = cmp.Or(m.StartingPosition, "TRIM_HORIZON")
		m.SelfManagedKafkaEventSourceConfig = cmp.Or(m.SelfManagedKafkaEventSourceConfig, &consumerGroup{wire.NewID()})
		return
	}
	m.FunctionResponseTypes = append([]string{}, m.FunctionResponseTypes...)
	m.MaximumBatchingWindowInSeconds = cmp.Or(m.MaximumBatchingWindowInSeconds, new(0))
	if m.isStream() {
		m.StateTransitionReason, m.DestinationConfig = "User action", cmp.Or(m.DestinationConfig, &destinations{})
		m.BisectBatchOnFunctionError = cmp.Or(m.BisectBatchOnFunctionError, new(false))
		m.MaximumRecordAgeInSeconds, m.MaximumRetryAttempts = cmp.Or(m.MaximumRecordAgeInSeconds, new(-1)), cmp.Or(m.MaximumRetryAttempts, new(-1))
		m.ParallelizationFactor, m.TumblingWindowInSeconds = cmp.Or(m.ParallelizationFactor, new(1)), cmp.Or(m.TumblingWindowInSeconds, new(0))
	}
}

func (s *mappingSettings) brokers() []string {
	if s.SelfManagedEventSource == nil {
		return nil
	}
	return s.SelfManagedEventSource.Endpoints["KAFKA_BOOTSTRAP_SERVERS"]
}

// checkAgainst refuses to bring one function the same Kafka topic twice.
func (m *mapping) checkAgainst(other *mapping) error {
	overlap := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
	}
	if m.FunctionArn != other.FunctionArn || !overlap(m.brokers(), other.brokers()) || !overlap(m.Topics, other.Topics) {
		return nil
	}
	return conflict("An event source mapping with event source (%q), function (%q), topics (%q) already exists. Please update or delete the existing mapping with UUID %s",
		strings.Join(m.brokers(), ","), m.FunctionArn, strings.Join(m.Topics, ","), other.UUID)
}
