service: greeter
plugins: [serverless-python-requirements]
provider:
  name: aws
  runtime: python3.12
functions:
  hello:
    handler: handler.hello
    timeout: 29
    environment:
      GREETING: ${env:GREETING, 'hello'}
    events:
      - httpApi:
          path: /hello/{name}
          method: get
