import os


def hello(event, context):
    method = event["requestContext"]["http"]["method"]
    return {"statusCode": 200, "body": f"{os.environ['GREETING']} {event['pathParameters']['name']} by {method}"}
