const cdk = require("aws-cdk-lib");

const stack = new cdk.Stack(new cdk.App(), "GreeterStack");
const hello = new cdk.aws_lambda_nodejs.NodejsFunction(stack, "Hello", {
  entry: "lambda/hello.ts",
  runtime: cdk.aws_lambda.Runtime.NODEJS_22_X,
  timeout: cdk.Duration.seconds(29),
  environment: { GREETING: "hello" },
});
const api = new cdk.aws_apigateway.LambdaRestApi(stack, "Api", { handler: hello, proxy: false });
api.root.resourceForPath("/hello/{name}").addMethod("GET");
