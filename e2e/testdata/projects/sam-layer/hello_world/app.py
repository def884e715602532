from greetings import greet


def lambda_handler(event, context):
    return {"statusCode": 200, "body": greet(event["pathParameters"]["name"], event["httpMethod"])}
