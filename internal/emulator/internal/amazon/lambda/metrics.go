package lambda

import (
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/cloudwatch"
)

// count adds the execution, which has ended, to the function's metrics.
func (e *execution) count(began time.Time, failed bool) error {
	_, qualifier, _ := strings.Cut(e.invokedARN, ":function:"+e.name+":")
	return cloudwatch.Count(e.Cloud, cloudwatch.Call{
		Region: e.region, Function: e.name, Qualifier: qualifier, Version: e.version.Version, Began: began, Failed: failed,
	})
}
