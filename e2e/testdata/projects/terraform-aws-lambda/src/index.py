from shared.words import GREETING


def lambda_handler(event, context):
    name = event["rawPath"].rpartition("/")[2]
    return {"statusCode": 200, "body": f"{GREETING} {name} by {event['requestContext']['http']['method']}"}
