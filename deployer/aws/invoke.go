package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/fnwatch/fnwatch/deployer"
)

// longestInvocation is above any timeout that Lambda allows a synchronous call.
// An alias may route to a version whose timeout is not $LATEST's.
const longestInvocation = 95 * time.Minute

func (f *function) Invoke(ctx context.Context, alias string, payload []byte) (deployer.Response, error) {
	call, cancel := context.WithTimeout(ctx, longestInvocation)
	defer cancel()
	out, err := f.clients.lambda.Invoke(call, &lambda.InvokeInput{FunctionName: &f.target.Name, Qualifier: nonEmpty(alias), Payload: payload},
		// The SDK would otherwise run the handler again after a server fault.
		func(o *lambda.Options) { o.Retryer = aws.NopRetryer{} })
	if isMissing(err) && alias != "" {
		return deployer.Response{}, fmt.Errorf("there is no alias or version %q; `fnwatch status` lists them", alias)
	} else if err != nil {
		return deployer.Response{}, f.explain(ctx, "invoke "+f.target.Name, err)
	}
	response := deployer.Response{Body: out.Payload, Version: aws.ToString(out.ExecutedVersion), Failure: aws.ToString(out.FunctionError)}
	var raised struct {
		Type string `json:"errorType"`
	}
	if response.Failure != "" && json.Unmarshal(out.Payload, &raised) == nil && raised.Type != "" {
		response.Failure = raised.Type
	}
	return response, nil
}
