package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
)

// longestInvocation is above any timeout that Lambda allows a synchronous call.
// An alias may route to a version whose timeout is not $LATEST's.
const longestInvocation = 95 * time.Minute

func (f *function) Invoke(ctx context.Context, alias string, payload []byte) (deployer.Response, error) {
	return f.Call(ctx, deployer.Call{Alias: alias, Payload: payload})
}

func (f *function) Call(ctx context.Context, call deployer.Call) (deployer.Response, error) {
	if call.Method != "" {
		return deployer.Response{}, errors.New("a Lambda function takes events, not HTTP requests; send the request as an event")
	}
	qualifier := cmp.Or(call.Version, call.Alias)
	in := &lambda.InvokeInput{FunctionName: &f.target.Name, Qualifier: nonEmpty(qualifier), Payload: call.Payload}
	if qualifier == "" && f.last != nil && f.last.Configuration.DurableConfig != nil {
		in.Qualifier = new(deployer.Latest) // a durable function refuses an unqualified call
	}
	if call.Logs {
		in.LogType = types.LogTypeTail
	}
	bounded, cancel := context.WithTimeout(ctx, longestInvocation)
	defer cancel()
	// The SDK would otherwise run the handler again after a server fault.
	out, err := f.clients.lambda.Invoke(bounded, in, func(o *lambda.Options) { o.Retryer = aws.NopRetryer{} })
	if isMissing(err) && qualifier != "" {
		return deployer.Response{}, fmt.Errorf("there is no alias or version %q; `fnwatch status` lists them", qualifier)
	} else if err != nil {
		return deployer.Response{}, f.explain(ctx, "invoke "+f.target.Name, err)
	}
	response := deployer.Response{Body: out.Payload, Version: aws.ToString(out.ExecutedVersion), Failure: aws.ToString(out.FunctionError)}
	if logs, err := base64.StdEncoding.DecodeString(aws.ToString(out.LogResult)); err == nil {
		response.Logs = string(logs)
	}
	var raised struct {
		Type string `json:"errorType"`
	}
	if response.Failure != "" && json.Unmarshal(out.Payload, &raised) == nil && raised.Type != "" {
		response.Failure = raised.Type
	}
	return response, nil
}
