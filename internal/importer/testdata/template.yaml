Transform: AWS::Serverless-2016-10-31
Parameters:
  Python: {Type: String, Default: python3.12}
  Token: {Type: String, Default: MARKER, NoEcho: true}
Globals:
  Function:
    Runtime: !Ref Python
    Handler: app.handler
    Architectures: [arm64]
    Environment:
      Variables: {TOKEN: MARKER}
Resources:
  Orders:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-orders
      CodeUri: src/orders/
      Layers: [!Ref Shared]
  Web:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: shop-web
      CodeUri: src
      Runtime: nodejs22.x
      AutoPublishAlias: live
    Metadata:
      BuildMethod: esbuild
      BuildProperties:
        Target: es2022
        Format: esm
        Sourcemap: true
        EntryPoints: [other.ts, web/app.ts]
        External: ['@aws-sdk/*']
  Ship:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src/worker, Runtime: provided.al2023, Handler: bootstrap}
    Metadata: {BuildMethod: go1.x}
  Billing:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src/refunds, Runtime: java21}
  Plain:
    Type: AWS::Lambda::Function
    Properties:
      Handler: !Ref Token
      Code: {ZipFile: MARKER}
  Image:
    Type: AWS::Serverless::Function
    Properties: {PackageType: Image}
  Nested:
    Type: AWS::CloudFormation::Stack
