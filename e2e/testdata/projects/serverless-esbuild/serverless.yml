service: greeter
frameworkVersion: "3"
plugins: [serverless-esbuild, serverless-offline]
provider:
  name: aws
  runtime: nodejs22.x
  timeout: 29
  environment:
    GREETING: ${self:custom.greetings.${sls:stage}}
custom:
  greetings: {dev: hello, prod: welcome}
  esbuild:
    bundle: true
    sourcemap: true
    exclude: [aws-sdk]
    target: node20
    platform: node
package:
  individually: true
  patterns: [assets/by.txt]
functions: ${file(./functions.yml)}
