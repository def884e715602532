package lambda

const (
	maxCodeStorage = 300 << 30 // reported, but not enforced

	// These bound provisioned concurrency. See maxRunning for what can really run.
	accountConcurrency = 1000
	leastUnreserved    = 100
)

type accountSettings struct {
	AccountLimit struct{ TotalCodeSize, CodeSizeZipped, CodeSizeUnzipped, ConcurrentExecutions, UnreservedConcurrentExecutions int64 }
	AccountUsage struct{ TotalCodeSize, FunctionCount int64 }
}

// getAccountSettings counts every version of a function or layer, even when it shares its code.
func (c *call) getAccountSettings() (*accountSettings, error) {
	var out accountSettings
	limit, usage := &out.AccountLimit, &out.AccountUsage
	limit.TotalCodeSize, limit.ConcurrentExecutions, limit.UnreservedConcurrentExecutions = maxCodeStorage, accountConcurrency, accountConcurrency
	limit.CodeSizeZipped, limit.CodeSizeUnzipped = maxZipped, maxUnzipped

	all, err := functions.In(c.region).All(c.tx, "")
	if err != nil {
		return nil, err
	}
	for _, f := range all {
		usage.FunctionCount++
		for _, v := range f.all() {
			usage.TotalCodeSize += v.Code.Size
		}
	}
	published, err := layers.In(c.region).All(c.tx, "")
	for _, l := range published {
		usage.TotalCodeSize += l.Code.Size
	}
	return &out, err
}
