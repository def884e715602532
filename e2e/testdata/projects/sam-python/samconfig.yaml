version: 0.1
default:
  deploy:
    parameters:
      stack_name: sam-app
      region: eu-west-1
