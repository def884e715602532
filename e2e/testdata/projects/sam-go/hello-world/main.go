package main

import (
	"os"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

func main() {
	lambda.Start(func(r events.APIGatewayProxyRequest) (events.APIGatewayProxyResponse, error) {
		body := os.Getenv("GREETING") + " " + r.PathParameters["name"] + " by " + r.HTTPMethod
		return events.APIGatewayProxyResponse{StatusCode: 200, Body: body}, nil
	})
}
