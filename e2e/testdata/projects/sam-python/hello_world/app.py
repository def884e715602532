import os

GREETING = os.environ["GREETING"]


def lambda_handler(event, context):
    return {"statusCode": 200, "body": f"{GREETING} {event['pathParameters']['name']} by {event['httpMethod']}"}
