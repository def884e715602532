AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Globals:
  Function:
    Timeout: 60
    Environment:
      Variables:
        GREETING: hello
Resources:
  HelloWorldFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: hello-world/
      Handler: bootstrap
      Runtime: provided.al2023
      Events:
        HelloWorld:
          Type: Api
          Properties:
            Path: /hello/{name}
            Method: get
    Metadata:
      BuildMethod: go1.x
Outputs:
  HelloWorldApi:
    Value: !Sub https://${ServerlessRestApi}.execute-api.${AWS::Region}.amazonaws.com/Prod/hello/
